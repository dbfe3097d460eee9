/** The Hub's part for what pi schedules in a thread: it adds and lists those schedules, takes them back, and restores them. */
import * as v from "valibot";
import { personSchema } from "../../../edge/conversation/message.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { quietMessage } from "../../../edge/discord/render/body.ts";
import { blockQuote } from "../../../edge/discord/render/format.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { Table } from "../../../edge/runtime/ledger.ts";
import { DAY_MS, DEFAULT_BUDGET, type Trigger, Triggers, TRIGGERS_LIMIT } from "../../triggers/edge/api.ts";
import { type PiSchedule, type ScheduleChange, scheduleChangeSchema } from "../contract.ts";
import { describeTiming, nextSlot } from "../time/timing.ts";
import { Schedules } from "./hub.ts";
import { renderSchedule } from "./render.ts";
import { hasEnded, isSchedule, type Schedule, scheduleSchema, withoutMissedSlots } from "./schedule.ts";

/** A worker can take an undo back for 29 days. */
const WITHDRAWN_KEPT_MS = 30 * DAY_MS;

/** The key of a schedule of pi's is its thread's id, the time when pi asked for it, and its place in the session file. */
function schedulesOf(threadId: string, triggers: readonly Trigger[]): { schedule: Schedule; askedAt: number }[] {
  return triggers.flatMap((schedule) => {
    const [owner, askedAt] = schedule.key.split("-");
    return isSchedule(schedule) && owner === threadId && askedAt ? { schedule, askedAt: Number(askedAt) } : [];
  });
}

/** `sequence` is the report's place among those that its Thread has yet to send. */
const common = { id: v.string(), threadId: v.string(), sequence: v.optional(v.number()) };

/** What a Thread tells the Hub when pi has scheduled a prompt, or has changed its schedules. */
export const reportSchema = v.variant("kind", [
  v.object({
    ...common,
    kind: v.literal("schedule"),
    parentId: v.nullable(v.string()),
    /** Without one, a person has to confirm the schedule. */
    author: v.nullable(personSchema),
    waitingUserId: v.nullable(v.string()),
    /** The trigger in whose run pi asked for it, and whose daily budget it shares. */
    payerId: v.optional(v.number()),
    when: v.string(),
    zone: v.string(),
    askedAt: v.number(),
    prompt: v.string(),
  }),
  v.object({ ...common, kind: v.literal("schedule-changes"), changes: v.array(scheduleChangeSchema) }),
]);
export type ScheduleReport = v.InferOutput<typeof reportSchema>;

export class PiSchedules extends HubPart {
  static readonly id = "pi-schedules";
  readonly #hub: FeatureHub;
  readonly #store: Triggers["store"];
  readonly #withdrawn: Table<Schedule>;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.#store = hub.use(Triggers).store;
    this.#withdrawn = hub.engine.ledger.table("withdrawn-schedules", scheduleSchema);
  }

  /** Returns null unless the thread is that machine's. */
  list(machineId: string, threadId: string): PiSchedule[] | null {
    if (!this.#hub.use(Assignments).authorize(machineId, threadId)) return null;
    const withdrawn = this.#withdrawn.all();
    return schedulesOf(threadId, [...this.#store.all(), ...withdrawn]).map(({ schedule, askedAt }) => ({
      number: schedule.id,
      askedAt,
      state: withdrawn.includes(schedule) ? "withdrawn" : hasEnded(schedule) ? "ended" : schedule.state,
      when: `${describeTiming(schedule.timing)} (${schedule.timing.zone})`,
      nextAt: nextSlot(schedule.timing, this.#hub.engine.now) ?? null,
      prompt: schedule.prompt,
    }));
  }

  /** A repeat changes nothing. */
  receive(report: ScheduleReport): void {
    if (report.kind === "schedule") return this.#add(report);
    for (const change of report.changes) this.#change(report.threadId, change);
  }

  #add(report: Extract<ScheduleReport, { kind: "schedule" }>): void {
    const { id: key, threadId: channelId, parentId, author, waitingUserId, prompt } = report;
    if (this.#store.all().some((each) => each.key === key)) return;
    const destination = { channelId, parentId, inThread: true };
    const request = { key, prompt, destination, target: null, budget: DEFAULT_BUDGET };
    const result = this.#hub
      .use(Schedules)
      .add({ ...request, author: author ?? { id: waitingUserId ?? "", name: "pi" } }, report);
    if ("cause" in result) {
      const text = `⚠ What pi wanted to schedule will not run. ${result.cause}\n${blockQuote(prompt, 1_200)}`;
      return this.#store.post(channelId, quietMessage(text), waitingUserId);
    }
    const added = result.trigger;
    const needsConfirming = !author || added.state === "proposed" || added.timing.kind !== "once";
    const payerId = this.#store.get(report.payerId)?.payerId ?? report.payerId;
    const schedule = this.#store.put<Schedule>({ ...added, payerId, state: needsConfirming ? "proposed" : "active" });
    this.#store.post(channelId, renderSchedule(schedule), needsConfirming ? waitingUserId : null);
  }

  /** A schedule that a person has removed stays removed. */
  #change(threadId: string, { askedAt, how }: ScheduleChange): void {
    const from = how === "restored" ? this.#withdrawn.all() : this.#store.all();
    for (const each of schedulesOf(threadId, from)) {
      if (each.askedAt !== askedAt || hasEnded(each.schedule)) continue;
      if (how === "restored") this.#restore(each.schedule);
      else this.#withdraw(each.schedule);
      // The result of an undo names what it has cancelled.
      if (how === "cancel") this.#store.notify(each.schedule, "was cancelled by pi.", null);
    }
  }

  #withdraw(schedule: Schedule): void {
    const { now } = this.#hub.engine;
    this.#hub.use(Triggers).runs.forget(schedule);
    this.#store.delete(schedule);
    const newestFirst = this.#withdrawn.all().sort((a, b) => b.changedAt - a.changedAt);
    for (const [place, { id, changedAt }] of newestFirst.entries())
      if (place >= TRIGGERS_LIMIT || now - changedAt > WITHDRAWN_KEPT_MS) this.#withdrawn.delete(String(id));
    this.#withdrawn.put(String(schedule.id), { ...schedule, changedAt: now });
  }

  /** Slots that passed while it was withdrawn do not run. */
  #restore(schedule: Schedule): void {
    const { now } = this.#hub.engine;
    this.#withdrawn.delete(String(schedule.id));
    if (nextSlot(schedule.timing, now) === undefined) {
      const text = "does not run, because its time passed while it was cancelled. `/schedule run` runs it now.";
      return this.#store.notify(this.#store.put({ ...schedule, nextAt: null }), text, null);
    }
    const restored = schedule.state === "active" ? withoutMissedSlots({ ...schedule, failures: 0 }, now) : schedule;
    this.#store.post(schedule.destination.channelId, renderSchedule(this.#store.put(restored)), null);
  }
}
