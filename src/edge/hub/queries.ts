/** Sends queries to machines and waits for their results. Nothing is stored, so a restart fails the open queries. */
import { NO_THREAD } from "../../protocol/contract.ts";
import type { MachineFrame } from "../../protocol/frames.ts";
import { describeMismatch, type OutdatedSide } from "../../protocol/version.ts";
import { admits, type PlacementRequest } from "../conversation/placement.ts";
import { withTimeout } from "../runtime/timeouts.ts";
import { Assignments } from "./assignments.ts";
import { Machines } from "./machines.ts";
import { type HubContext, HubPart } from "./part.ts";

/** Discord does not let autocomplete be deferred, so this leaves time to respond with no choices. */
const TIMEOUT_MS = 1_700;

/** A query before the Hub has added the thread's project. */
export interface QueryRequest {
  readonly queryName: string;
  readonly threadId: string;
  readonly [field: string]: unknown;
}

/** The edge refuses the machine with this name, because their protocol versions differ. */
export interface Mismatch {
  readonly outdated: OutdatedSide;
  readonly machine: string;
}

export type QueryOutcome<Result = unknown> =
  | { readonly kind: "ok"; readonly result: Result }
  /** With `isUnanswered`, the query was sent, and the machine may yet act on it. */
  | { readonly kind: "failed"; readonly cause: string; readonly isUnanswered?: true; readonly mismatch?: Mismatch };

export class Queries extends HubPart {
  static readonly id = "queries";
  readonly #hub: HubContext;
  /** By the machine's id and the query's number, so that a machine cannot answer for another. */
  readonly #pending = new Map<string, (outcome: QueryOutcome) => void>();
  #lastNumber = 0;

  constructor(hub: HubContext) {
    super();
    this.#hub = hub;
  }

  /**
   * Asks the thread's machine. If the thread has none, `placement` selects the one that a new thread would get. Call it
   * inside a step.
   */
  async send(request: QueryRequest, placement: PlacementRequest): Promise<QueryOutcome> {
    const { engine, ports } = this.#hub;
    const assignments = this.#hub.use(Assignments);
    const assignment = assignments.assignmentOf(request.threadId) ?? assignments.choose(placement);
    const failed = (cause: string): QueryOutcome => ({ kind: "failed", cause });
    if (!assignment && request.threadId === NO_THREAD) return failed("that machine was revoked.");
    if (!assignment || assignment === "revoked") return failed("this thread has no machine.");
    const { machineId, machine, project } = assignment;
    if (!admits(assignment, placement.authorId)) return failed(`${machine} does not admit you.`);
    const outdated = this.#hub.use(Machines).outdatedSideOf(machineId);
    if (outdated)
      return { kind: "failed", cause: `${describeMismatch(outdated, machine)}.`, mismatch: { outdated, machine } };
    if (!ports.isConnected(machineId)) return failed(`${machine} is offline.`);

    // The number comes from the clock, so that a late result from before a restart cannot match a new query.
    const number = (this.#lastNumber = Math.max(this.#lastNumber + 1, Date.now()));
    const { promise, resolve } = Promise.withResolvers<QueryOutcome>();
    this.#pending.set(`${machineId} ${number}`, resolve);
    engine.afterCommit(() => ports.sendFrame(machineId, { type: "query", number, query: { ...request, project } }));
    const outcome = await withTimeout(promise, TIMEOUT_MS);
    this.#pending.delete(`${machineId} ${number}`);
    return outcome ?? { kind: "failed", cause: `${machine} did not answer in time.`, isUnanswered: true };
  }

  receiveFrame(machineId: string, frame: Exclude<MachineFrame, { type: "feature" }>): void {
    this.#pending.get(`${machineId} ${frame.number}`)?.(
      frame.type === "query-result"
        ? { kind: "ok", result: frame.queryResult }
        : { kind: "failed", cause: frame.error },
    );
  }
}
