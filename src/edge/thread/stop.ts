import { inState, putUnsubmitted, settle, storeWake, unread } from "./inbox.ts";
import { GO_ON_TEXT } from "./prompt.ts";
import type { StopKind, ThreadState } from "./state.ts";
import { closeDialogs } from "./dialogs.ts";
import { START_POSITION } from "../../protocol/events.ts";

const STRENGTH: Readonly<Record<StopKind, number>> = { recall: 0, interrupt: 1, stop: 2, clear: 3 };

const MODE = { recall: "recall", interrupt: "abort", stop: "abort", clear: "clear" } as const;

function handsBack(kind: StopKind | undefined): kind is "stop" | "clear" {
  return kind === "stop" || kind === "clear";
}

export function isWorkerNeeded(thread: ThreadState): boolean {
  const { run, compacting, stop } = thread.head.value;
  return (
    run !== null ||
    compacting ||
    stop !== null ||
    thread.dialogs.all().length > 0 ||
    inState(thread, "submitted").length > 0
  );
}

/** Gives the number of messages that were handed back at once. */
export function orderStop(thread: ThreadState, asked: StopKind): number {
  const { stop, orders, stream } = thread.head.value;
  const waiting = handsBack(asked) ? inState(thread, "waiting") : [];
  if (handsBack(asked)) thread.head.update(asked === "clear" ? { task: null, speakers: null } : { task: null });
  if (handsBack(asked)) for (const message of waiting) settle(thread, message, { kind: "returned", why: asked });
  if (isWorkerNeeded(thread) || (asked === "clear" && stream !== null)) {
    const kind = stop && STRENGTH[stop.kind] > STRENGTH[asked] ? stop.kind : asked;
    thread.head.update({ orders: orders + 1, stop: { requestNumber: orders + 1, kind } });
    // Of one that has its answer, only the worker can say whether that came in time.
    if (asked !== "recall") closeDialogs(thread, "stopped", ({ answer }) => !answer);
    sendStop(thread);
  } else if (asked === "clear") startAfresh(thread);
  return waiting.length;
}

export function sendStop(thread: ThreadState): void {
  const { stop, link } = thread.head.value;
  if (stop && link.phase === "ready")
    thread.send({ type: "stop", requestNumber: stop.requestNumber, mode: MODE[stop.kind] });
}

export function onStopped(thread: ThreadState, requestNumber: number, kept: readonly string[]): void {
  const { stop } = thread.head.value;
  if (stop?.requestNumber !== requestNumber) return;
  takeBackSubmitted(thread, false, kept);
  thread.head.update(stop.kind === "recall" ? { stop: null } : { stop: null, crashes: 0 });
  if (stop.kind === "clear") startAfresh(thread);
}

export function startAfresh(thread: ThreadState): void {
  thread.head.update({ session: Math.max(thread.head.value.session + 1, thread.now), position: START_POSITION });
  const { revoked, sessionInfo, wish } = thread.head.value;
  if (revoked) thread.head.update({ revoked: "adrift", seat: null, sessionInfo: null, wish: null });
  else
    thread.head.update({
      sessionInfo: sessionInfo && { ...sessionInfo, context: null },
      wish: wish && { ...wish, origin: undefined },
    });
}

/** The worker has said that pi holds none of them but `kept`. */
export function takeBackSubmitted(thread: ThreadState, isRetry: boolean, kept: readonly string[] = []): void {
  const why = thread.head.value.stop?.kind;
  for (const message of inState(thread, "submitted")) {
    if (kept.includes(message.id)) continue;
    if (handsBack(why)) settle(thread, message, { kind: "returned", why });
    else putUnsubmitted(thread, { ...message, isRetry: isRetry || message.isRetry, state: { kind: "waiting" } });
  }
}

/** pi read the message just before Interrupt and send arrived, so the run that was ended was the one answering it. */
export function goOnIfInterruptedForNothing(thread: ThreadState): void {
  if (thread.head.value.stop?.kind === "interrupt" && unread(thread).length === 0) storeWake(thread, GO_ON_TEXT);
}
