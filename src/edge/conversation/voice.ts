/** A voice message stays at its place in the inbox while the worker transcribes it, and is then an ordinary message. */
import type { WorkerEvent } from "../../protocol/events.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { type ActionResult, NO_RESULT } from "./action-result.ts";
import { changeMessage } from "./edits.ts";
import { settle } from "./inbox.ts";
import type { InboxMessage } from "./message.ts";
import type { ThreadContext } from "./thread.ts";

/** Asks once on each socket. */
export function requestTranscript(thread: ThreadContext, message: InboxMessage): void {
  const { epoch } = thread.connection;
  const file = message.attached?.files[0];
  if (!file || message.transcribeEpoch === epoch) return;
  thread.inbox.replace({ ...message, transcribeEpoch: epoch });
  thread.sendFrame({ type: "transcribe", id: message.id, file });
}

export function onTranscript(
  thread: ThreadContext,
  { id, text, cause }: Extract<WorkerEvent, { kind: "transcript" }>,
): void {
  const known = thread.inbox.get(id);
  if (known?.voice !== "recorded") return;
  const message = { ...known, transcribeEpoch: undefined };
  if (cause === undefined) thread.inbox.replace({ ...withoutRecording(message), text, voice: "transcribed" });
  else if (isUnread(message.state)) settle(thread, message, { kind: "failed", cause });
  else thread.inbox.replace(message);
}

export function withoutRecording(message: InboxMessage): InboxMessage {
  const { attached, voice } = message;
  if (voice !== "recorded") return message;
  const files = attached?.files.slice(1) ?? [];
  return { ...message, voice: undefined, attached: attached && files.length > 0 ? { ...attached, files } : undefined };
}

/** A null opens the form with the transcript. */
export function editTranscript(thread: ThreadContext, id: string, text: string | null): ActionResult {
  const message = thread.inbox.get(id);
  if (message?.voice !== "transcribed") return { kind: "transcript-read", text: text ?? undefined };
  if (text === null) return { kind: "transcript-form", message };
  changeMessage(thread, message, { kind: "edit", text, files: message.attached?.files ?? [] });
  return NO_RESULT;
}
