/** Adds, lists and changes schedules and hooks, and starts those that are due. */
import { nextSlot } from "../../../protocol/timing.ts";
import { readWhen } from "../../../protocol/when.ts";
import { readZone } from "../../../protocol/zones.ts";
import { causes } from "../../conversation/causes.ts";
import type { Person } from "../../conversation/message.ts";
import { admits, type Target } from "../../conversation/placement.ts";
import type { HubReport } from "../../conversation/state/tracked.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { HubParts } from "../parts.ts";
import { HookDeliveries } from "./deliveries.ts";
import { PiSchedules } from "./pi-schedules.ts";
import { type HookRefusal, HookRefusals } from "./refusals.ts";
import { type RunsPorts, TriggerRuns } from "./runs.ts";
import { TriggerStore } from "./store.ts";
import {
  activated,
  DAY_MS,
  dayOf,
  DEFAULT_BUDGET,
  type Destination,
  hasEnded,
  type Hook,
  type Schedule,
  takeSlots,
  type Trigger,
  TRIGGERS_LIMIT,
} from "./trigger.ts";

/** A schedule that has ended, and a proposal that nobody confirmed, are deleted after this long or beyond this many. */
const INACTIVE_KEPT = { ms: 7 * DAY_MS, count: 50 } as const;

/** What starts a new trigger. `when` is read as it was at the time `askedAt`, by default in its machine's zone. */
export type TriggerSource =
  | { readonly kind: "schedule"; readonly when: string; readonly zone: string | undefined; readonly askedAt: number }
  | Pick<Hook, "kind" | "hookId" | "secret" | "filter">;

/** `target` is the project that was named, if any. */
export type NewTrigger = TriggerSource &
  Pick<Trigger, "key" | "author" | "prompt" | "destination" | "budget"> & { readonly target: Target | null };

export type TriggerAction = "confirm" | "run" | "pause" | "resume" | "remove";

/** `reading` is an index into the schedule's `readings`. `secret` replaces that of a hook. */
export type TriggerChange = TriggerAction | { readonly reading: number } | { readonly secret: string };

export interface TriggerCaller {
  /** The idempotency key of the action. */
  readonly id: string;
  readonly person: Person;
  readonly isOwner: boolean;
}

export type ListedTrigger = Trigger & {
  /** The thread of its run in progress, or its channel while that thread is being opened. */
  readonly runningIn: string | null;
  /** The deliveries that a hook did not take, the latest first. */
  readonly refusals: readonly HookRefusal[];
};

/** A refusal's `cause` is Markdown that has the fix too, and quotes nothing that a person or a model wrote. */
export type TriggerResult = { readonly trigger: ListedTrigger } | { readonly cause: string };

const CONFIRMED_BEFORE =
  "That hook is confirmed already, and its secret is not shown again. If you have lost it, remove the hook and add it again.";

const OBSTACLES = {
  overlap: "Its last run has not ended, and runs never overlap.",
  offline: "Its last run still waits for the machine to connect.",
  budget: "Its budget for today is spent.",
} as const;

export class Triggers {
  readonly runs: TriggerRuns;
  readonly deliveries: HookDeliveries;
  readonly ofPi: PiSchedules;
  readonly #refusals: HookRefusals;
  readonly #engine: Engine;
  readonly #hub: HubParts;
  readonly #store: TriggerStore;

