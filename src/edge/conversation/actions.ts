/** User actions: everything that a person can do in a thread, apart from sending a message. They take effect at once. */
import { isUnread } from "../../protocol/message-state.ts";
import { resumePosting } from "./channel.ts";
import { type DialogAction, performDialogAction } from "./dialogs.ts";
import { acceptOffer, type OfferAction } from "./endings.ts";
import { hasBegun, settle, UNREAD_LIMIT } from "./inbox.ts";
import { type CommandReply, type InboxMessage, isPlain, type Person, withoutRecording } from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import { receiveMessage } from "./receive.ts";
import { acceptSuggestedAnswer } from "./reply-answers.ts";
import { phaseOf } from "./runs.ts";
import { markSideTasksStopping, requestStop, stopSideTask } from "./stop.ts";
import { isWorkerBusy, type ThreadContext } from "./thread.ts";
import { needsGuard } from "./tracking.ts";
import { type ActionResult, type AnswerTarget, type GroupAction, NO_RESULT, type ThreadStatus } from "./view.ts";

export interface Caller {
  /** The id of the interaction, and the idempotency key of this action. */
  readonly id: string;
  readonly person: Person;
  readonly isOwner: boolean;
}

export type UserAction =
  | DialogAction
  | OfferAction
  | GroupAction
  /** A Stop button names its run, so that a late press cannot stop the next one. `/stop` names none. */
  | { readonly kind: "stop"; readonly runId: string | null }
  | { readonly kind: "clear" }
  /** `branch` is what the machine has just said, if it has. */
  | { readonly kind: "status"; readonly branch?: string | null | undefined }
  | { readonly kind: "interrupt" | "open-edit-form" | "discard" | "stop-task"; readonly messageId: string }
  | ({ readonly kind: "use-as-answer" } & AnswerTarget)
  /** Sends a returned or failed message again as a new one, with new text if that is given. */
  | { readonly kind: "resend"; readonly messageId: string; readonly text: string | null; readonly reply: CommandReply };

/** Call this before any action. Returns a refusal if the caller may not act in this thread. */
export function admitCaller(thread: ThreadContext, { person }: Caller): ActionResult | null {
  const { assignment } = thread;
  resumePosting(thread);
  return assignment.admits(person.id)
    ? null
    : { kind: "not-admitted", machine: assignment.machineName, text: undefined };
}

export function performAction(thread: ThreadContext, caller: Caller, action: UserAction): ActionResult {
  switch (action.kind) {
    case "decide":
    case "open-dialog-form":
    case "turn-page":
      return performDialogAction(thread, caller, action);
    case "use-as-answer":
      return acceptSuggestedAnswer(thread, caller, action);
    case "go-on":
    case "drop":
      return acceptOffer(thread, caller, action);
    case "run-all":
    case "discard-all":
      return performGroupAction(thread, action);
    case "stop":
      return stop(thread, caller, action.runId);
    case "clear":
      thread.plainMessages.recordStop(caller.id, "clear");
      requestStop(thread, "clear");
      return { kind: "cleared" };
    case "status":
      return { kind: "status", status: statusOf(thread, action.branch) };
    case "stop-task":
      return stopSideTask(thread, action.messageId);
    case "interrupt":
      return interrupt(thread, action.messageId);
    case "open-edit-form":
      return withResendable(thread, action.messageId, (message) => ({ kind: "edit-form", message }));
    case "discard":
      return withResendable(thread, action.messageId, (message) => {
        settle(thread, message, { kind: "withdrawn", why: "discarded" });
        return NO_RESULT;
      });
    case "resend":
      return withResendable(thread, action.messageId, (message) => resend(thread, caller, message, action));
  }
}

function stop(thread: ThreadContext, caller: Caller, runId: string | null): ActionResult {
  if (runId !== null && runId !== String(thread.runs.current?.id)) return { kind: "run-over" };
  const wasPaused = thread.runs.value.pausedUntil !== null;
  if (runId === null) markSideTasksStopping(thread);
  thread.plainMessages.recordStop(caller.id, "stop");
  const returned = requestStop(thread, "stop");
  if (runId !== null) return NO_RESULT;
  if (!isWorkerBusy(thread)) return { kind: "stopped", returned, wasPaused };
  return { kind: "stop-requested", machine: thread.assignment.machineName, isConnected: thread.connection.isConnected };
}

