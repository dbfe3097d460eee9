/** User actions: everything that a person can do in a thread, apart from sending a message. They take effect at once. */
import type { JobName } from "../../protocol/jobs.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { type ActionResult, type GroupAction, NO_RESULT, type ThreadStatus } from "./action-result.ts";
import { resumePosting } from "./channel.ts";
import { acceptCommandOffer } from "./command-offers.ts";
import { type DialogAction, performDialogAction } from "./dialogs.ts";
import { acceptOffer, type OfferAction } from "./endings.ts";
import { performGroupAction } from "./groups.ts";
import { hasBegun, settle } from "./inbox.ts";
import type { InboxMessage, Person, CommandReply } from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import { receiveMessage } from "./receive.ts";
import { acceptAnswerOffer } from "./reply-answers.ts";
import { phaseOf } from "./runs.ts";
import { markSideTasksStopping, requestStop } from "./stop.ts";
import { isWorkerBusy, type ThreadContext } from "./thread.ts";
import type { AnswerTarget } from "./view.ts";
import { type FixAction, fixNews } from "./pull-requests.ts";
import { stopSideTask } from "./side-tasks.ts";
import type { Proposal } from "./state/landing.ts";
import { needsGuard } from "./tracking.ts";
import { editTranscript, withoutRecording } from "./voice.ts";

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
  | FixAction
  | { readonly kind: "clear" }
  /** `branch` is what the machine has just said, if it has. */
  | { readonly kind: "status"; readonly branch?: string | null | undefined }
  | { readonly kind: "open-landing-form"; readonly form: keyof Proposal }
  | { readonly kind: "interrupt" | "open-edit-form" | "discard" | "stop-task"; readonly messageId: string }
  | { readonly kind: "edit-transcript"; readonly messageId: string; readonly text: string | null }
  | ({ readonly kind: "use-as-answer" } & AnswerTarget)
  /** Runs a message that pi has read as text as the command that it names. */
  | { readonly kind: "invoke"; readonly messageId: string; readonly reply: CommandReply }
  /** Sends a returned or failed message again as a new one, with new text if that is given. */
  | { readonly kind: "resend"; readonly messageId: string; readonly text: string | null; readonly reply: CommandReply };

export function performAction(thread: ThreadContext, caller: Caller, action: UserAction): ActionResult {
  const { assignment } = thread;
  resumePosting(thread);
  if (!assignment.admits(caller.person.id))
    return { kind: "not-admitted", machine: assignment.machineName, text: undefined };
  switch (action.kind) {
    case "decide":
    case "open-dialog-form":
    case "turn-page":
      return performDialogAction(thread, caller, action);
    case "use-as-answer":
      return acceptAnswerOffer(thread, caller, action);
    case "invoke":
      return acceptCommandOffer(thread, caller, action);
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
    case "open-landing-form": {
      const suggestion = thread.landing.value.proposal?.[action.form] || assignment.value.placement?.title;
      return { kind: "landing-form", form: action.form, suggestion: suggestion ?? "" };
    }
    case "fix":
      return fixNews(thread, caller, action);
    case "edit-transcript":
      return editTranscript(thread, action.messageId, action.text);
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

/** Only the owner's buttons send these jobs, so nobody else may send one again from its receipt. */
const OWNER_ONLY_JOBS: ReadonlySet<string | undefined> = new Set<JobName>(["env-files", "registry-credential"]);

/** The new message asks for no project or worktree, because asking for another one may be why the old one failed. */
function resend(
  thread: ThreadContext,
  { id, person, isOwner }: Caller,
  old: InboxMessage,
  { text, reply }: Extract<UserAction, { kind: "resend" }>,
): ActionResult {
  if (!isOwner && OWNER_ONLY_JOBS.has(old.job?.kind)) return { kind: "owner-only" };
  const { kind, quote, attached, job, isInvocation, model, voice } = text === null ? old : withoutRecording(old);
  const result = receiveMessage(thread, {
    id,
    kind,
    author: person,
    text: text ?? old.text,
    quote,
    attached,
    job,
    isInvocation,
    model,
    voice,
    ...(needsGuard(thread, old) && { needsGuard: true }),
    base: hasBegun(thread) ? undefined : old.base,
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
