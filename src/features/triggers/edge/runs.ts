/**
 * The one run that each trigger may have. It is stored in the transaction that finds it due, is passed to its
 * Thread until that confirms it, and is deleted when the Thread reports the outcome.
 */
import * as v from "valibot";
import { contentSchema, isUnattended, type MessageContent, type Quote } from "../../../edge/conversation/message.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import type { InteractionResponse } from "../../../edge/discord/render/body.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { Openings } from "../../../edge/hub/openings.ts";
import { RetryingCalls } from "../../../edge/runtime/calls.ts";
import { Engine } from "../../../edge/runtime/engine.ts";
import { Table } from "../../../edge/runtime/ledger.ts";
import type { Outcome } from "../../../protocol/message-state.ts";
import { describeNotRun, describePauseCause } from "./render.ts";
import { TriggerStore } from "./store.ts";
import { type Trigger, withOutcome } from "./trigger.ts";

/** A run that holds up a later one is asked about this often, in case either object was restored from a backup. */
const CHECK_EVERY_MS = 10 * 60_000;

const runSchema = v.object({
  triggerId: v.number(),
  dueAt: v.number(),
  message: contentSchema,
  /** Null until the run's new thread has been opened. */
  threadId: v.nullable(v.string()),
  /** When the Thread last confirmed that it has the message. It is null while a delivery is due. */
  confirmedAt: v.nullable(v.number()),
});
type TriggerRun = v.InferOutput<typeof runSchema>;

interface NewRun {
  /** With the trigger's number it makes the message's id, so a run that is started twice must have the same key. */
  readonly key: string;
  readonly dueAt: number;
  readonly quote?: Quote;
}

/** Why a run cannot start. */
export const OBSTACLES = {
  overlap: "Its last run has not ended, and runs never overlap.",
  offline: "Its last run still waits for the machine to connect.",
  budget: "Its budget for today is spent.",
} as const;
export type Obstacle = keyof typeof OBSTACLES;

export class TriggerRuns {
  readonly #engine: Engine;
  readonly #hub: FeatureHub;
  readonly #store: TriggerStore;
  readonly #rows: Table<TriggerRun>;
  readonly #calls: RetryingCalls;

  constructor(hub: FeatureHub, store: TriggerStore) {
    const { engine } = hub;
    this.#engine = engine;
    this.#hub = hub;
    this.#store = store;
    this.#rows = engine.ledger.table("trigger-runs", runSchema);
    this.#calls = new RetryingCalls(engine);
  }

  of({ id }: Pick<Trigger, "id">): TriggerRun | undefined {
    return this.#rows.get(String(id));
  }

  /** Returns why the run cannot start, or null if it has been stored. */
  start(trigger: Trigger, { key, dueAt, quote }: NewRun): Obstacle | null {
    const { id, kind, author, prompt, destination, target } = trigger;
    const { channelId, parentId, inThread } = destination;
    if (this.checkRunning(trigger))
      return this.#hub.use(Machines).find(target.machineId) && this.#hub.ports.isConnected(target.machineId)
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
      trigger: { kind, id, dueAt, ...(this.#store.kindOf(trigger).needsGuard?.(trigger) && { needsGuard: true }) },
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
    if (!inThread) this.#hub.use(Openings<InteractionResponse>).add({ firstMessage: message, channelId, reply: null });
    return null;
  }

  /** If the trigger has nowhere to run, pauses it and tells its author. Returns whether it did. */
  refuseIfLost(trigger: Trigger, dueAt: number): boolean {
    const cause = this.#store.findLoss(trigger);
    if (cause) this.#record(trigger, { kind: "refused", cause, spent: 0 }, dueAt, null);
    return cause !== null;
  }

  /**
   * The trigger was due again while its run was still going. The run is delivered again with a mark, and its Thread tells
   * the author. That happens once a day, because a trigger's runs may often take longer than the time between them.
   */
  reportOverlap({ id }: Trigger): void {
    const [trigger, run] = [this.#store.get(id), this.of({ id })];
    if (
      !trigger ||
      !run ||
      !isUnattended(run.message.trigger) ||
      this.#hub.use(Openings<InteractionResponse>).isPending(run.message.id)
    )
      return;
    if (!this.#store.markNoticeOfToday("overlap", trigger)) return;
    const message = { ...run.message, trigger: { ...run.message.trigger, hasSkippedSlot: true } };
    this.#put({ ...run, message, confirmedAt: null });
  }

  /** Returns whether the trigger has a run. If that is old, its Thread is asked whether it is still going. */
  checkRunning(trigger: Trigger): boolean {
    const run = this.of(trigger);
    const isOld = run?.confirmedAt && this.#engine.now - run.confirmedAt > CHECK_EVERY_MS;
    if (isOld && !this.#hub.use(Openings<InteractionResponse>).isPending(run.message.id))
      this.#put({ ...run, confirmedAt: null });
    return run !== undefined;
  }

  forget({ id }: Trigger): void {
    this.#rows.delete(String(id));
  }

  onOpened(triggerId: number, messageId: string, threadId: string): void {
    const [trigger, run] = [this.#store.get(triggerId), this.of({ id: triggerId })];
    if (trigger && run?.message.id === messageId) {
      this.#hub.use(Assignments).reserve(threadId, trigger.target);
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
    if (this.#store.hasEnded(trigger) && outcome.cause !== "" && outcome.kind !== "stopped")
      this.#store.notify(trigger, describeNotRun(trigger, outcome.cause));
    else if (trigger.state !== before.state)
      this.#store.notifyPaused(trigger, describePauseCause(trigger, outcome.cause));
    this.#store.charge(trigger, outcome.spent);
  }

  /** Starts the deliveries that are due. Returns the next wake-up time. */
  advance(): number {
    const due = this.#rows
      .all()
      .filter(({ confirmedAt, triggerId }) => confirmedAt === null && this.#store.get(triggerId));
    return this.#calls.runEach(
      new Map(due.map((run) => [run.message.id, run])),
      (call, { triggerId, threadId, message }) =>
        call.run<{ outcome: Outcome | null }>(
          (done) => {
            const incoming = { ...message, receipt: { kind: "post", reply: null } } as const;
            this.#hub.ports.callThread(
              threadId ?? "",
              (thread) => thread.receiveTracked(threadId ?? "", incoming),
              done,
            );
          },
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
