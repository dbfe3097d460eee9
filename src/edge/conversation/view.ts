/**
 * What a Thread shows to people, independent of Discord. `discord/views` implements these interfaces by rendering posts
 * into the outbox, in the same transaction as the decision that called them.
 */
import type { Decision, Question } from "../../protocol/dialogs.ts";
import type { Activity, FailureReason, RecordedEvent, SessionInfo, Usage } from "../../protocol/events.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import type { OutdatedSide } from "../../protocol/version.ts";
import type { CommandReply, InboxMessage, MessageChange, MessageContent } from "./message.ts";
import type { RetryResult } from "./retries.ts";
import type { PostFailure } from "./state/channel.ts";
import type { Dialog, DialogEnding } from "./state/dialogs.ts";
import type { KnownSessionInfo, Run } from "./state/session.ts";

/** What an unread message is waiting for. */
export type WaitReason =
  | "thread-creation"
  | "machine"
  /** The worker's socket is open, but has been silent since it was sent a message. */
  | "silent-machine"
  /** The edge refuses the machine's worker, because their protocol versions differ. */
  | `outdated-${OutdatedSide}`
  | "stop"
  | "compaction"
  | "terminal"
  /** The machine runs as many sessions as it may. */
  | "capacity"
  | "disk"
  | "login"
  | "usage-limit"
  /** The chat does not answer what has to be looked up before the message is submitted. */
  | "lookup"
  | "dialog"
  /** A feature is preparing the message, or one before it. `awaited` completes "Waiting for ". */
  | { readonly awaited: string }
  /** The message is on its way to pi as the answer to a question. */
  | "answer"
  | "earlier-job"
  /** The message is a job, and the worker is carrying it out. */
  | "own-job"
  /** The message is a side task, which waits for nothing. */
  | "side-task"
  | "end-of-run"
  | "end-of-step"
  | "start-of-run";

/**
 * A reaction cannot say what is awaited, so all waiting plain messages share one notice that does. `held` is for every
 * reason other than an absent machine.
 */
export type WaitNotice = "offline" | "held";

/** Identifies what a button suggested, so that it cannot answer another question, or with a text that was edited since. */
export interface AnswerTarget {
  readonly messageId: string;
  readonly dialogId: string;
  readonly editedAt: number;
}

/** A suggestion to use an unread message as this answer to an open question. */
export interface SuggestedAnswer extends AnswerTarget {
  readonly question: Question;
  readonly decision: Decision;
}

export interface ReceiptsView {
  /** Shows the first receipt of a message that has just been stored. */
  showStored(message: InboxMessage, reason: WaitReason, machine: string | null, reply: CommandReply | null): void;
  showWaiting(
    message: InboxMessage,
    reason: WaitReason,
    machine: string | null,
    suggestion: SuggestedAnswer | null,
  ): void;
  /** Gives a plain message the post that `showFinal` would otherwise add, so that it comes before those of later ones. */
  reservePost(message: InboxMessage, machine: string | null): void;
  /** Shows what a side task has printed so far. It is not stored, and may be skipped. */
  preview(message: InboxMessage, output: string): void;
  /** The receipt of a message that `canResend` gets buttons for that. Those of many plain messages share one post. */
  showFinal(message: InboxMessage, state: FinalState, canResend: boolean, isOneOfMany: boolean): void;
  /** A plain message that was returned, or had failed, is waiting again. */
  showRequeued(message: InboxMessage, was: FinalState): void;
  /** The author has edited a message that can be sent again. */
  showEdited(message: InboxMessage, state: FinalState): void;
  /** The message can no longer be sent again, so its receipt will not change any more. */
  close(messageId: string): void;
  hasWaitNotice(notice: WaitNotice): boolean;
  /** Posts the notice, or updates it. */
  showWaitNotice(notice: WaitNotice, reason: WaitReason, machine: string | null): void;
  closeWaitNotice(notice: WaitNotice, machine: string | null): void;
}

export interface RunStatus {
  readonly phase: "working" | "asking" | "compacting" | "stopping" | "unreachable";
  readonly machine: string | null;
  /** A plain message that waits for the current step. Its receipt has no room for the "Interrupt and send" button. */
  readonly waitingMessageId: string | null;
}

/**
 * `interrupted` means that pi's process died, or its machine was revoked, during the run. `forgotten` means that the
 * edge's storage was restored from a backup that was made during the run.
 */
