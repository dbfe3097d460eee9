/** A run, as pi's events tell it, its progress message, and the ping when the task is over. */
import { timeouts } from "../runtime/timeouts.ts";
import { NEVER } from "../engine.ts";
import { notices } from "../render/notices.ts";
import { type Ending, renderProgress, renderRunEnd, type RunPhase, type Situation } from "../render/progress.ts";
import { unread } from "./inbox.ts";
import { waitOf } from "./next-step.ts";
import { callAuthor, say } from "./say.ts";
import { machineOf, type Run, type ThreadState } from "./state.ts";
import { type Activity, NO_ACTIVITY, type Usage } from "../../protocol/events.ts";

function progressKey(run: Run): string {
  return `run:${run.id}`;
}

export function currentRun(thread: ThreadState): Run {
  const head = thread.head.value;
  if (head.run) return head.run;
  const situation = { phase: "working", machine: machineOf(head), behind: null } as const;
  const run = { id: head.runs + 1, startedAt: thread.now, hasRead: false, look: lookOf(situation) };
  thread.head.update({ runs: run.id, run });
  thread.activity = NO_ACTIVITY;
  const body = renderProgress(run, situation, NO_ACTIVITY);
  thread.outbox.add({ key: progressKey(run), to: { kind: "channel", id: head.threadId }, body, life: "live" });
  return run;
}

export function endRun(thread: ThreadState, ending: Ending, activity: Activity, usage: Usage | null): void {
  const { run } = thread.head.value;
  if (!run) return;
  thread.outbox.revise(progressKey(run), renderRunEnd(ending, thread.now - run.startedAt, activity, usage), "closed");
  thread.head.update({ run: null });
}

export function previewRun(thread: ThreadState, activity: Activity): void {
  const { run } = thread.head.value;
  if (!run) return;
  thread.activity = activity;
  thread.outbox.preview(progressKey(run), renderProgress(run, situationOf(thread), activity));
}

/** Gives the time at which the progress message will change without any event. */
export function refreshProgress(thread: ThreadState): number {
  const { run, link } = thread.head.value;
  if (!run) return NEVER;
  const situation = situationOf(thread);
  if (lookOf(situation) !== run.look) {
    thread.head.update({ run: { ...run, look: lookOf(situation) } });
    // What pi is still writing is never stored.
    thread.outbox.revise(progressKey(run), renderProgress(run, situation, { ...thread.activity, draft: "" }));
  }
  return link.phase === "away" && situation.phase !== "unreachable" ? link.since + timeouts.unreachableMs : NEVER;
}

/** pi has read this message. The time that it waited counts: its author has been waiting as long. */
export function beginTask(thread: ThreadState, id: string): void {
  const message = thread.inbox.get(id);
  if (thread.head.value.task || !message || message.kind === "wake") return;
  thread.head.update({ task: { authorId: message.author.id, since: message.storedAt } });
}

/** A run has ended by itself. The task is over unless more is waiting. */
export function finishTask(thread: ThreadState, failure: string | null): void {
  const { task } = thread.head.value;
  const isOver = task !== null && unread(thread).length === 0;
  const body = failure === null ? null : notices.runFailed(failure);
  if (isOver && thread.now - task.since >= thread.pingAfterMs)
    return callAuthor(thread, body ?? notices.done(thread.now - task.since));
  if (isOver) thread.head.update({ task: null });
  if (body) say(thread, body);
}

function situationOf(thread: ThreadState): Situation {
  const head = thread.head.value;
  const messages = unread(thread);
  const behind = messages.find(
    (message) => message.plainIn !== undefined && waitOf(thread, messages, message) === "step",
  );
  return { phase: phaseOf(thread), machine: machineOf(head), behind: behind?.id ?? null };
}

function lookOf({ phase, behind }: Situation): string {
  return `${phase} ${behind}`;
}

function phaseOf({ head, dialogs, now }: ThreadState): RunPhase {
  const { link, stop, compacting } = head.value;
  if (link.phase === "away" && now - link.since >= timeouts.unreachableMs) return "unreachable";
  if (stop && stop.kind !== "recall") return "stopping";
  if (dialogs.all().length > 0) return "asking";
  return compacting ? "compacting" : "working";
}
