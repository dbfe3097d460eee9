/** A message's way through the inbox. */
import { type FinalState, isUnread } from "../../protocol/message-state.ts";
import { timeOf } from "../discord/requests.ts";
import type { Reply } from "../outbox/post.ts";
import type { Body } from "../render/body.ts";
import { causes, notices, pinging } from "../render/notices.ts";
import { renderWaiting } from "../render/receipt.ts";
import { nextStep, waitOf } from "./next-step.ts";
import { bylineFor, promptText } from "./prompt.ts";
import { postReceipt, receiptKey, showSettled, showWaiting } from "./receipts.ts";
import { say } from "./say.ts";
import { type Head, type Letter, machineOf, type Message, type ThreadState, type Wish } from "./state.ts";
import { threadName } from "../render/thread-name.ts";

export const UNREAD_LIMIT = 50;
/** Older returned and failed messages keep their receipts, and their buttons say that they are too old. */
export const HANDED_BACK_KEPT = 100;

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

export function storeWake(thread: ThreadState, text: string): void {
  store(thread, { id: `wake-${thread.head.value.messages}`, kind: "wake", author: { id: "", name: "" }, text });
}

function store(thread: ThreadState, letter: Letter, byline?: string): Message {
  const seq = thread.head.value.messages + 1;
  // A plain message that is fetched late has been waiting since it was written.
  const storedAt = letter.plainIn === undefined ? thread.now : Math.min(thread.now, timeOf(letter.id));
  const message: Message = {
    ...letter,
    seq,
    storedAt,
    cameAt: thread.now,
    byline,
    isRetry: false,
    state: { kind: "waiting" },
  };
  thread.head.update({ messages: seq });
  thread.inbox.put(message.id, message);
  return message;
}

/** Stores a person's message with its receipt. `reply` is the answer to the interaction that brought it. */
export function accept(thread: ThreadState, letter: Letter, reply: Reply | null): Message {
  const { speakers, listening, wish } = thread.head.value;
  const byline = bylineFor(speakers, letter.author);
  const isMisplaced = wish !== null && !isGranted(thread.head.value, letter.wish);
  const isFull = unread(thread).length >= UNREAD_LIMIT;
  const message = store(thread, letter, byline);
  thread.head.update({
    lastAuthorId: letter.author.id,
    speakers: letter.job ? speakers : byline ? "several" : letter.author,
    wish: wish ?? { parentId: null, ...letter.wish, title: threadName(letter), authorId: letter.author.id },
    listening: listening ?? { since: letter.id, told: false },
  });
  if (letter.plainIn === undefined) postReceipt(thread, message, waitingBody(thread, message), reply);
  else showWaiting(thread, message);
  if (isFull) settle(thread, message, { kind: "failed", cause: causes.full(UNREAD_LIMIT) });
  else if (isMisplaced) settle(thread, message, { kind: "failed", cause: causes.misplaced });
  return message;
}

/** A thread stays in its project and its folder. */
function isGranted(
  { wish: first, seat, sessionInfo }: Head,
  { target, worktree, origin }: Partial<Wish> = {},
): boolean {
  const place = seat ?? first?.target;
  const isSameTarget =
    target?.machineId === place?.machineId && target?.project === (sessionInfo?.project ?? place?.project);
  return (
    !origin &&
    (!target || isSameTarget) &&
    (worktree === undefined || worktree === (sessionInfo?.hasWorktree ?? first?.worktree))
  );
}

function waitingBody(thread: ThreadState, message: Message): Body {
  const head = thread.head.value;
  return renderWaiting(message, waitOf(thread, unread(thread), message), machineOf(head));
}

/** Stores a message that pi does not have, with whatever its author did to it meanwhile. */
export function putUnsubmitted(thread: ThreadState, message: Message): void {
  if (message.change?.kind === "delete") settle(thread, message, { kind: "withdrawn", why: "deleted" });
  else thread.inbox.put(message.id, edited(message));
}

function edited(message: Message): Message {
  const { change, attached } = message;
  if (change?.kind !== "edit") return message;
  const left = attached && change.files.length > 0 ? { ...attached, files: change.files } : undefined;
  return { ...message, text: change.text, attached: left, change: undefined };
}

export function settle(thread: ThreadState, given: Message, outcome: FinalState): void {
  const wasRead = outcome.kind === "read" || outcome.kind === "handled";
  const { id, change, author } = given;
  const heard = wasRead && given.plainIn !== undefined && thread.heard.get(id);
  if (heard) thread.heard.put(id, { ...heard, wasRead });
  if (wasRead && change) say(thread, pinging(author.id, notices.tooLate(change.kind, id)));

  const state: FinalState = !wasRead && change?.kind === "delete" ? { kind: "withdrawn", why: "deleted" } : outcome;
  const message = edited(given);
  const isHandedBack = message.kind !== "wake" && (state.kind === "returned" || state.kind === "failed");
  showSettled(thread, message, state, isHandedBack);
  if (!isHandedBack) return thread.inbox.delete(id);
  thread.inbox.put(id, { ...message, state });
  const handedBack = thread.inbox.all().filter((row) => !isUnread(row.state));
  for (const old of handedBack.sort((a, b) => b.seq - a.seq).slice(HANDED_BACK_KEPT)) {
    thread.inbox.delete(old.id);
    thread.outbox.release(receiptKey(old.id));
  }
}

/** Gives the next message if it cannot go until it has been fetched again. */
export function submitNext(thread: ThreadState): Message | null {
  const stale: Message[] = [];
  let step = nextStep(thread.head.value, unread(thread), thread.now);
  for (
    ;
    step.kind === "stale" || step.kind === "refuse";
    step = nextStep(thread.head.value, unread(thread), thread.now)
  ) {
    if (step.kind === "refuse") {
      settle(thread, step.message, { kind: "failed", cause: causes.notAdmitted });
      continue;
    }
    if (step.message.kind !== "wake") stale.push(step.message);
    settle(thread, step.message, { kind: "returned", why: "stale" });
  }
  if (stale[0]) say(thread, pinging(stale[0].author.id, notices.stale(stale.length)));
  if (step.kind === "hold") return null;
  if (step.kind === "refetch") return step.message;
  const requestNumber = thread.head.value.orders + 1;
  thread.head.update({ orders: requestNumber });
  thread.inbox.put(step.message.id, {
    ...step.message,
    state: { kind: "submitted", requestNumber, branch: step.kind, taken: false },
  });
  sendSubmission(thread, step.message, requestNumber);
  return null;
}

export function sendSubmission(thread: ThreadState, message: Message, requestNumber: number): void {
  const { id, isRetry, attached, isInvocation = false, job = null } = message;
  const { session } = thread.head.value;
  thread.send({
    type: "submit",
    requestNumber,
    session,
    id,
    text: promptText(message),
    files: [...(attached?.files ?? [])],
    isInvocation,
    job,
    isRetry,
  });
}
