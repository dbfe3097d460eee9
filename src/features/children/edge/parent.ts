/** A parent's Thread: it starts the children that pi asks for, shows them in one post, and gives pi their reports. */
import * as v from "valibot";
import { settle } from "../../../edge/conversation/inbox.ts";
import { type InboxMessage, limitingTriggerOf, type MessageContent } from "../../../edge/conversation/message.ts";
import { receiveMessage } from "../../../edge/conversation/receive.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { RetryingCalls } from "../../../edge/runtime/calls.ts";
import type { Cell, Table } from "../../../edge/runtime/ledger.ts";
import type { DataOf } from "../../../protocol/contract.ts";
import type { FinalState } from "../../../protocol/message-state.ts";
import { budgetCharges } from "../../triggers/edge/api.ts";
import {
  CHILDREN_LIMIT,
  type ChildStatus,
  type Ending,
  ENDINGS,
  type events,
  messageIdFor,
  requestIdOf,
} from "../contract.ts";
import { OwnWork } from "./child.ts";
import {
  budgetLeft,
  type Child,
  CHILD_TRIGGER,
  childSchema,
  isNews,
  isRunning,
  isUnfinished,
  needsConfirmation,
  type Origin,
  REPORT_TRIGGER,
} from "./family.ts";
import { ChildRelay, type NewChild } from "./hub.ts";
import { ChildPosts } from "./posts.ts";
import { describeDeclined, describeEnding, REFUSALS } from "./reports.ts";

const schema = v.object({ childCount: v.optional(v.number(), 0) });

export class Children {
  readonly #thread: FeatureThread;
  readonly #rows: Table<Child>;
  readonly #counter: Cell<v.InferOutput<typeof schema>>;
  readonly #posts: ChildPosts;
  readonly #calls: RetryingCalls;

  constructor(thread: FeatureThread) {
    const { engine } = thread;
    this.#thread = thread;
    this.#rows = engine.ledger.table("children", childSchema);
    this.#counter = engine.ledger.cell("children", schema);
    this.#posts = new ChildPosts(thread);
    this.#calls = new RetryingCalls(engine);
  }

  /** Oldest first. */
  get all(): Child[] {
    return this.#rows.all().sort((a, b) => a.number - b.number);
  }

