/** The Hub without I/O. The Durable Object and the simulation both run this class. */
import * as v from "valibot";
import { type Application, applicationSchema } from "../../protocol/application.ts";
import { attachmentsSchema, type Opening, quoteSchema } from "../conversation/message.ts";
import { storeOnce } from "../conversation/retries.ts";
import { Engine, type Platform } from "../runtime/engine.ts";
import { IdempotencyLog } from "../runtime/idempotency.ts";
import type { Cell, Table } from "../runtime/ledger.ts";
import { Assignments, type AssignmentsPorts } from "./assignments.ts";
import { Machines } from "./machines.ts";
import { type CreateOpeningsView, type OpeningResult, Openings, type OpeningsPorts } from "./openings.ts";
import { Operations, type OperationsPorts } from "./operations.ts";
import { ThreadIndex, type ThreadIndexPorts } from "./thread-index.ts";
import type { HubReport } from "../conversation/state/tracked.ts";
import { SentMessages } from "./sent-messages.ts";
import type { RunsPorts } from "./triggers/runs.ts";
import { Triggers } from "./triggers/triggers.ts";

/** How long a person may take to fill in the Ask pi form. */
const PICKED_KEPT_MS = 24 * 60 * 60_000;

const pickedSchema = v.object({
  quote: quoteSchema,
  attached: v.optional(attachmentsSchema),
  threadId: v.optional(v.string()),
});
/** The message that Ask pi was used on. It is stored while the form that asks for the instruction is open. `threadId` is the thread that was created from it. */
export type PickedMessage = v.InferOutput<typeof pickedSchema>;

const pickedRowSchema = v.object({ id: v.string(), at: v.number(), picked: pickedSchema });

export interface HubPorts
  extends Platform, AssignmentsPorts, OpeningsPorts, OperationsPorts, RunsPorts, ThreadIndexPorts {
  isConnected(machineId: string): boolean;
}

export class HubCore<Response> {
  readonly #engine: Engine;
  readonly #machines: Machines;
  readonly #assignments: Assignments;
  readonly #openings: Openings<Response>;
  readonly #operations: Operations;
  readonly #index: ThreadIndex;
  readonly #triggers: Triggers;
  readonly #sent: SentMessages;
  readonly #responses: IdempotencyLog<Response>;
  readonly #picked: Table<v.InferOutput<typeof pickedRowSchema>>;
  /** By the hash of the bot token with which each was looked up. */
  readonly #applications: Table<Application>;
  readonly #edge: Cell<{ readonly address: string }>;

