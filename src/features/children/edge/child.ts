/**
 * A child's or a fork's own Thread: it has the worker summarize the work whenever that may have changed, and offers
 * Merge into parent. A child also tells its parent how it is doing.
 */
import * as v from "valibot";
import { storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import { causes, type InboxMessage } from "../../../edge/conversation/message.ts";
import { markSideTasksStopping, requestStop } from "../../../edge/conversation/stop.ts";
import { isPiIdle } from "../../../edge/conversation/thread.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { RetryingCall } from "../../../edge/runtime/calls.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import type { Cell } from "../../../edge/runtime/ledger.ts";
import { createJob, type ResultOf } from "../../../protocol/contract.ts";
import type { FinalState } from "../../../protocol/message-state.ts";
import {
  type ChildStatus,
  type Ending,
  endingSchema,
  jobs,
  requestIdOf,
  statusSchema,
  workSchema,
} from "../contract.ts";
import { CHILD_TRIGGER, endingOf, isNews } from "./family.ts";
import { ChildRelay } from "./hub.ts";
import { endingPartFor } from "./render.ts";

const SUMMARY = jobs["summarize-work"];

const schema = v.object({
  /** The id of the child's first message. It is null in any other thread. */
  messageId: v.nullish(v.string(), null),
  isFork: v.optional(v.boolean(), false),
  isSummaryDue: v.optional(v.boolean(), false),
  /** How many runs there had been when the last summary was started, and what that summary said. */
  summarizedRuns: v.optional(v.number(), 0),
  answer: v.optional(v.string(), ""),
  work: v.nullish(workSchema, null),
  /** How the task had ended after that many runs. */
  last: v.nullish(v.object({ runs: v.number(), ...v.omit(endingSchema, ["answer"]).entries }), null),
  /** The latest status, and whether the Hub has stored it. */
  status: v.nullish(statusSchema, null),
  isSent: v.optional(v.boolean(), true),
  lastStopId: v.nullish(v.string(), null),
});

export class OwnWork {
  readonly #thread: FeatureThread;
  /** It has a row of its own, because an answer is long and the Thread's record is written in most steps. */
  readonly #state: Cell<v.InferOutput<typeof schema>>;
  readonly #call: RetryingCall;

  constructor(thread: FeatureThread) {
    this.#thread = thread;
    this.#state = thread.engine.ledger.cell("child", schema);
    this.#call = new RetryingCall(thread.engine);
  }

  get isChild(): boolean {
    return this.#state.value.messageId !== null;
  }

  onStored({ id, trigger, placement }: InboxMessage): void {
    if (trigger?.kind === CHILD_TRIGGER) this.#state.update({ messageId: id });
    else if (placement?.origin?.kind === "fork") this.#state.update({ isFork: true });
  }

  /** A fork has no parent that waits for it, so only a turn that has changed files is worth a summary. */
  onFilesChanged(): void {
    if (this.#state.value.isFork && this.#thread.session.value.sessionInfo?.hasWorktree) this.#setSummaryDue(true);
  }

  onSettled({ job }: InboxMessage, state: FinalState): void {
    if (job?.kind === SUMMARY.name) {
      // Stop takes back this job with all others, and the parent still has to hear what was done until then.
      if (state.kind === "returned" || (state.kind === "handled" && state.isStopped)) this.#setSummaryDue(true);
      return;
    }
    if (!this.isChild || !job || state.kind !== "handled") return;
    // A summary would create the worktree again.
    if (this.#thread.hooks.jobs.get(job.kind)?.removesFolder) this.#state.update({ work: null, isSummaryDue: false });
    else this.#setSummaryDue(true);
  }

  onIdle(): void {
    const thread = this.#thread;
    if (!this.#needsSummary() || this.#hasOwnJob()) return;
    this.#state.update({ isSummaryDue: false, summarizedRuns: thread.runs.value.runCount });
    storeSystemMessage(thread, "Summary", createJob(SUMMARY, {}));
  }

  onSummary({ answer, work }: ResultOf<typeof SUMMARY>): void {
    // The files may be half-changed by a run that has begun meanwhile, so the summary is made again after that.
    if (this.#thread.runs.current) return this.#setSummaryDue(true);
    const isNew = work?.shown !== this.#state.value.work?.shown;
    this.#state.update({ answer: this.isChild ? answer : "", work });
    if (isNew) this.#thread.ending.set("parent", work && endingPartFor(work));
  }

  /** Someone has pressed Stop them in the parent. */
  stop(stopId: string): void {
    const thread = this.#thread;
    if (!this.isChild || stopId === this.#state.value.lastStopId) return;
    this.#state.update({ lastStopId: stopId });
    if (this.#isAtRest()) return;
    markSideTasksStopping(thread);
    requestStop(thread, "stop");
  }

  /** Sends the child's status if that has changed. Returns the next wake-up time. */
  advance(): number {
    const { messageId } = this.#state.value;
    if (messageId === null) return NEVER;
    this.#refreshStatus(messageId);
    const { status, isSent } = this.#state.value;
    if (!status || isSent) return NEVER;
    return this.#call.run(
      (done) => this.#thread.callHub(ChildRelay, (relay) => relay.report(status), done),
      () => this.#state.update({ isSent: this.#state.value.status?.version === status.version }),
    );
  }

  #refreshStatus(messageId: string): void {
    const { channel, session, now } = this.#thread;
    const ended = channel.isGone ? ({ kind: "deleted", cause: "" } as const) : this.#findEnding(messageId);
    const { status: old, answer, work } = this.#state.value;
    const known = old?.ending ?? null;
    const status: ChildStatus = {
      id: requestIdOf(messageId),
      version: old?.version ?? 0,
      threadId: channel.value.threadId,
      state: ended?.kind ?? this.#describeActivity(),
      spent: session.value.sessionInfo?.spent ?? 0,
      work,
      ending: ended && isNews(known?.kind ?? null, ended) ? { kind: ended.kind, cause: ended.cause, answer } : known,
    };
    if (JSON.stringify(status) === JSON.stringify(old)) return;
    // The version comes from the clock, so that it still rises after the Thread was restored from a backup.
    this.#state.update({ status: { ...status, version: Math.max(status.version + 1, now) }, isSent: false });
  }

  /** Returns null while the child has work. Only a run changes the ending, so a Stop in an idle child leaves it. */
  #findEnding(messageId: string): Omit<Ending, "answer"> | null {
    const { runs, tracked, channel, assignment } = this.#thread;
    const { last } = this.#state.value;
    const { runCount, isLastDone, offer } = runs.value;
    if (last?.runs === runCount && !this.#thread.inbox.unread().some(({ job }) => !job) && !runs.current) return last;
    if (!this.#isAtRest() || this.#needsSummary()) return null;
    const obstacle = assignment.value.revoked
      ? "its machine was revoked."
      : channel.isBlocked
        ? causes.cannotPost
        : null;
    const firstOutcome = last ? null : (tracked.get(messageId)?.outcome ?? null);
    const ending = endingOf({ isDone: isLastDone, failure: obstacle ?? offer?.cause ?? null, firstOutcome });
    this.#state.update({ last: { ...ending, runs: runCount } });
    return ending;
  }

  #describeActivity(): ChildStatus["state"] {
    const { dialogs, runs, session, connection } = this.#thread;
    if (dialogs.latestUnanswered) return "asking";
    if (runs.value.pausedUntil !== null) return "paused";
    const hasBegun = runs.value.runCount > 0;
    return session.value.capacityWait || !connection.isConnected || !hasBegun ? "waiting" : "working";
  }

  /** The project's check is among the Thread's own jobs, and so is part of the child's task. */
  #hasOwnJob(): boolean {
    return this.#thread.inbox.sideTasks().some(({ kind }) => kind === "system");
  }

  #isAtRest(): boolean {
    return isPiIdle(this.#thread) && !this.#hasOwnJob();
  }

  #needsSummary(): boolean {
    const { runs, channel, assignment } = this.#thread;
    const { isSummaryDue, summarizedRuns } = this.#state.value;
    const isDue = isSummaryDue || (this.isChild && summarizedRuns !== runs.value.runCount);
    return isDue && !channel.isBlocked && !assignment.value.revoked;
  }

  #setSummaryDue(isSummaryDue: boolean): void {
    if (isSummaryDue !== this.#state.value.isSummaryDue) this.#state.update({ isSummaryDue });
  }
}