  onRequested({ id, prompt }: DataOf<(typeof events)["child-requested"]>): void {
    if (this.#rows.get(id) || this.#thread.channel.isGone) return;
    const [others, origin, refusal] = [this.all, this.#currentOrigin(), this.#findRefusal()];
    const number = this.#counter.value.childCount + 1;
    this.#counter.update({ childCount: number });
    const fresh = { isRecent: true, status: null, reported: null, stop: null, merged: null, charged: 0 };
    const phase = refusal ? "declined" : needsConfirmation(others, origin) ? "proposed" : "opening";
    const child: Child = { ...fresh, id, number, askedAt: this.#thread.now, prompt, origin, phase };
    // The post of an earlier task has scrolled out of sight.
    if (!others.some(({ isRecent }) => isRecent)) this.#posts.moveList();
    const ended = others.filter((each) => !isUnfinished(each));
    for (const old of ended.slice(0, Math.max(0, others.length + 1 - CHILDREN_LIMIT))) this.#rows.delete(old.id);
    this.#put(child);
    if (phase === "proposed") this.#posts.showLongPrompt(child);
    // Each message starts a run, in which pi could ask again, so it is told only once until someone writes.
    const wasTold = others.some((each) => each.isRecent && each.phase === "declined");
    if (refusal && !wasTold) this.#tellPi(child, "declined", describeDeclined([child], refusal));
    // pi asked for it just before a Stop reached the worker, so the offer to stop the children lacks this one.
    if (this.#thread.requests.isStoppingRun && this.#thread.requests.pendingStop?.kind !== "interrupt") this.onStop();
  }

  /** Starts or declines those of the numbered children that still wait for that. Returns how many there were. */
  decide(isWanted: boolean, isChosen: (number: number) => boolean): number {
    const chosen = this.all.filter(({ phase, number }) => phase === "proposed" && isChosen(number));
    for (const child of chosen) this.#put({ ...child, phase: isWanted ? "opening" : "declined" });
    if (!isWanted && chosen[0]) this.#tellPi(chosen[0], "declined", describeDeclined(chosen, REFUSALS.declined));
    return chosen.length;
  }

  /**
   * Stops those of the numbered children that are running, and drops those that have not begun. Returns how many of them
   * were not being stopped already.
   */
  stop(stopId: string, isChosen: (number: number) => boolean): number {
    const chosen = this.all.filter((child) => isUnfinished(child) && isChosen(child.number));
    for (const child of chosen)
      this.#put(isRunning(child) ? { ...child, stop: { id: stopId, isSent: false } } : { ...child, phase: "declined" });
    const dropped = chosen.filter(({ phase }) => phase === "proposed");
    if (dropped[0]) this.#tellPi(dropped[0], "declined", describeDeclined(dropped, REFUSALS.declined), true);
    this.#posts.closeStopOffer();
    return chosen.filter(({ stop }) => stop === null).length;
  }

  /** The report is stored in the transaction that marks it as given, so a repeat of the status adds no second one. */
  onStatus({ id, ending, ...status }: ChildStatus): void {
    const known = this.#rows.get(id);
    if (!known || status.version <= (known.status?.version ?? 0)) return;
    const isNew = ending !== null && isNews(known.reported, ending);
    const child: Child = { ...known, phase: "open", status, reported: isNew ? ending.kind : known.reported };
    this.#put(isRunning(child) ? child : { ...child, stop: null });
    if (isNew) this.#report(child, ending);
  }

  onMerges(merges: DataOf<(typeof events)["threads-merged"]>["merges"]): void {
    for (const child of this.all) {
      const merged = merges.findLast(({ thread }) => thread === child.status?.threadId)?.shown ?? null;
      if (merged !== child.merged) this.#put({ ...child, merged });
    }
  }

  onStored({ trigger, job }: InboxMessage): void {
    if (job || trigger?.kind === REPORT_TRIGGER) return;
    for (const child of this.all) if (child.isRecent) this.#put({ ...child, isRecent: false });
  }

  /** The answer to the last report ends the whole task, so it mentions the task's author if that has taken long. */
  onSettled({ id, trigger }: InboxMessage, state: FinalState): void {
    const child = trigger?.kind === REPORT_TRIGGER && state.kind === "read" && this.#rows.get(requestIdOf(id));
    const { inbox, participants } = this.#thread;
    if (!child || child.origin.authorId === "" || this.all.some(isUnfinished)) return;
    if (!inbox.unread().some((each) => each.id !== id && each.trigger?.kind === REPORT_TRIGGER))
      participants.beginTask(child.origin.authorId, child.askedAt);
  }

  onStop(): void {
    const unfinished = this.all.filter(isUnfinished);
    if (unfinished.length > 0 && !this.#thread.channel.isBlocked) this.#posts.offerStop(unfinished);
  }

  /** Shows the children, and starts the calls that are due. Returns the next wake-up time. */
  advance(): number {
    for (const child of this.all) this.#charge(child);
    const { all } = this;
    if (all.length > 0 && !this.#thread.channel.isGone) this.#posts.show(all);
    const due = all.filter(({ phase, stop }) => phase === "opening" || stop?.isSent === false);
    // A child has one call at a time, so its stop cannot overtake its start.
    return this.#calls.runEach(new Map(due.map((child) => [child.id, child])), (call, child) => {
      const { id, phase, stop } = child;
      const request = phase === "opening" ? this.#toNewChild(child) : null;
      return call.run(
        (done) =>
          this.#thread.callHub(
            ChildRelay,
            (relay) => (request ? relay.start(request) : relay.stop(id, stop?.id ?? "")),
            done,
          ),
        () => {
          const now = this.#rows.get(id);
          if (now && request) this.#put({ ...now, phase: "open" });
          else if (now?.stop && now.stop.id === stop?.id) this.#put({ ...now, stop: { ...stop, isSent: true } });
        },
      );
    });
  }

  /** A schedule or a hook is charged by the Hub instead. */
  #charge(child: Child): void {
    const { id, origin, status, charged } = child;
    if (!origin.budget || origin.trigger) return;
    const reports = [...ENDINGS, "declined"].map((topic) => this.#thread.tracked.get(messageIdFor(id, topic)));
    const spent = reports.reduce((sum, report) => sum + (report?.outcome.spent ?? 0), status?.spent ?? 0);
    if (spent <= charged) return;
    for (const charge of budgetCharges.valuesIn(this.#thread.features))
      charge(this.#thread, origin.budget.messageId, spent - charged);
    this.#put({ ...child, charged: spent });
  }

  /** The worker refuses the first two itself, and tells pi at once. */
  #findRefusal(): string | null {
    const thread = this.#thread;
    if (thread.use(OwnWork).isChild) return REFUSALS.child;
    if (!thread.assignment.value.placement?.parentId) return REFUSALS.dm;
    return this.all.filter(isUnfinished).length >= CHILDREN_LIMIT ? REFUSALS.limit : null;
  }

  #currentOrigin(): Origin {
    const { tracked, participants } = this.#thread;
    const { running } = tracked;
    const reported = running?.trigger.kind === REPORT_TRIGGER && this.#rows.get(requestIdOf(running.id));
    if (reported) return reported.origin;
    const { task, lastAuthorId } = participants.value;
    const trigger = limitingTriggerOf(running?.trigger);
    const dollars = running?.budget;
    return {
      authorId: task?.authorId ?? running?.authorId ?? lastAuthorId ?? "",
      // Only work that tiller has started by itself has a budget.
      isUnattended: trigger !== undefined || dollars !== undefined,
      trigger,
      budget:
        running && dollars !== undefined
          ? { messageId: running.id, dollars, spentBefore: running.spentBefore }
          : undefined,
    };
  }

  /** What a child's first message and its report have from the run that asked for it. */
  #inheritedFrom({ origin }: Child, kind: string): Pick<MessageContent, "author" | "budget" | "trigger"> {
    const spent = this.#thread.session.value.sessionInfo?.spent ?? 0;
    return {
      author: { id: origin.authorId, name: "pi" },
      budget: budgetLeft(origin, spent, this.all),
      trigger: { kind, ...(origin.trigger && { continues: origin.trigger }) },
    };
  }

  #toNewChild(child: Child): NewChild {
    const { channel, assignment } = this.#thread;
    const { id, prompt, origin } = child;
    const parentId = channel.value.threadId;
    const channelId = assignment.value.placement?.parentId ?? "";
    const machineId = assignment.value.assignment?.machineId ?? "";
    const firstMessage: MessageContent = {
      ...this.#inheritedFrom(child, CHILD_TRIGGER),
      id: messageIdFor(id, "start", parentId),
      kind: "prompt",
      text: prompt,
      placement: { parentId: channelId, target: { machineId, project: null }, origin: { kind: "fork", id } },
    };
    return { id, parentId, opening: { firstMessage, channelId, reply: null }, triggerId: origin.trigger?.id };
  }

  #report(child: Child, ending: Ending): void {
    const content = describeEnding(child, ending, this.all.filter(isUnfinished).length);
    this.#tellPi(child, ending.kind, content, child.stop !== null && ending.kind === "stopped");
  }

  /** With `isStopped`, a person has just stopped all work, so the message is handed back instead of starting pi again. */
  #tellPi(child: Child, topic: string, content: Pick<MessageContent, "text" | "quote">, isStopped?: boolean): void {
    const thread = this.#thread;
    const id = messageIdFor(child.id, topic);
    receiveMessage(thread, {
      ...content,
      ...this.#inheritedFrom(child, REPORT_TRIGGER),
      id,
      kind: "queued",
      receipt: { kind: "post", reply: null },
    });
    const stored = thread.inbox.get(id);
    if (isStopped && stored?.state.kind === "waiting") settle(thread, stored, { kind: "returned", why: "stop" });
  }

  #put(child: Child): void {
    this.#rows.put(child.id, child);
  }
}