function interrupt(thread: ThreadContext, messageId: string): ActionResult {
  const message = thread.inbox.get(messageId);
  if (!message || !isUnread(message.state)) return { kind: "not-waiting" };
  if (waitReasonOf(thread, thread.inbox.unread(), message) === "end-of-step") requestStop(thread, "interrupt");
  return NO_RESULT;
}

/** The new message asks for no project or worktree, because asking for another one may be why the old one failed. */
function resend(
  thread: ThreadContext,
  { id, person, isOwner }: Caller,
  old: InboxMessage,
  { text, reply }: Extract<UserAction, { kind: "resend" }>,
): ActionResult {
  if (!isOwner && thread.hooks.jobs.get(old.job?.kind ?? "")?.isOwnerOnly) return { kind: "owner-only" };
  const { kind, quote, attached, job, isInvocation, model, options, voice } =
    text === null ? old : withoutRecording(old);
  // The thread can no longer start from it, but the text may make no sense without it.
  const subject = old.from !== undefined && hasBegun(thread) ? `\n\n(This is about ${old.from}.)` : "";
  const result = receiveMessage(thread, {
    id,
    kind,
    author: person,
    text: (text ?? old.text) + subject,
    quote,
    attached,
    job,
    isFromButton: old.isFromButton,
    isInvocation,
    model,
    options,
    voice,
    ...(needsGuard(thread, old) && { needsGuard: true }),
    base: hasBegun(thread) ? undefined : old.base,
    from: hasBegun(thread) ? undefined : old.from,
    placement: old.placement && { parentId: old.placement.parentId },
    receipt: { kind: "post", reply },
  });
  settle(thread, old, { kind: "withdrawn", why: "resent" });
  return result;
}

function withResendable(thread: ThreadContext, id: string, use: (message: InboxMessage) => ActionResult): ActionResult {
  const message = thread.inbox.get(id);
  return message && !isUnread(message.state) ? use(message) : { kind: "not-resendable" };
}

function statusOf(thread: ThreadContext, branch: string | null | undefined): ThreadStatus {
  const { sessionInfo, isInTerminal } = thread.session.value;
  const unread = thread.inbox.unread();
  return {
    machine: thread.assignment.machineName,
    isConnected: thread.connection.isConnected,
    sessionInfo: sessionInfo && branch !== undefined ? { ...sessionInfo, branch } : sessionInfo,
    isInTerminal,
    run: thread.runs.current,
    phase: phaseOf(thread),
    isBusy: isWorkerBusy(thread),
    pausedUntil: thread.runs.value.pausedUntil,
    failure: thread.runs.value.offer?.cause ?? null,
    unread: thread.inbox
      .pending()
      .filter(({ kind }) => kind !== "system")
      .map((message) => ({ text: message.text, reason: waitReasonOf(thread, unread, message) })),
  };
}

/** Run all and Discard all, for the plain messages that share one receipt. They are named by a range of `seq`. */
function performGroupAction(thread: ThreadContext, action: GroupAction): ActionResult {
  const { inbox, view, now } = thread;
  const group = inbox
    .all()
    .filter((each) => isPlain(each) && !isUnread(each.state) && each.seq >= action.first && each.seq <= action.last);
  if (group.length === 0) return { kind: "not-resendable" };
  const room = action.kind === "run-all" ? Math.max(0, UNREAD_LIMIT - inbox.unread().length) : Infinity;
  const chosen = group.sort((a, b) => a.seq - b.seq).slice(0, room);
  for (const message of chosen) {
    const { state } = message;
    if (action.kind === "discard-all") settle(thread, message, { kind: "withdrawn", why: "discarded" });
    else if (!isUnread(state))
      view.receipts.showRequeued(inbox.append({ ...message, storedAt: now, acceptedBy: undefined }), state);
  }
  return { kind: "group-handled", action, count: chosen.length, left: group.length - chosen.length };
}
