/** Nobody watches the run of a schedule or a hook, so its author is told, once, when it does not come to an end. */
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import type { Run } from "./state/runs.ts";
import type { Tracked } from "./state/tracked.ts";
import type { ThreadContext } from "./thread.ts";

/** The Hub has skipped a slot because the work of this message has not ended. */
export function onSlotSkipped(thread: ThreadContext, messageId: string): void {
  const [run, message] = [thread.runs.current, thread.tracked.get(messageId)];
  if (run && message && (message.phase === "running" || (message.phase === "unread" && run.isSetup)))
    report(thread, run, message, "overlap");
}

/** Watches a run that is the work of a schedule or a hook, or that holds one up. Returns the next wake-up time. */
export function watchForStall(thread: ThreadContext): number {
  const { runs, tracked, connection, dialogs, now } = thread;
  const run = runs.current;
  const message = run && !run.isStallReported && tracked.unattended;
  if (!run || !message) return NEVER;
  // A question has pinged someone already, and a machine that was asleep has had no time to go on.
  if (!connection.isReady || dialogs.hasOpen) {
    if (run.progress) runs.amend({ progress: undefined });
    return NEVER;
  }
  const steps = runs.activity.total;
  // Each write is billed, so not every step is recorded.
  const isDue = !run.progress || (steps > run.progress.steps && now - run.progress.at >= timeouts.stalledRunMs / 10);
  const progress = run.progress && !isDue ? run.progress : { steps, at: now };
  if (isDue) runs.amend({ progress });
  if (now < progress.at + timeouts.stalledRunMs) return progress.at + timeouts.stalledRunMs;
  report(thread, run, message, "stall");
  return NEVER;
}

function report(
  { runs, view, now }: ThreadContext,
  run: Run,
  { trigger, authorId }: Tracked,
  why: "overlap" | "stall",
): void {
  if (run.isStallReported || trigger.kind === "machine") return;
  runs.amend({ isStallReported: true });
  view.output.postNotice(
    { kind: "run-stalled", why, trigger, runId: run.id, elapsedMs: now - run.startedAt },
    authorId,
  );
}
