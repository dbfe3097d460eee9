/** Receipts in the outbox: a post for a command's message, and reactions on a plain one. */
import type { FinalState } from "../../protocol/message-state.ts";
import type { Reply } from "../outbox/post.ts";
import type { Body } from "../render/body.ts";
import { REACTION, renderSettled } from "../render/receipt.ts";
import { stalls } from "../render/notices.ts";
import { withWarning } from "../render/status.ts";
import type { Message, ThreadState } from "./state.ts";

/** Most messages are read sooner than this, and then need one reaction instead of three calls. */
const HOURGLASS_AFTER_MS = 700;
const OFF: Body = { content: "", tone: "quiet" };

export function receiptKey(id: string): string {
  return `receipt:${id}`;
}

function reactionKey(id: string, emoji: string): string {
  return `reaction:${id}:${emoji}`;
}

export function postReceipt(thread: ThreadState, { id }: Message, body: Body, reply: Reply | null): void {
  thread.outbox.add({
    key: receiptKey(id),
    to: { kind: "channel", id: thread.head.value.threadId },
    reply,
    body,
    life: "live",
  });
}

export function showWaiting(thread: ThreadState, message: Message): void {
  react(thread, message, REACTION.waiting, "live", HOURGLASS_AFTER_MS);
}

export function showSettled(thread: ThreadState, message: Message, state: FinalState, isHandedBack: boolean): void {
  const key = receiptKey(message.id);
  const body = withWarning(renderSettled(message, state), thread.outbox.stall === "token" ? stalls.token : null);
  if (message.plainIn !== undefined) {
    if (state.kind !== "withdrawn") react(thread, message, REACTION[state.kind], "closed", 0);
    unreact(thread, message, state.kind === "withdrawn" && state.why === "deleted");
    // A reaction has room for neither a cause nor buttons.
    if (isHandedBack && !thread.outbox.get(key)) return postReceipt(thread, message, body, null);
  }
  thread.outbox.revise(key, body, isHandedBack ? "live" : "closed");
}

function react(
  thread: ThreadState,
  { id, plainIn }: Message,
  emoji: string,
  life: "live" | "closed",
  delayMs: number,
): void {
  if (plainIn === undefined) return;
  const to = { kind: "reaction", channelId: plainIn, messageId: id, emoji } as const;
  thread.outbox.add({ key: reactionKey(id, emoji), to, body: { content: emoji, tone: "quiet" }, life, delayMs });
}

function unreact(thread: ThreadState, { id }: Message, isGone: boolean): void {
  const key = reactionKey(id, REACTION.waiting);
  const post = thread.outbox.get(key);
  const wasNeverSent = post?.failures === 0 && post.notBefore > thread.now;
  if (isGone || wasNeverSent) thread.outbox.drop(key);
  else thread.outbox.revise(key, OFF, "closed");
}
