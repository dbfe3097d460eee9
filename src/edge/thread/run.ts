/** A run, as pi's events tell it, and its progress message. */
import { type Activity, NO_ACTIVITY } from "../../protocol/frames.ts";
import type { Upload } from "../discord/requests.ts";
import { NEVER } from "../engine.ts";
import type { Body } from "../render/body.ts";
import { type Ending, renderProgress, renderRunEnd, type RunPhase } from "../render/progress.ts";
import type { Head, Run, ThreadState } from "./state.ts";

/** A deploy drops the socket for a moment. That is not worth telling. */
const OUT_OF_TOUCH_AFTER_MS = 15_000;

function progressKey(run: Run): string {
  return `run:${run.id}`;
}

export function say(thread: ThreadState, body: Body, file?: Upload): void {
  thread.outbox.add({ to: { kind: "channel", id: thread.head.value.threadId }, body, file });
}

export function currentRun(thread: ThreadState): Run {
  const head = thread.head.value;
  if (head.run) return head.run;
  const run = { id: head.runs + 1, startedAt: thread.now, hasRead: false };
  thread.head.update({ runs: run.id, run });
  const body = renderProgress(run, "working", head.machine, NO_ACTIVITY);
  thread.outbox.add({ key: progressKey(run), to: { kind: "channel", id: head.threadId }, body, life: "live" });
  return run;
}

export function endRun(thread: ThreadState, ending: Ending, activity: Activity): void {
  const { run } = thread.head.value;
  if (!run) return;
  thread.outbox.revise(progressKey(run), renderRunEnd(ending, thread.now - run.startedAt, activity), "closed");
  thread.head.update({ run: null });
}

export function previewRun(thread: ThreadState, activity: Activity): void {
  const head = thread.head.value;
  if (!head.run) return;
  thread.outbox.preview(
    progressKey(head.run),
    renderProgress(head.run, phaseOf(head, thread.now), head.machine, activity),
  );
}

/** Gives the time at which the progress message will change without any event. */
export function refreshProgress(thread: ThreadState): number {
  const head = thread.head.value;
  if (!head.run) return NEVER;
  const phase = phaseOf(head, thread.now);
  thread.outbox.revise(progressKey(head.run), renderProgress(head.run, phase, head.machine, NO_ACTIVITY));
  return head.link.phase === "away" && phase !== "unreachable" ? head.link.since + OUT_OF_TOUCH_AFTER_MS : NEVER;
}

function phaseOf({ link, stop, compacting }: Head, now: number): RunPhase {
  if (link.phase === "away" && now - link.since >= OUT_OF_TOUCH_AFTER_MS) return "unreachable";
  if (stop) return "stopping";
  return compacting ? "compacting" : "working";
}
