/** A message's way through the inbox. */
import { type FinalState, isUnread } from "../../protocol/message-state.ts";
import type { Reply } from "../outbox/post.ts";
import type { Body } from "../render/body.ts";
import { renderSettled, renderWaiting } from "../render/receipt.ts";
import { nextStep, waitOf } from "./next-step.ts";
import { promptText } from "./prompt.ts";
import type { Letter, Message, ThreadState } from "./state.ts";

export const UNREAD_LIMIT = 50;
/** Older returned and failed messages keep their receipts, and their buttons say that they are too old. */
export const HANDED_BACK_KEPT = 100;

export function receiptKey(id: string): string {
  return `receipt:${id}`;
}

/** In the order of reading: a wake, then as stored. */
export function unread(thread: ThreadState): Message[] {
  const place = ({ kind, seq }: Message): number => (kind === "wake" ? 0 : seq);
  return thread.inbox
    .all()
    .filter(({ state }) => isUnread(state))
    .sort((a, b) => place(a) - place(b));
}

export function inState(thread: ThreadState, kind: "waiting" | "submitted"): Message[] {
  return unread(thread).filter(({ state }) => state.kind === kind);
}

export function store(thread: ThreadState, letter: Letter): Message {
  const seq = thread.head.value.messages + 1;
  const message: Message = { ...letter, seq, storedAt: thread.now, again: false, state: { kind: "waiting" } };
  thread.head.update({ messages: seq });
  thread.inbox.put(message.id, message);
  return message;
}

/** Stores a person's message with its receipt, which is `reply` if there is one, and gives that receipt. */
export function accept(thread: ThreadState, letter: Letter, reply: Reply | null): Body {
  const message = store(thread, letter);
  thread.head.update({ lastAuthorId: letter.author.id });
  const head = thread.head.value;
  const body = renderWaiting(message, waitOf(head, unread(thread), message), head.machine);
  const to = { kind: "channel", id: head.threadId } as const;
  thread.outbox.add({ key: receiptKey(message.id), to, reply, body, life: "live" });
  return body;
}

export function settle(thread: ThreadState, message: Message, state: FinalState): void {
  const isHandedBack = message.kind !== "wake" && (state.kind === "returned" || state.kind === "failed");
  thread.outbox.revise(receiptKey(message.id), renderSettled(message, state), isHandedBack ? "live" : "closed");
  if (!isHandedBack) return thread.inbox.delete(message.id);
  thread.inbox.put(message.id, { ...message, state });
  const handedBack = thread.inbox.all().filter((row) => !isUnread(row.state));
  for (const old of handedBack.sort((a, b) => b.seq - a.seq).slice(HANDED_BACK_KEPT)) {
    thread.inbox.delete(old.id);
    thread.outbox.release(receiptKey(old.id));
  }
}

export function submitNext(thread: ThreadState): void {
  let step = nextStep(thread.head.value, unread(thread), thread.now);
  while (step.kind === "ask") {
    settle(thread, step.message, { kind: "returned", why: "stale" });
    step = nextStep(thread.head.value, unread(thread), thread.now);
  }
  if (step.kind === "hold") return;
  const order = thread.head.value.orders + 1;
  thread.head.update({ orders: order });
  thread.inbox.put(step.message.id, {
    ...step.message,
    state: { kind: "submitted", order, branch: step.kind, taken: false },
  });
  sendSubmission(thread, step.message, order);
}

export function sendSubmission(thread: ThreadState, message: Message, order: number): void {
  const { id, again } = message;
  thread.send({ type: "submit", order, session: thread.head.value.session, id, text: promptText(message), again });
}

export function refreshReceipts(thread: ThreadState): void {
  const head = thread.head.value;
  const messages = unread(thread);
  for (const message of messages) {
    thread.outbox.revise(receiptKey(message.id), renderWaiting(message, waitOf(head, messages, message), head.machine));
  }
}
