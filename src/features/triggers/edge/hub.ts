/** The Hub's part for all triggers: it adds, lists and changes them, and has each kind start those that are due. */
import type { Caller } from "../../../edge/conversation/actions.ts";
import { causes, isUnattended, type MessageContent } from "../../../edge/conversation/message.ts";
import { admits, type Target } from "../../../edge/conversation/placement.ts";
import type { OutcomeReport } from "../../../edge/conversation/state/tracked.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { ThreadIndex } from "../../../edge/hub/thread-index.ts";
import type { TriggerRules } from "./kind.ts";
import { describePauseCause } from "./render.ts";
import { OBSTACLES, TriggerRuns } from "./runs.ts";
import { TriggerStore } from "./store.ts";
import {
  DAY_MS,
  type ListedTrigger,
  type Trigger,
  type TriggerAction,
  type TriggerChange,
  type TriggerResult,
  TRIGGERS_LIMIT,
} from "./trigger.ts";

/** A trigger that has ended, and a proposal that nobody confirmed, are deleted after this long or beyond this many. */
const INACTIVE_KEPT = { ms: 7 * DAY_MS, count: 50 } as const;

export const NOT_FOUND = { cause: "That has been removed, or is not yours to change." } as const;

export interface NewTrigger extends Pick<Trigger, "key" | "author" | "prompt" | "destination" | "budget"> {
  /** The project that was named, if any. */
  readonly target: Target | null;
}

/** The fields that a kind gives to a new trigger. */
type OwnFields<T extends Trigger> = Omit<T, keyof Trigger> & Pick<T, "state">;

