/** The Hub's part for schedules: it reads their times, and turns their slots into runs. */
import type { Person } from "../../../edge/conversation/message.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import { readZone } from "../../../protocol/settings.ts";
import {
  describeNotRun,
  type NewTrigger,
  OBSTACLES,
  type TriggerChange,
  type TriggerResult,
  type TriggerRules,
  Triggers,
} from "../../triggers/edge/api.ts";
import { nextSlot } from "../time/timing.ts";
import { readWhen } from "../time/when.ts";
import { describeLastSkip } from "./render.ts";
import {
  hasEnded,
  isSchedule,
  type Schedule,
  type SkipReason,
  takeSlots,
  withoutMissedSlots,
  withSkipped,
} from "./schedule.ts";

/** `when` is read as it was at the time `askedAt`, by default in the zone of the schedule's machine. */
interface AskedTime {
  readonly when: string;
  readonly zone: string | undefined;
  readonly askedAt: number;
}

export class Schedules extends HubPart implements TriggerRules<Schedule> {
  static readonly id = "schedules";
  readonly #hub: FeatureHub;
  readonly #triggers: Triggers;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.#triggers = hub.use(Triggers);
  }

  add(request: NewTrigger, { when, zone, askedAt }: AskedTime): TriggerResult<Schedule> {
    return this.#triggers.add<Schedule>("schedule", request, ({ machineId }) => {
      const machineZone = readZone(this.#hub.use(Machines).find(machineId)?.timeZone ?? "");
      const read = readWhen(when, { now: askedAt, zone: zone ?? machineZone ?? "UTC" });
      if ("error" in read) return read.error;
      const [timing, other] = read.timings;
      const own = { timing, nextAt: nextSlot(timing, askedAt) ?? null };
      return other ? { ...own, state: "proposed", readings: [...read.timings] } : { ...own, state: "active" };
    });
  }

  /** All slots that are due become one run, which is as late as the first of them. */
  startIfDue(before: Schedule): void {
    const { store, runs } = this.#triggers;
    const { schedule, count } = takeSlots(before, this.#hub.engine.now);
    const { nextAt: dueAt, timing } = before;
    if (count === 0 || dueAt === null) return;
    store.put(schedule);
    const obstacle = !runs.refuseIfLost(schedule, dueAt) && runs.start(schedule, { key: String(dueAt), dueAt });
    if (!obstacle) return this.#skip(schedule, "merged", nextSlot(timing, dueAt) ?? dueAt, count - 1);
    this.#skip(schedule, obstacle, dueAt, count);
    if (obstacle === "overlap") runs.reportOverlap(schedule);
    if (hasEnded(schedule)) store.notify(schedule, describeNotRun(schedule, OBSTACLES[obstacle]));
  }

  wakeTimeOf({ nextAt }: Schedule): number {
    return nextAt ?? NEVER;
  }

  interceptChange(schedule: Schedule, { action, choice }: TriggerChange, person: Person): TriggerResult | null {
    if (choice !== undefined) return this.#chooseReading(schedule, choice, person);
    if (action === "run") return null;
    if (schedule.readings) return { trigger: schedule };
    return hasEnded(schedule) ? { cause: "It has no time left. Use `/schedule run` to run it once more." } : null;
  }

  onActivated(schedule: Schedule): Schedule {
    return withoutMissedSlots(schedule, this.#hub.engine.now);
  }

  notesOf(schedule: Schedule): string[] {
    return describeLastSkip(schedule);
  }

  /** Once a reading has been chosen, another press only shows the schedule. */
  #chooseReading(schedule: Schedule, index: number, author: Person): TriggerResult {
    const timing = schedule.readings?.[index];
    if (!timing) return { trigger: schedule };
    const nextAt = nextSlot(timing, this.#hub.engine.now);
    if (nextAt === undefined) return { cause: "That time has passed. Choose another, or add the schedule again." };
    const chosen: Schedule = { ...schedule, timing, nextAt, readings: undefined, state: "active", author };
    return { trigger: this.#triggers.store.put(chosen) };
  }

  /** Records that `count` slots from the time `at` on will not run. Trying to start a run may have changed the row. */
  #skip({ id }: Schedule, reason: SkipReason, at: number, count: number): void {
    const { store } = this.#triggers;
    const current = store.get(id);
    if (isSchedule(current) && count > 0) store.put(withSkipped(current, reason, at, count));
  }
}