export type RunEnding = "done" | "stopped" | "interrupted" | "forgotten" | FailureReason;

export interface RunEnd {
  readonly ending: RunEnding;
  readonly elapsedMs: number;
  readonly activity: Activity;
  readonly usage: Usage | null;
  /** The number of the session that the run belongs to. */
  readonly session: number;
}

/** The one message that shows a run's progress. */
export interface ProgressView {
  start(run: Run, status: RunStatus): void;
  update(run: Run, status: RunStatus, activity: Activity): void;
  /** Like `update`, but it is not stored and may be skipped. */
  preview(run: Run, status: RunStatus, activity: Activity): void;
  end(run: Run, end: RunEnd): void;
  /** The run's only message was deleted or edited before pi had read it. */
  withdraw(run: Run): void;
}

export interface DialogsView {
  open(dialog: Dialog): void;
  update(dialog: Dialog): void;
  close(dialog: Dialog, ending: DialogEnding): void;
}

/** Something that the bot says in the thread in its own voice. */
export type Notice =
  | { readonly kind: "task-done" | "nothing-to-report" }
  | { readonly kind: "warning"; readonly cause: string }
  | { readonly kind: "run-failed"; readonly cause: string; readonly reason: FailureReason }
  | { readonly kind: "paused"; readonly cause: string; readonly until: number }
  /** Nobody pressed Stop: an extension or the spend cap has ended the run. */
  | { readonly kind: "run-stopped" }
  | { readonly kind: "rewound"; readonly from: number; readonly until: number }
  /** pi's process died during a run, and pi is asked to go on, or not because that was over a day ago. */
  | { readonly kind: "run-resumed" | "run-too-old-to-resume" }
  | { readonly kind: "too-many-crashes"; readonly count: number; readonly waiting: number }
  | { readonly kind: "stale-messages"; readonly count: number }
  | { readonly kind: "changed-after-read"; readonly change: MessageChange["kind"]; readonly messageId: string }
  | { readonly kind: "edit-ignored" | "content-hidden"; readonly messageId: string }
  | { readonly kind: "empty-message"; readonly messageId: string | undefined }
  | { readonly kind: "extension-notice"; readonly text: string }
  | { readonly kind: "handoff"; readonly active: boolean }
  | { readonly kind: "folder-shared"; readonly otherThreadId: string }
  | { readonly kind: "workspace"; readonly sessionInfo: SessionInfo; readonly machine: string | null }
  | { readonly kind: "machine-revoked"; readonly machine: string | null };

export interface AnswerOptions {
  /** It sends no push notification, unless it mentions someone. */
  readonly isQuiet: boolean;
  /** Set if the answer is the ending of that run: the post to which features can add lines and buttons. */
  readonly ending: { readonly runId: number; readonly mentionId: string | null } | null;
}

export interface OutputView {
  /** `mentionId` is a person who gets a push notification for it. */
  postNotice(notice: Notice, mentionId?: string | null): void;
  /** Does nothing if the same notice is still waiting to be posted. */
  postNoticeOnce(notice: Notice, mentionId: string): void;
  /** Posts a notice with the buttons that go on from it, which `closeOffer` removes. */
  postOffer(id: string, notice: Notice, mentionId: string | null): void;
  closeOffer(id: string): void;
  postAnswer(session: number, answer: Extract<RecordedEvent, { kind: "answer" }>, options: AnswerOptions): void;
  /** Nothing more is added to the latest ending, unless it is that of this run. */
  closeEnding(exceptRunId: number | null): void;
  /** The file is posted when its last piece has come. */
  addFilePiece(session: number, file: Extract<RecordedEvent, { kind: "file" }>): void;
  /** A job's file arrives in pieces ahead of its result, and is posted with that result. */
  addJobFilePiece(messageId: string, piece: number, base64: string): void;
  discardJobFile(): void;
}