  constructor(engine: Engine, ports: RunsPorts, hub: HubParts) {
    this.#engine = engine;
    this.#hub = hub;
    this.#store = new TriggerStore(engine, hub);
    this.runs = new TriggerRuns(engine, ports, hub, this.#store);
    this.ofPi = new PiSchedules(engine, this.#store, this.runs);
    this.#refusals = new HookRefusals(engine);
    this.deliveries = new HookDeliveries(engine, this.#store, this.runs, this.#refusals);
  }

  /** A repeat of the key adds nothing. */
  add(request: NewTrigger): TriggerResult {
    const { key, author, prompt, destination, budget } = request;
    const earlier = this.#store.all().find((each) => each.key === key);
    if (earlier) return { trigger: this.#listed(earlier) };
    this.#pruneInactive();
    if (this.#store.all().filter((each) => each.kind === request.kind && !hasEnded(each)).length >= TRIGGERS_LIMIT)
      return { cause: `There are ${TRIGGERS_LIMIT} ${request.kind}s already, which is the limit. Remove one first.` };
    const target = this.#place(destination, author.id, request.target);
    if (typeof target === "string") return { cause: target };
    const own = request.kind === "hook" ? this.#newHook(request, target) : this.#newSchedule(request, target);
    if (typeof own === "string") return { cause: own };
    if (destination.inThread) this.#hub.assignments.reserve(destination.channelId, target);
    const fresh = { changedAt: 0, spend: { day: 0, dollars: 0 }, noticeDays: {}, failures: 0, history: [] };
    const trigger = { ...fresh, ...own, id: this.#store.nextId(), key, author, prompt, destination, target, budget };
    return { trigger: this.#listed(this.#store.put({ ...trigger, defaultsToWorktree: true })) };
  }

  /** Adds what pi has scheduled, and shows it in its thread. */
  addFromPi(report: Extract<HubReport, { kind: "schedule" }>): void {
    const { id: key, threadId: channelId, parentId, author, waitingUserId, prompt, when, zone, askedAt } = report;
    if (this.#store.all().some((each) => each.key === key)) return;
    const destination = { channelId, parentId, inThread: true };
    const asked = { key, prompt, when, zone, askedAt, destination, target: null, budget: DEFAULT_BUDGET };
    const result = this.add({ ...asked, kind: "schedule", author: author ?? { id: waitingUserId ?? "", name: "pi" } });
    if ("cause" in result)
      return this.#store.notify({ kind: "not-added", channelId, prompt, ...result, mentionId: waitingUserId });
    const { runningIn: _, refusals: __, ...added } = result.trigger;
    const needsTap =
      !author || added.state === "proposed" || (added.kind === "schedule" && added.timing.kind !== "once");
    const payerId = this.#store.get(report.payerId)?.payerId ?? report.payerId;
    const trigger = this.#store.put({ ...added, payerId, state: needsTap ? "proposed" : "active" });
    this.#store.notify({ kind: "added", trigger, mentionId: needsTap ? waitingUserId : null });
  }

  /** Only the owner sees hooks. A schedule is seen by those whom its machine admits, and in a DM only by its author. */
  list({ person, isOwner }: Omit<TriggerCaller, "id">): ListedTrigger[] {
    const isVisible = ({ kind, author, destination, target }: Trigger): boolean => {
      if (kind === "hook") return isOwner;
      if (destination.parentId === null) return author.id === person.id;
      return isOwner || admits(this.#hub.machines.find(target.machineId) ?? { users: [] }, person.id);
    };
    return this.#store.all().flatMap((trigger) => (isVisible(trigger) ? this.#listed(trigger) : []));
  }

  /** Whoever confirms or resumes a trigger becomes its author, in whose name it runs. */
  act(caller: TriggerCaller, key: string, action: TriggerChange): TriggerResult {
    const { now } = this.#engine;
    const listed = this.list(caller).find((each) => each.key === key);
    const trigger = this.#store.get(listed?.id);
    if (!listed || !trigger) return { cause: "That has been removed, or is not yours to change." };
    if (typeof action === "object" && "secret" in action)
      return { trigger: this.#listed(trigger.kind === "hook" ? this.#store.put({ ...trigger, ...action }) : trigger) };
    const loss = action !== "remove" && action !== "pause" && this.#store.findLoss(trigger);
    if (loss) return { cause: `It cannot run: ${loss}` };
    // The answer to a hook's confirmation has its secret, which is shown once.
    if (action === "confirm" && trigger.kind === "hook" && trigger.state !== "proposed")
      return { cause: CONFIRMED_BEFORE };
    if (action === "remove") this.#remove(trigger);
    else if (typeof action === "object") return this.#choose(trigger, action.reading, caller.person);
    else if (action !== "run" && trigger.kind === "schedule" && trigger.readings) return { trigger: listed };
    else if (action === "run") {
      // A repeat of this command finds its own run.
      const isRepeat = this.runs.of(trigger)?.message.id.endsWith(`-${caller.id}`);
      const obstacle = isRepeat ? null : this.runs.start(trigger, { key: caller.id, dueAt: now });
      if (obstacle) return { cause: OBSTACLES[obstacle] };
    } else if (hasEnded(trigger)) return { cause: "It has no time left. Use `/schedule run` to run it once more." };
    else if (action === "pause") this.#store.put({ ...trigger, state: "paused" });
    // An old Confirm button must not undo a pause.
    else if (trigger.state === "proposed" || (trigger.state === "paused" && action === "resume")) {
      const risk = trigger.kind === "hook" && {
        isRiskAccepted: trigger.isRiskAccepted || !this.#store.isGuarded(trigger),
      };
      this.#store.put({ ...activated(trigger, now), ...risk, author: caller.person });
    }
    return { trigger: action === "remove" ? listed : this.#listed(this.#store.get(trigger.id) ?? trigger) };
  }

  /** Once a reading has been chosen, another press only shows the schedule. */
  #choose(trigger: Trigger, index: number, author: Person): TriggerResult {
    const timing = trigger.kind === "schedule" ? trigger.readings?.[index] : undefined;
    if (trigger.kind !== "schedule" || !timing) return { trigger: this.#listed(trigger) };
    const nextAt = nextSlot(timing, this.#engine.now);
    if (nextAt === undefined) return { cause: "That time has passed. Choose another, or add the schedule again." };
    const chosen = { ...trigger, timing, nextAt, readings: undefined, state: "active", author } as const;
    return { trigger: this.#listed(this.#store.put(chosen)) };
  }

  onThreadDeleted(threadId: string): void {
    for (const trigger of this.#store.all()) {
      if (trigger.destination.channelId !== threadId || trigger.state !== "active" || hasEnded(trigger)) continue;
      const paused = this.#store.put({ ...trigger, state: "paused" });
      this.#store.notify({ kind: "paused", trigger: paused, cause: causes.threadGone, mentionId: trigger.author.id });
    }
  }

  /** Starts what is due. Returns the next wake-up time. */
  advance(): number {
    for (const { id } of this.#store.all()) {
      // Starting one trigger can change another, whose budget it uses.
      const trigger = this.#store.get(id);
      if (trigger?.state !== "active") continue;
      if (trigger.kind === "hook") this.deliveries.startNext(trigger);
      else this.#fireIfDue(trigger);
    }
    return Math.min(...this.#store.all().map((each) => this.#wakeTimeOf(each)), this.runs.advance());
  }

  /** An active hook that has deliveries and no run is waiting for the next day's budget. */
  #wakeTimeOf(trigger: Trigger): number {
    if (trigger.state !== "active") return NEVER;
    if (trigger.kind === "schedule") return trigger.nextAt ?? NEVER;
    return trigger.queue.length > 0 && !this.runs.of(trigger) ? (dayOf(this.#engine.now) + 1) * DAY_MS : NEVER;
  }

  /** All slots that are due become one run, which is as late as the first of them. */
  #fireIfDue(before: Schedule): void {
    const { schedule, count } = takeSlots(before, this.#engine.now);
    const { nextAt: dueAt, timing } = before;
    if (count === 0 || dueAt === null) return;
    this.#store.put(schedule);
    const obstacle =
      !this.runs.refuseIfLost(schedule, dueAt) && this.runs.start(schedule, { key: String(dueAt), dueAt });
    if (!obstacle) return this.runs.skip(schedule, "merged", nextSlot(timing, dueAt) ?? dueAt, count - 1);
    this.runs.skip(schedule, obstacle, dueAt, count);
    if (obstacle === "overlap") this.runs.reportOverlap(schedule);
    if (hasEnded(schedule))
      this.#store.notify({
        kind: "not-run",
        trigger: schedule,
        cause: OBSTACLES[obstacle],
        mentionId: schedule.author.id,
      });
  }

  /** The machine and project in which the trigger will run, or else the cause and the fix. */
  #place({ channelId, parentId, inThread }: Destination, authorId: string, named: Target | null): Target | string {
    const { assignments, machines, index } = this.#hub;
    const own = inThread ? assignments.assignmentOf(channelId) : null;
    if (own === "revoked") return "This thread's machine was revoked. Use `/clear` to start afresh on another.";
    const assignment = own ?? assignments.choose({ authorId, parentId, target: named });
    if (!assignment) return "No machine has joined yet. Start tiller on one first.";
    if (!admits(assignment, authorId))
      return "That machine does not admit you. Add your id to its `TILLER_MACHINE_USERS`.";
    const { machineId } = assignment;
    const project =
      (own && index.find(channelId)?.project) || assignment.project || machines.find(machineId)?.projects[0] || null;
    if (named && (named.machineId !== machineId || named.project !== project))
      return "A thread stays in the project that it began in. Leave out `project`, or use this in a channel.";
    return { machineId, project };
  }

  #newSchedule(
    { when, zone, askedAt }: Extract<NewTrigger, { kind: "schedule" }>,
    { machineId }: Target,
  ): Pick<Schedule, "kind" | "state" | "timing" | "nextAt" | "readings"> | string {
    const machineZone = readZone(this.#hub.machines.find(machineId)?.timeZone ?? "");
    const read = readWhen(when, { now: askedAt, zone: zone ?? machineZone ?? "UTC" });
    if ("error" in read) return read.error;
    const [timing, other] = read.timings;
    const schedule = { kind: "schedule", timing, nextAt: nextSlot(timing, askedAt) ?? null } as const;
    return other ? { ...schedule, state: "proposed", readings: [...read.timings] } : { ...schedule, state: "active" };
  }

  #newHook(
    { kind, hookId, secret, filter }: Extract<NewTrigger, { kind: "hook" }>,
    target: Target,
  ): Pick<Hook, "kind" | "state" | "hookId" | "secret" | "filter" | "isRiskAccepted" | "queue"> {
    const state = this.#store.isGuarded({ target }) ? "active" : "proposed";
    return { kind, state, hookId, secret, filter, isRiskAccepted: false, queue: [] };
  }

  #listed(trigger: Trigger): ListedTrigger {
    const run = this.runs.of(trigger);
    const refusals = trigger.kind === "hook" ? this.#refusals.of(trigger.hookId) : [];
    return { ...trigger, refusals, runningIn: run ? (run.threadId ?? trigger.destination.channelId) : null };
  }

  #remove(trigger: Trigger): void {
    if (trigger.kind === "hook") this.deliveries.forget(trigger);
    this.runs.forget(trigger);
    this.#store.delete(trigger);
  }

  #pruneInactive(): void {
    const inactive = this.#store
      .all()
      .filter((each) => (hasEnded(each) || each.state === "proposed") && !this.runs.of(each));
    for (const [place, trigger] of inactive.sort((a, b) => b.changedAt - a.changedAt).entries())
      if (place >= INACTIVE_KEPT.count || this.#engine.now - trigger.changedAt > INACTIVE_KEPT.ms)
        this.#remove(trigger);
  }
}