  constructor(ports: HubPorts, createView: CreateOpeningsView<Response>) {
    const engine = new Engine(ports, () =>
      Math.min(
        // This comes first, because it can add openings and notices.
        this.#triggers.advance(),
        this.#openings.advance(),
        this.#assignments.advance(),
        this.#operations.advance(),
        this.#index.advance(),
      ),
    );
    this.#engine = engine;
    this.#machines = new Machines(engine, (machineId) => ports.isConnected(machineId));
    this.#assignments = new Assignments(engine, ports, this.#machines);
    this.#index = new ThreadIndex(engine, ports, this.#machines, () => this.#assignments.listThreadIds());
    this.#openings = new Openings(engine, ports, createView, {
      onOpened: ({ id, trigger }, threadId) => {
        if (trigger?.kind === "machine") this.#sent.onOpened(id, threadId);
        else if (trigger) this.#triggers.runs.onOpened(trigger.id, id, threadId);
      },
      onNotOpened: ({ id, trigger }, outcome) => trigger && this.#onReport({ kind: "outcome", id, trigger, outcome }),
    });
    const parts = {
      machines: this.#machines,
      assignments: this.#assignments,
      index: this.#index,
      openings: this.#openings,
    };
    this.#triggers = new Triggers(engine, ports, parts);
    this.#sent = new SentMessages(engine, parts);
    this.#operations = new Operations(engine, ports, (machineId) => this.#machines.find(machineId)?.name ?? null);
    this.#responses = new IdempotencyLog(engine.ledger, this.#openings.view.responseSchema);
    this.#picked = engine.ledger.table("quotes", pickedRowSchema);
    this.#applications = engine.ledger.table("applications", applicationSchema);
    this.#edge = engine.ledger.cell("edge", v.object({ address: v.optional(v.string(), "") }));
  }

  /** Runs `use` as one step. */
  withMachines<T>(use: (machines: Machines) => T): T {
    return this.#engine.step(() => use(this.#machines));
  }

  /** Runs `use` as one step. */
  withAssignments<T>(use: (assignments: Assignments) => T): T {
    return this.#engine.step(() => use(this.#assignments));
  }

  /** Runs `use` as one step. */
  withOperations<T>(use: (operations: Operations) => T): T {
    return this.#engine.step(() => use(this.#operations));
  }

  /** Runs `use` as one step. */
  withIndex<T>(use: (index: ThreadIndex) => T): T {
    return this.#engine.step(() => use(this.#index));
  }

  /** Runs `use` as one step. */
  withTriggers<T>(use: (triggers: Triggers) => T): T {
    return this.#engine.step(() => use(this.#triggers));
  }

  /** Runs `use` as one step. */
  withSentMessages<T>(use: (sent: SentMessages) => T): T {
    return this.#engine.step(() => use(this.#sent));
  }

  /** The thread was deleted. Its worker can no longer attach, and so ends the session and its background processes. */
  forgetThread(threadId: string): void {
    this.#engine.step(() => {
      this.#assignments.forget(threadId);
      this.#index.forget(threadId);
      this.#triggers.onThreadDeleted(threadId);
    });
  }

  /** A repeat changes nothing. */
  report(report: HubReport): void {
    this.#engine.step(() => this.#onReport(report));
  }

  #onReport(report: HubReport): void {
    if (report.kind === "schedule") this.#triggers.addFromPi(report);
    else if (report.kind === "schedule-changes")
      for (const change of report.changes) this.#triggers.ofPi.change(report.threadId, change);
    else if (report.trigger.kind === "machine") this.#sent.onOutcome(report.id, report.outcome);
    else this.#triggers.runs.onOutcome(report.trigger.id, report.id, report.outcome);
  }

  /** A repeat of the first message's id changes nothing, and gets the same response. */
  openThread(opening: Opening): Response {
    const { view } = this.#openings;
    const { firstMessage: message, reply } = opening;
    const store = (): OpeningResult => this.#openings.add(opening);
    return this.#engine.step(() =>
      storeOnce(this.#responses, this.#engine.now, {
        message,
        reply,
        store,
        respond: (result) => view.respond(result),
      }),
    );
  }

  savePicked(id: string, picked: PickedMessage): void {
    this.#engine.step(() => {
      const { now } = this.#engine;
      for (const old of this.#picked.all()) if (now - old.at > PICKED_KEPT_MS) this.#picked.delete(old.id);
      this.#picked.put(id, { id, at: now, picked });
    });
  }

  findPicked(id: string): PickedMessage | undefined {
    return this.#picked.get(id)?.picked;
  }

  /** Returns it with this installation's tag, which is `newTag` only the first time. */
  saveApplication(tokenHash: string, found: Application, newTag: string): Application {
    return this.#engine.step(() => {
      const application = {
        ...found,
        installTag: this.#applications.all().find(({ installTag }) => installTag)?.installTag ?? newTag,
      };
      this.#applications.put(tokenHash, application);
      return application;
    });
  }

  findApplication(tokenHash: string): Application | undefined {
    return this.#applications.get(tokenHash);
  }

  /** The edge's own address, as the last machine that joined used it. `/machine pair` shows it. */
  get address(): string {
    return this.#edge.value.address;
  }

  saveAddress(address: string): void {
    this.#engine.step(() => this.#edge.update({ address }));
  }

  alarm(): void {
    this.#engine.alarm();
  }
}