export class Triggers extends HubPart {
  static readonly id = "triggers";
  readonly store: TriggerStore;
  readonly runs: TriggerRuns;
  readonly #hub: FeatureHub;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.store = new TriggerStore(hub);
    this.runs = new TriggerRuns(hub, this.store);
  }

  /** For the kinds' parts. `create` can refuse by returning the cause. A repeat of the key adds nothing. */
  add<T extends Trigger>(
    kind: T["kind"],
    request: NewTrigger,
    create: (target: Target) => OwnFields<T> | string,
  ): TriggerResult<T> {
    const { store } = this;
    const { key, author, prompt, destination, budget } = request;
    const ofKind = (): T[] => store.all().filter((each): each is T => each.kind === kind);
    const earlier = ofKind().find((each) => each.key === key);
    if (earlier) return { trigger: earlier };
    this.#pruneInactive();
    if (ofKind().filter((each) => !store.hasEnded(each)).length >= TRIGGERS_LIMIT)
      return { cause: `There are ${TRIGGERS_LIMIT} ${kind}s already, which is the limit. Remove one first.` };
    const target = this.#place(request);
    if (typeof target === "string") return { cause: target };
    const own = create(target);
    if (typeof own === "string") return { cause: own };
    if (destination.inThread) this.#hub.use(Assignments).reserve(destination.channelId, target);
    const fresh = { changedAt: 0, spend: { day: 0, dollars: 0 }, noticeDays: {}, failures: 0, history: [] };
    const given = { kind, id: store.nextId(), key, author, prompt, destination, target, budget };
    const trigger: Trigger = { ...fresh, ...own, ...given, defaultsToWorktree: true };
    // The type system cannot tell that the common fields and the kind's own make up a T.
    return { trigger: store.put(trigger as T) };
  }

  list(caller: Caller, kind: string): ListedTrigger[] {
    const shown = this.store.all().filter((trigger) => trigger.kind === kind && this.#isVisible(trigger, caller));
    return shown.map((trigger) => this.#listed(trigger));
  }

  /** Returns undefined if the caller may not see it. */
  find(caller: Caller, key: string): Trigger | undefined {
    return this.store.all().find((trigger) => trigger.key === key && this.#isVisible(trigger, caller));
  }

  change(caller: Caller, key: string, change: TriggerChange): TriggerResult<ListedTrigger> {
    const trigger = this.find(caller, key);
    if (!trigger) return NOT_FOUND;
    if (change.action === "remove") {
      // The response names the run that goes on, which the Hub is about to forget.
      const listed = this.#listed(trigger);
      this.#remove(trigger);
      return { trigger: listed };
    }
    const loss = change.action !== "pause" && this.store.findLoss(trigger);
    if (loss) return { cause: `It cannot run: ${loss}` };
    const result =
      this.#rulesOf(trigger).interceptChange(trigger, change, caller.person) ??
      this.#apply(trigger, change.action, caller);
    return "cause" in result ? result : { trigger: this.#listed(result.trigger) };
  }

  /** Whoever confirms or resumes a trigger becomes its author, in whose name it runs. */
  #apply(trigger: Trigger, action: Exclude<TriggerAction, "remove">, { id, person }: Caller): TriggerResult {
    if (action === "run") {
      // A repeat of this command finds its own run.
      const isRepeat = this.runs.of(trigger)?.message.id.endsWith(`-${id}`);
      const obstacle = isRepeat ? null : this.runs.start(trigger, { key: id, dueAt: this.#hub.engine.now });
      return obstacle ? { cause: OBSTACLES[obstacle] } : { trigger };
    }
    if (action === "pause") return { trigger: this.store.put({ ...trigger, state: "paused" }) };
    // An old Confirm button must not undo a pause.
    if (trigger.state === "active" || (trigger.state === "paused" && action === "confirm")) return { trigger };
    const active = { ...trigger, state: "active", failures: 0, author: person } as const;
    return { trigger: this.store.put(this.#rulesOf(trigger).onActivated(active)) };
  }

  override onOpened({ id, trigger }: MessageContent, threadId: string): void {
    if (isUnattended(trigger)) this.runs.onOpened(trigger.id, id, threadId);
  }

  override onOutcome({ id, trigger, outcome }: OutcomeReport): void {
    if (isUnattended(trigger)) this.runs.onOutcome(trigger.id, id, outcome);
  }

  override onThreadDeleted(threadId: string): void {
    const { store } = this;
    for (const trigger of store.all()) {
      if (trigger.destination.channelId !== threadId || trigger.state !== "active" || store.hasEnded(trigger)) continue;
      store.notifyPaused(store.put({ ...trigger, state: "paused" }), describePauseCause(trigger, causes.threadGone));
    }
  }

  override onThreadMoved(threadId: string, target: Target): void {
    for (const trigger of this.store.all())
      if (trigger.destination.inThread && trigger.destination.channelId === threadId)
        this.store.put({ ...trigger, target });
  }

  override advance(): number {
    for (const { id } of this.store.all()) {
      // Starting one trigger can change another, whose budget it uses.
      const trigger = this.store.get(id);
      if (trigger?.state === "active") this.#rulesOf(trigger).startIfDue(trigger);
    }
    const active = this.store.all().filter(({ state }) => state === "active");
    return Math.min(...active.map((trigger) => this.#rulesOf(trigger).wakeTimeOf(trigger)), this.runs.advance());
  }

  #rulesOf(trigger: Trigger): TriggerRules {
    return this.#hub.use(this.store.kindOf(trigger).rules);
  }

  /** Unless its kind is the owner's, a trigger is seen by those whom its machine admits, and in a DM only by its author. */
  #isVisible(trigger: Trigger, { person, isOwner }: Caller): boolean {
    if (this.store.kindOf(trigger).isOwnerOnly) return isOwner;
    if (trigger.destination.parentId === null) return trigger.author.id === person.id;
    return isOwner || admits(this.#hub.use(Machines).find(trigger.target.machineId) ?? { users: [] }, person.id);
  }

  /** The machine and project in which the trigger will run, or else the cause and the fix. */
  #place({ destination, author: { id: authorId }, target: named }: NewTrigger): Target | string {
    const { channelId, parentId, inThread } = destination;
    const [assignments, machines, index] = [
      this.#hub.use(Assignments),
      this.#hub.use(Machines),
      this.#hub.use(ThreadIndex),
    ];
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

  #listed(trigger: Trigger): ListedTrigger {
    const run = this.runs.of(trigger);
    const runningIn = run ? (run.threadId ?? trigger.destination.channelId) : null;
    return { ...trigger, runningIn, notes: this.#rulesOf(trigger).notesOf(trigger) };
  }

  #remove(trigger: Trigger): void {
    this.#rulesOf(trigger).onRemoved?.(trigger);
    this.runs.forget(trigger);
    this.store.delete(trigger);
  }

  #pruneInactive(): void {
    const { store } = this;
    const inactive = store
      .all()
      .filter((each) => (store.hasEnded(each) || each.state === "proposed") && !this.runs.of(each));
    for (const [place, trigger] of inactive.sort((a, b) => b.changedAt - a.changedAt).entries())
      if (place >= INACTIVE_KEPT.count || this.#hub.engine.now - trigger.changedAt > INACTIVE_KEPT.ms)
        this.#remove(trigger);
  }
}
