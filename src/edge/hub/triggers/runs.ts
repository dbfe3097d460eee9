/**
 * The one run that each trigger may have. It is stored in the transaction that takes its slot or its delivery, is passed
 * to its Thread until that confirms it, and is deleted when the Thread reports the outcome.
 */
import * as v from "valibot";
import type { Outcome } from "../../../protocol/sending.ts";
import { contentSchema, type IncomingMessage, type MessageContent, type Quote } from "../../conversation/message.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { Table } from "../../runtime/ledger.ts";
import { type Callback, RetryingCalls } from "../../runtime/retrying-call.ts";
import type { HubParts } from "../parts.ts";
import type { TriggerStore } from "./store.ts";
import { dayOf, hasEnded, type Trigger, withOutcome, withSkipped } from "./trigger.ts";

/** A run that holds up a later one is asked about this often, in case either object was restored from a backup. */
const CHECK_EVERY_MS = 10 * 60_000;

export interface RunsPorts {
  deliverTracked(threadId: string, message: IncomingMessage, done: Callback<{ outcome: Outcome | null }>): void;
}

const runSchema = v.object({
  triggerId: v.number(),
  dueAt: v.number(),
  message: contentSchema,
  /** Null until the run's new thread has been opened. */
  threadId: v.nullable(v.string()),
  /** When the Thread last confirmed that it has the message. It is null while a delivery is due. */
  confirmedAt: v.nullable(v.number()),
});
export type TriggerRun = v.InferOutput<typeof runSchema>;

export interface NewRun {
  /** With the trigger's number it makes the message's id, so the same slot or delivery must always get the same. */
  readonly key: string;
  readonly dueAt: number;
  readonly quote?: Quote;
}

export class TriggerRuns {
  readonly #engine: Engine;
  readonly #ports: RunsPorts;
  readonly #hub: HubParts;
  readonly #store: TriggerStore;
  readonly #rows: Table<TriggerRun>;
  readonly #calls: RetryingCalls;

  constructor(engine: Engine, ports: RunsPorts, hub: HubParts, store: TriggerStore) {
    this.#engine = engine;
    this.#ports = ports;
    this.#hub = hub;
    this.#store = store;
    this.#rows = engine.ledger.table("trigger-runs", runSchema);
    this.#calls = new RetryingCalls(engine);
  }

  of({ id }: Pick<Trigger, "id">): TriggerRun | undefined {
    return this.#rows.get(String(id));
  }

