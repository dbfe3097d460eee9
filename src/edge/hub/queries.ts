/** Sends queries to machines and waits for their results. Nothing is stored, so a restart fails the open queries. */
import type { HubFrame, MachineFrame } from "../../protocol/control.ts";
import type { Query, QueryInput, QueryName } from "../../protocol/queries.ts";
import { describeMismatch, type OutdatedSide } from "../../protocol/version.ts";
import { admits, type AttachResponse } from "../conversation/placement.ts";
import { withTimeout } from "../runtime/timers.ts";

/** Discord does not let autocomplete be deferred, so this leaves time to respond with no choices. */
const TIMEOUT_MS = 1_700;

/** A query before the Hub has added the thread's project. */
export type QueryRequest<Name extends QueryName = QueryName> = {
  [N in Name]: { readonly queryName: N; readonly threadId: string } & QueryInput<N>;
}[Name];

/** The edge refuses the machine with this name, because their protocol versions differ. */
export interface Mismatch {
  readonly outdated: OutdatedSide;
  readonly machine: string;
}

export type QueryOutcome<Result = unknown> =
  | { readonly kind: "ok"; readonly result: Result }
  /** With `isUnanswered`, the query was sent, and the machine may yet act on it. */
  | { readonly kind: "failed"; readonly cause: string; readonly isUnanswered?: true; readonly mismatch?: Mismatch };

export interface QueriesPorts {
  sendFrame(machineId: string, frame: HubFrame): void;
  isConnected(machineId: string): boolean;
  outdatedSideOf(machineId: string): OutdatedSide | null;
}

export class Queries {
  readonly #ports: QueriesPorts;
  /** By the machine's id and the query's number, so that a machine cannot answer for another. */
  readonly #pending = new Map<string, (outcome: QueryOutcome) => void>();
  #lastNumber = 0;

  constructor(ports: QueriesPorts) {
    this.#ports = ports;
  }

  async send(assignment: AttachResponse["assignment"], userId: string, request: QueryRequest): Promise<QueryOutcome> {
    const failed = (cause: string): QueryOutcome => ({ kind: "failed", cause });
    if (!assignment || assignment === "revoked") return failed("this thread has no machine.");
    const { machineId, machine, project } = assignment;
    if (!admits(assignment, userId)) return failed(`${machine} does not admit you.`);
    const outdated = this.#ports.outdatedSideOf(machineId);
    if (outdated)
      return { kind: "failed", cause: `${describeMismatch(outdated, machine)}.`, mismatch: { outdated, machine } };
    if (!this.#ports.isConnected(machineId)) return failed(`${machine} is offline.`);

    // The number comes from the clock, so that a late result from before a restart cannot match a new query.
    const number = (this.#lastNumber = Math.max(this.#lastNumber + 1, Date.now()));
    const { promise, resolve } = Promise.withResolvers<QueryOutcome>();
    this.#pending.set(`${machineId} ${number}`, resolve);
    this.#ports.sendFrame(machineId, { type: "query", number, query: { ...request, project } satisfies Query });
    const outcome = await withTimeout(promise, TIMEOUT_MS);
    this.#pending.delete(`${machineId} ${number}`);
    return outcome ?? { kind: "failed", cause: `${machine} did not answer in time.`, isUnanswered: true };
  }

  receiveFrame(machineId: string, frame: Exclude<MachineFrame, { type: "operation" }>): void {
    this.#pending.get(`${machineId} ${frame.number}`)?.(
      frame.type === "query-result"
        ? { kind: "ok", result: frame.queryResult }
        : { kind: "failed", cause: frame.error },
    );
  }
}
