/** The immediate result of a message or of a user action. The view renders it as the response to the person's command. */
import type { InboxMessage } from "./message.ts";
import type { RetryResult } from "./retries.ts";
import type { Dialog } from "./state/dialogs.ts";
import type { Run } from "./state/runs.ts";
import type { KnownSessionInfo } from "./state/session.ts";
import type { RunStatus, WaitReason } from "./view.ts";
import type { Proposal } from "./state/landing.ts";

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

export type ActionResult =
  /** There is nothing to say, or the effect shows in a message that is in the thread already. */
  | { readonly kind: "none" }
  | { readonly kind: "stored"; readonly messageId: string }
  | { readonly kind: "status"; readonly status: ThreadStatus }
  | { readonly kind: "cleared" }
  /** `/undo` came before pi had read the last message, so it only took that back. */
  | { readonly kind: "undo-unread" }
  | { readonly kind: "stop-requested"; readonly machine: string | null; readonly isConnected: boolean }
  /** Nothing was running. `returned` counts the waiting messages that were returned to their authors. */
  | { readonly kind: "stopped"; readonly returned: number; readonly wasPaused: boolean }
  /** `left` counts the messages for which the inbox had no room. */
  | { readonly kind: "group-handled"; readonly action: GroupAction; readonly count: number; readonly left: number }
  | RetryResult
  | { readonly kind: "edit-form" | "transcript-form"; readonly message: InboxMessage }
  | { readonly kind: "landing-form"; readonly form: keyof Proposal; readonly suggestion: string }
  | { readonly kind: "dialog-form"; readonly dialog: Dialog }
  // The rest are refusals. Their `text` is what the person wrote, which is given back so that it is not lost.
  | { readonly kind: "not-admitted"; readonly machine: string | null; readonly text: string | undefined }
  | { readonly kind: "transcript-read"; readonly text: string | undefined }
  | { readonly kind: "dialog-closed"; readonly text: string }
  | { readonly kind: "dialog-answered"; readonly by: string; readonly text: string }
  /** The message was edited after it was offered as an answer. */
  | { readonly kind: "answer-changed" }
  /** The offer to run a typed command was taken already, or is too old. */
  | { readonly kind: "offer-closed" }
  /** Fix it was pressed already, or is too old. */
  | { readonly kind: "fix-closed" }
  | { readonly kind: "task-over" }
  /** The offer to go on after a run was taken already, or something else has happened in the thread since. */
  | { readonly kind: "moved-on" }
  | {
      readonly kind: "already-sent" | "run-over" | "not-waiting" | "not-resendable" | "invalid-decision" | "owner-only";
    };

export const NO_RESULT: ActionResult = { kind: "none" };