  /** Returns why the run cannot start, or null if it has been stored. */
  start(trigger: Trigger, { key, dueAt, quote }: NewRun): "overlap" | "offline" | "budget" | null {
    const { id, kind, author, prompt, destination, target } = trigger;
    const { channelId, parentId, inThread } = destination;
    if (this.checkRunning(trigger))
      return this.#hub.machines.list().some((each) => each.id === target.machineId && each.connected)
        ? "overlap"
        : "offline";
    const budget = this.#store.checkBudget(trigger);
    if (budget <= 0) return "budget";
    const message: MessageContent = {
      id: `${kind}-${id}-${key}`,
      kind: "queued",
      author,
      text: prompt,
      quote,
      placement: {
        parentId,
        // A new thread needs the target if the trigger is removed while that thread is being opened.
        ...(!inThread && { target }),
        ...(!trigger.defaultsToWorktree && { defaultsToProjectFolder: true }),
      },
      trigger: { kind, id, dueAt, ...(kind === "hook" && !trigger.isRiskAccepted && { needsGuard: true }) },
      budget: budget === Infinity ? undefined : budget,
    };
    const { now } = this.#engine;
    this.#put({
      triggerId: id,
      dueAt,
      message,
      threadId: inThread ? channelId : null,
      confirmedAt: inThread ? null : now,
    });
    if (!inThread) this.#hub.openings.add({ firstMessage: message, channelId, reply: null });
    return null;
  }

  /** If the trigger has nowhere to run, pauses it and tells its author. Returns whether it did. */
  refuseIfLost(trigger: Trigger, dueAt: number): boolean {
    const cause = this.#store.findLoss(trigger);
    if (cause) this.#record(trigger, { kind: "refused", cause, spent: 0 }, dueAt, null);
    return cause !== null;
  }

  /** Records that `count` slots or deliveries from the time `at` on will not run. */
  skip({ id }: Trigger, ...skipped: [reason: Parameters<typeof withSkipped>[1], at: number, count: number]): void {
    const trigger = this.#store.get(id);
    if (trigger && skipped[2] > 0) this.#store.put(withSkipped(trigger, ...skipped));
  }

  /**
   * The run has made a slot be skipped, so it is delivered again with a mark, and its Thread tells the author. That happens
   * once a day, because a schedule's runs may often be longer than its interval.
   */
  reportOverlap({ id }: Trigger): void {
    const [trigger, run, today] = [this.#store.get(id), this.of({ id }), dayOf(this.#engine.now)];
    if (!trigger || run?.message.trigger?.kind !== "schedule" || trigger.noticeDays.overlap === today) return;
    if (this.#hub.openings.isPending(run.message.id)) return;
    this.#store.put({ ...trigger, noticeDays: { ...trigger.noticeDays, overlap: today } });
    const message = { ...run.message, trigger: { ...run.message.trigger, hasSkippedSlot: true } };
    this.#put({ ...run, message, confirmedAt: null });
  }

  /** Returns whether the trigger has a run. If that is old, its Thread is asked whether it is still going. */
  checkRunning(trigger: Trigger): boolean {
    const run = this.of(trigger);
    const isOld = run?.confirmedAt && this.#engine.now - run.confirmedAt > CHECK_EVERY_MS;
    if (isOld && !this.#hub.openings.isPending(run.message.id)) this.#put({ ...run, confirmedAt: null });
    return run !== undefined;
  }

  forget({ id }: Trigger): void {
    this.#rows.delete(String(id));
  }

  onOpened(triggerId: number, messageId: string, threadId: string): void {
    const [trigger, run] = [this.#store.get(triggerId), this.of({ id: triggerId })];
    if (trigger && run?.message.id === messageId) {
      this.#hub.assignments.reserve(threadId, trigger.target);
      this.#put({ ...run, threadId });
    }
  }

  /** A repeat changes nothing. */
  onOutcome(triggerId: number, messageId: string, outcome: Outcome): void {
    const [before, run] = [this.#store.get(triggerId), this.of({ id: triggerId })];
    if (!before || run?.message.id !== messageId) return;
    this.forget(before);
    this.#record(before, outcome, run.dueAt, run.threadId);
  }

  #record(before: Trigger, outcome: Outcome, dueAt: number, threadId: string | null): void {
    const trigger = this.#store.put(withOutcome(before, outcome, dueAt, threadId));
    const notice = { trigger, cause: outcome.cause, mentionId: trigger.author.id };
    if (hasEnded(trigger) && outcome.cause !== "" && outcome.kind !== "stopped")
      this.#store.notify({ ...notice, kind: "not-run" });
    else if (trigger.state !== before.state) this.#store.notify({ ...notice, kind: "paused" });
    this.#store.charge(trigger, outcome.spent);
  }

  /** Starts the deliveries that are due. Returns the next wake-up time. */
  advance(): number {
    const due = this.#rows.all().flatMap((run) => (run.confirmedAt === null ? [[run.message.id, run] as const] : []));
    return this.#calls.runEach(new Map(due), (call, { triggerId, threadId, message }) =>
      call.run<{ outcome: Outcome | null }>(
        (done) =>
          this.#ports.deliverTracked(threadId ?? "", { ...message, receipt: { kind: "post", reply: null } }, done),
        ({ outcome }) => {
          const run = this.of({ id: triggerId });
          if (outcome) this.onOutcome(triggerId, message.id, outcome);
          else if (run?.message.id === message.id) this.#put({ ...run, confirmedAt: this.#engine.now });
        },
      ),
    );
  }

  #put(run: TriggerRun): void {
    this.#rows.put(String(run.triggerId), run);
  }
}
