/** Lists what pi has scheduled in a thread, takes it back, and restores it. */
import type { PiSchedule, ScheduleChange } from "../../../protocol/pi-schedules.ts";
import { describeTiming, nextSlot } from "../../../protocol/timing.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { Table } from "../../runtime/ledger.ts";
import type { TriggerRuns } from "./runs.ts";
import type { TriggerStore } from "./store.ts";
import { activated, DAY_MS, hasEnded, type Schedule, type Trigger, TRIGGERS_LIMIT, triggerSchema } from "./trigger.ts";

/** A worker can take an undo back for 29 days. */
const WITHDRAWN_KEPT_MS = 30 * DAY_MS;

/** The key of a schedule of pi's is its thread's id, the time when pi asked for it, and its place in the session file. */
function schedulesOf(threadId: string, triggers: readonly Trigger[]): { schedule: Schedule; askedAt: number }[] {
  return triggers.flatMap((schedule) => {
    const [owner, askedAt] = schedule.key.split("-");
    return schedule.kind === "schedule" && owner === threadId && askedAt ? { schedule, askedAt: Number(askedAt) } : [];
  });
}

export class PiSchedules {
  readonly #engine: Engine;
  readonly #store: TriggerStore;
  readonly #runs: TriggerRuns;
  readonly #withdrawn: Table<Trigger>;

  constructor(engine: Engine, store: TriggerStore, runs: TriggerRuns) {
    this.#engine = engine;
    this.#store = store;
    this.#runs = runs;
    this.#withdrawn = engine.ledger.table("withdrawn-schedules", triggerSchema);
  }

  list(threadId: string): PiSchedule[] {
    const withdrawn = this.#withdrawn.all();
    return schedulesOf(threadId, [...this.#store.all(), ...withdrawn]).map(({ schedule, askedAt }) => ({
      number: schedule.id,
      askedAt,
      state: withdrawn.includes(schedule) ? "withdrawn" : hasEnded(schedule) ? "ended" : schedule.state,
      when: `${describeTiming(schedule.timing)} (${schedule.timing.zone})`,
      nextAt: nextSlot(schedule.timing, this.#engine.now) ?? null,
      prompt: schedule.prompt,
    }));
  }

  /** A repeat changes nothing. A schedule that a person has removed stays removed. */
  change(threadId: string, { askedAt, how }: ScheduleChange): void {
    const from = how === "restored" ? this.#withdrawn.all() : this.#store.all();
    for (const each of schedulesOf(threadId, from)) {
      if (each.askedAt !== askedAt || hasEnded(each.schedule)) continue;
      if (how === "restored") this.#restore(each.schedule);
      else this.#withdraw(each.schedule);
      // The result of an undo names what it has cancelled.
      if (how === "cancel") this.#store.notify({ kind: "cancelled", trigger: each.schedule, mentionId: null });
    }
  }

  #withdraw(schedule: Schedule): void {
    const { now } = this.#engine;
    this.#runs.forget(schedule);
    this.#store.delete(schedule);
    const newestFirst = this.#withdrawn.all().sort((a, b) => b.changedAt - a.changedAt);
    for (const [place, { id, changedAt }] of newestFirst.entries())
      if (place >= TRIGGERS_LIMIT || now - changedAt > WITHDRAWN_KEPT_MS) this.#withdrawn.delete(String(id));
    this.#withdrawn.put(String(schedule.id), { ...schedule, changedAt: now });
  }

  /** Slots that passed while it was withdrawn do not run. */
  #restore(schedule: Schedule): void {
    const { now } = this.#engine;
    this.#withdrawn.delete(String(schedule.id));
    if (nextSlot(schedule.timing, now) === undefined)
      return this.#store.notify({
        kind: "missed",
        trigger: this.#store.put({ ...schedule, nextAt: null }),
        mentionId: null,
      });
    const trigger = this.#store.put(schedule.state === "active" ? activated(schedule, now) : schedule);
    this.#store.notify({ kind: "added", trigger, mentionId: null });
  }
}
