import { causes, notices } from "../render/notices.ts";
import { inState, settle, storeWake, unread } from "./inbox.ts";
import { STALE_AFTER_MS } from "./next-step.ts";
import { WAKE_TEXT } from "./prompt.ts";
import { endRun, finishTask } from "./run.ts";
import { callAuthor, say } from "./say.ts";
import type { ThreadState } from "./state.ts";
import { takeBackSubmitted } from "./stop.ts";
import { closeDialogs } from "./dialogs.ts";
import { dropUpload } from "./jobs.ts";
import { NO_ACTIVITY } from "../../protocol/events.ts";

export const CRASH_LIMIT = 3;

/** `finished` says that the file ends in a whole answer. */
export function onRecovered(thread: ThreadState, finished: boolean): void {
  const { run, eventAt, crashes } = thread.head.value;
  const stop = thread.head.value.stop && thread.head.value.stop.kind !== "recall";
  const submitted = inState(thread, "submitted");
  const isDone = run !== null && run.hasRead && finished;
  const isCutOff = run !== null && run.hasRead && !finished;
  const times = (isDone ? 0 : crashes) + (isCutOff || submitted.length > 0 ? 1 : 0);
  const givesUp = times >= CRASH_LIMIT && !stop;

  endRun(thread, isDone ? "done" : stop ? "stopped" : "interrupted", NO_ACTIVITY, null);
  closeDialogs(thread, "lost", () => true);
  dropUpload(thread);
  thread.head.update({ compacting: false, isLent: false, crashes: givesUp ? 0 : times });
  if (givesUp) {
    // A message that was there for the last crash alone gets another try.
    for (const message of submitted) {
      if (message.isRetry || message.kind === "wake")
        settle(thread, message, { kind: "failed", cause: causes.workerDied });
    }
    callAuthor(thread, notices.gaveUp(times));
  }
  takeBackSubmitted(thread, true);
  if (isDone) finishTask(thread, null);
  if (!isCutOff || givesUp || stop || unread(thread).some(({ kind }) => kind === "wake")) return;
  if (thread.now - eventAt > STALE_AFTER_MS) return callAuthor(thread, notices.notWoken);
  storeWake(thread, WAKE_TEXT);
  say(thread, notices.woken);
}