/** The chat thread as a whole. */
export interface ChannelView {
  titleFor(firstMessage: MessageContent): string;
  /** A message's place among the chat's own: its id if it came from the chat, and otherwise an id for this moment. */
  chatIdOf(messageId: string): string;
  /** Ends in `onCreated` or `onPostFailure`. */
  create(parentId: string, firstMessage: MessageContent): void;
  /** People are notified of a thread only once they are its members, and a command does not make its author one. */
  addMember(userId: string): void;
  /** It may take effect minutes later, or never if a newer name comes first. */
  rename(name: string): void;
  /** These two show a link to the new thread in the place where it was asked for. */
  announceOpened(reply: CommandReply): void;
  announceFork(forkedFromId: string): void;
  /** These two tell a person privately that the bot cannot reach the thread, and give back the unread `texts`. */
  reportNotOpened(
    userId: string | null,
    reply: CommandReply | null,
    parentId: string,
    failure: PostFailure,
    texts: string[],
  ): void;
  reportBlocked(userId: string, failure: PostFailure, texts: string[]): void;
  /** The thread is gone. Results that were not posted go to this person privately, and all other posts are dropped. */
  redirectResults(userId: string | null): void;
  /** Someone has used the thread, perhaps after fixing what kept posts from going out. */
  retryPosts(): void;
  /** Every post that can be made has been made. */
  readonly isFlushed: boolean;
  readonly hasCallInFlight: boolean;
  /** The call that carried the response to this command has ended. */
  onCallback(token: string, wasAccepted: boolean): void;
}

export interface ThreadView {
  readonly receipts: ReceiptsView;
  readonly progress: ProgressView;
  readonly dialogs: DialogsView;
  readonly output: OutputView;
  readonly channel: ChannelView;
}

/** What a view may ask of its Thread, and report to it. Every call is made inside a step. */
export interface ViewOwner {
  threadId(): string;
  /** While this is true, posts for the thread are kept and not tried. */
  isBlocked(): boolean;
  onCreated(): void;
  onPostFailure(failure: PostFailure): void;
}

/** What `/status` shows. */
export interface ThreadStatus {
  readonly machine: string | null;
  readonly isConnected: boolean;
  readonly sessionInfo: KnownSessionInfo | null;
  readonly isInTerminal: boolean;
  readonly run: Run | null;
  readonly phase: RunStatus["phase"];
  /** A command that is not a run is under way. */
  readonly isBusy: boolean;
  readonly pausedUntil: number | null;
  /** The cause, if the last run failed. */
  readonly failure: string | null;
  readonly unread: readonly { readonly text: string; readonly reason: WaitReason }[];
}

export interface GroupAction {
  readonly kind: "run-all" | "discard-all";
  readonly first: number;
  readonly last: number;
}

/**
 * The immediate result of a message or of a user action. The view renders it as the response to the person's command.
 */
export type ActionResult =
  /** There is nothing to say, or the effect shows in a message that is in the thread already. */
  | { readonly kind: "none" }
  | { readonly kind: "stored"; readonly messageId: string }
  | { readonly kind: "status"; readonly status: ThreadStatus }
  | { readonly kind: "cleared" }
  /** A feature has dealt with the message at once, so it was not stored. `text` says what was done. */
  | { readonly kind: "not-needed"; readonly text: string }
  | { readonly kind: "stop-requested"; readonly machine: string | null; readonly isConnected: boolean }
  /** Nothing was running. `returned` counts the waiting messages that were returned to their authors. */
  | { readonly kind: "stopped"; readonly returned: number; readonly wasPaused: boolean }
  /** `left` counts the messages for which the inbox had no room. */
  | { readonly kind: "group-handled"; readonly action: GroupAction; readonly count: number; readonly left: number }
  | RetryResult
  | { readonly kind: "edit-form"; readonly message: InboxMessage }
  | { readonly kind: "dialog-form"; readonly dialog: Dialog }
  // The rest are refusals. Their `text` is what the person wrote, which is given back so that it is not lost.
  | { readonly kind: "not-admitted"; readonly machine: string | null; readonly text: string | undefined }
  | { readonly kind: "dialog-closed"; readonly text: string }
  | { readonly kind: "dialog-answered"; readonly by: string; readonly text: string }
  /** The message was edited after it was suggested as an answer. */
  | { readonly kind: "answer-changed" }
  | { readonly kind: "side-task-over" }
  /** The offer to go on after a run was taken already, or something else has happened in the thread since. */
  | { readonly kind: "moved-on" }
  | {
      readonly kind: "already-sent" | "run-over" | "not-waiting" | "not-resendable" | "invalid-decision" | "owner-only";
    };

export const NO_RESULT: ActionResult = { kind: "none" };
