/** A new driver has replayed pi's session file. Whatever the old one had in hand is settled from that. */
import { NO_ACTIVITY } from "../../protocol/frames.ts";
import { causes, notices } from "../render/notices.ts";
import { inState, settle, store, unread } from "./inbox.ts";
import { STALE_AFTER_MS } from "./next-step.ts";
import { WAKE_TEXT } from "./prompt.ts";
import { endRun, say } from "./run.ts";
import type { ThreadState } from "./state.ts";
import { takeBackSubmitted } from "./stop.ts";

export const CRASH_LIMIT = 3;

/** `finished` says that the file ends in a whole answer. */
export function onRecovered(thread: ThreadState, finished: boolean): void {
  const { run, stop, link, crashes } = thread.head.value;
  const submitted = inState(thread, "submitted");
  const isDone = run !== null && run.hasRead && finished;
  const isCutOff = run !== null && run.hasRead && !finished;
  const times = (isDone ? 0 : crashes) + (isCutOff || submitted.length > 0 ? 1 : 0);
  const givesUp = times >= CRASH_LIMIT && !stop;

  endRun(thread, isDone ? "done" : stop ? "stopped" : "interrupted", NO_ACTIVITY);
  thread.head.update({ compacting: false, crashes: givesUp ? 0 : times });
  if (givesUp) {
    for (const message of submitted) settle(thread, message, { kind: "failed", cause: causes.workerDied(times) });
    if (isCutOff || submitted.some(({ kind }) => kind === "wake")) say(thread, notices.gaveUp(times));
    return;
  }
  takeBackSubmitted(thread, true);
  if (!isCutOff || stop || unread(thread).some(({ kind }) => kind === "wake")) return;
  if (thread.now - link.since > STALE_AFTER_MS) return say(thread, notices.notWoken);
  store(thread, { id: `wake-${run.id}`, kind: "wake", author: { id: "", name: "" }, text: WAKE_TEXT });
  say(thread, notices.woken);
}
