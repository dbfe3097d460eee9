/**
 * Stop, "Interrupt and send" and `/clear`. They never wait in the inbox. Only the worker knows whether pi has read a
 * submitted message, so those messages are settled when the worker answers.
 */
import { isSideTask } from "../../protocol/contract.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { closeDialogs } from "./dialogs.ts";
import { applyPendingChange, SEPARATE_RECEIPTS, settle, storeSystemMessage } from "./inbox.ts";
import { isPlain } from "./message.ts";
import { GO_ON_TEXT } from "./prompt.ts";
import type { StopKind } from "./state/connection.ts";
import { closeOffer } from "./task.ts";
import { isWorkerBusy, type ThreadContext } from "./thread.ts";
import { type ActionResult, NO_RESULT } from "./view.ts";

const MODE = { recall: "recall", interrupt: "abort", stop: "abort", clear: "clear" } as const;

function returnsMessages(kind: StopKind | undefined): kind is "stop" | "clear" {
  return kind === "stop" || kind === "clear";
}

/** Call this before `requestStop` if the side tasks are to end too. */
export function markSideTasksStopping({ inbox }: ThreadContext): void {
  for (const sideTask of inbox.sideTasks())
    if (sideTask.state.kind === "submitted") inbox.delivery.markStopping(sideTask.id);
}

/** Returns the number of waiting messages that were returned to their authors at once. */
export function requestStop(thread: ThreadContext, kind: StopKind): number {
  const waiting = returnsMessages(kind) ? thread.inbox.inState("waiting") : [];
  if (kind === "clear") thread.participants.clearSpeakers();
  if (kind === "clear") markSideTasksStopping(thread);
  if (returnsMessages(kind)) {
    thread.hooks.onStop();
    thread.participants.endTask();
    thread.runs.unpause();
    thread.runs.markStopped();
    closeOffer(thread);
    returnWaiting(thread, kind);
  }
  const mayHaveOpenSession = thread.connection.value.stream !== null;
  if (isWorkerBusy(thread) || (kind === "clear" && mayHaveOpenSession)) {
    thread.requests.beginStop(kind, thread.now, thread.connection.isReady);
    // An answered dialog stays open until the worker says whether the answer reached pi before the stop did.
    if (kind !== "recall") closeDialogs(thread, "stopped", ({ answer }) => !answer);
    sendPendingStop(thread);
  } else if (kind === "clear") startNewSession(thread);
  return waiting.length;
}

/** A submitted message is returned only when the worker has answered, but its post must not follow a later message's. */
function returnWaiting(thread: ThreadContext, why: "stop" | "clear"): void {
  const { inbox, view, assignment } = thread;
  const hasSeparatePosts = inbox.unread().length <= SEPARATE_RECEIPTS;
  const lastPosted = inbox.inState("waiting").findLast(isPlain)?.seq ?? 0;
  for (const message of inbox.pending()) {
    if (message.state.kind === "waiting") settle(thread, message, { kind: "returned", why });
    else if (hasSeparatePosts && isPlain(message) && message.seq < lastPosted)
      view.receipts.reservePost(message, assignment.machineName);
  }
}

export function sendPendingStop(thread: ThreadContext): void {
  const stop = thread.requests.pendingStop;
  if (!stop || !thread.connection.isReady) return;
  const withdraw = thread.inbox
    .inState("submitted")
    .flatMap(({ id, change, hasNewQuote, isStopping }) => (change || hasNewQuote || isStopping ? id : []));
  thread.sendFrame({ type: "stop", requestNumber: stop.requestNumber, mode: MODE[stop.kind], withdraw });
}

export function onStopped(thread: ThreadContext, requestNumber: number, kept: readonly string[]): void {
  const stop = thread.requests.pendingStop;
  if (stop?.requestNumber !== requestNumber) return;
  takeBackSubmitted(thread, { kept });
  thread.requests.endStop();
  if (stop.kind !== "recall") thread.runs.setCrashes(0);
  if (stop.kind === "clear") startNewSession(thread);
}

export function startNewSession({ session, assignment, view, now }: ThreadContext): void {
  view.output.closeEnding(null);
  session.startNew(now);
  if (!assignment.value.revoked) return assignment.dropOrigin();
  assignment.makeReassignable();
  session.setInfo(null);
}

/** pi has none of the submitted messages except those in `kept`. They are returned, or wait to be submitted again. */
export function takeBackSubmitted(
  thread: ThreadContext,
  { kept = [], isAfterCrash = false }: { readonly kept?: readonly string[]; readonly isAfterCrash?: boolean },
): void {
  const why = thread.requests.pendingStop?.kind;
  for (const message of thread.inbox.inState("submitted")) {
    if (kept.includes(message.id)) continue;
    if (returnsMessages(why)) settle(thread, message, { kind: "returned", why });
    else if (message.isStopping) settle(thread, message, { kind: "handled", isStopped: true });
    else {
      thread.inbox.delivery.markWaiting(message, isAfterCrash);
      applyPendingChange(thread, message.id);
    }
  }
}

/**
 * If pi read the message just before "Interrupt and send" arrived, the interrupt ended the run that was answering it.
 * Nothing is left to submit then, so pi is asked to go on.
 */
export function resumeIfInterruptedTooLate(thread: ThreadContext): void {
  if (thread.requests.pendingStop?.kind === "interrupt" && thread.inbox.unread().length === 0)
    storeSystemMessage(thread, GO_ON_TEXT);
}

/** A side task's own Stop button, which leaves pi's run alone. */
export function stopSideTask(thread: ThreadContext, id: string): ActionResult {
  const message = thread.inbox.get(id);
  if (!message || !isSideTask(thread.hooks.jobs, message.job) || !isUnread(message.state))
    return { kind: "side-task-over" };
  if (message.state.kind === "waiting") settle(thread, message, { kind: "returned", why: "stop" });
  else {
    thread.inbox.delivery.markStopping(id);
    requestStop(thread, "recall");
  }
  return NO_RESULT;
}
