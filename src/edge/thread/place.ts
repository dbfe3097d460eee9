/** The Discord thread itself: opening it, and what to do when the bot cannot post there. */
import type { Obstacle, Post, Reply } from "../outbox/post.ts";
import { causes, notices } from "../render/notices.ts";
import { threadName } from "../render/thread-name.ts";
import { accept, inState, settle, unread } from "./inbox.ts";
import { say } from "./say.ts";
import type { Head, Letter, Opening, ThreadState } from "./state.ts";
import { isWorkerNeeded, orderStop } from "./stop.ts";
import { laterId } from "../discord/requests.ts";

/**
 * A thread has the id of the message that it starts from. So the first message is stored here before the thread
 * exists, and nothing that is typed into the thread can get ahead of it.
 */
export function open(thread: ThreadState, { letter, channelId, reply, forkedFrom, isPost }: Opening): void {
  const { openedBy, threadId } = thread.head.value;
  if (openedBy === letter.id) return;
  if (isPost) thread.head.update({ openedBy: letter.id });
  else startThread(thread, letter, channelId, reply);
  if (isPost && reply) thread.outbox.add({ to: null, reply, body: notices.opened(threadId) });
  if (forkedFrom) thread.outbox.add({ to: { kind: "channel", id: forkedFrom }, body: notices.forked(threadId) });
  accept(thread, letter, null);
}

export function startThread(thread: ThreadState, letter: Letter, channelId: string, reply: Reply | null): void {
  thread.head.update({
    place: { kind: "opening", channelId, reply },
    openedBy: letter.id,
    lastAuthorId: letter.author.id,
  });
  thread.outbox.add({
    to: { kind: "new-thread", channelId, messageId: thread.head.value.threadId },
    body: { content: threadName(letter), tone: "quiet" },
  });
}

export function onShown(thread: ThreadState, post: Post): void {
  const { place, threadId } = thread.head.value;
  if (post.to?.kind !== "new-thread" || place.kind !== "opening") return;
  thread.head.update({ place: { kind: "open" } });
  if (place.reply) thread.outbox.add({ to: null, reply: place.reply, body: notices.opened(threadId) });
}

/** An interaction's answer can be edited without any permission, so those posts go on. */
export function isHeld(head: Head, post: Post): boolean {
  return head.place.kind === "cut-off" && post.reply === null && isForThread(head, post);
}

export function onBlocked(thread: ThreadState, post: Post, obstacle: Obstacle): void {
  const head = thread.head.value;
  if (isForThread(head, post) || post.to?.kind === "new-thread") cutOff(thread, obstacle);
  else if (post.to?.kind === "reaction" && obstacle.kind === "forbidden" && !head.hasToldOfReactions) {
    thread.head.update({ hasToldOfReactions: true });
    say(thread, notices.noReactions);
  }
}

/** The Gateway saw the thread go. Deleting one that is at rest is nothing to write a DM about. */
export function onDeleted(thread: ThreadState): void {
  const obstacle = { kind: "gone", reason: "deleted" } as const;
  if (isWorkerNeeded(thread) || unread(thread).length > 0) cutOff(thread, obstacle);
  thread.head.update({ place: { kind: "cut-off", obstacle } });
}

function cutOff(thread: ThreadState, obstacle: Obstacle): void {
  const head = thread.head.value;
  const { place } = head;
  if (place.kind === "cut-off") return;
  const texts = unread(thread).flatMap(({ kind, text }) => (kind === "wake" ? [] : [text]));
  const to = head.lastAuthorId === null ? null : ({ kind: "user", id: head.lastAuthorId } as const);
  if (place.kind === "opening") {
    thread.head.update({ place: { kind: "cut-off", obstacle: { ...obstacle, kind: "gone" } } });
    thread.outbox.add({ to, reply: place.reply, body: notices.notOpened(place.channelId, obstacle, texts.join("\n")) });
  } else {
    thread.head.update({ place: { kind: "cut-off", obstacle } });
    if (to) thread.outbox.add({ to, body: notices.cutOff(head.threadId, obstacle, texts) });
  }
  if (to) thread.outbox.giveBack(to.id, `unread:${head.messages}:${thread.now}`, texts.join("\n\n"));
  for (const message of inState(thread, "waiting"))
    settle(thread, message, { kind: "failed", cause: causes.cannotPost });
  orderStop(thread, "stop");
}

/** A deleted thread does not come back: its results go to the author, and its receipts are dropped. */
export function leaveIfGone(thread: ThreadState): void {
  const head = thread.head.value;
  if (head.place.kind !== "cut-off" || head.place.obstacle.kind !== "gone") return;
  for (const post of thread.outbox.all()) {
    if (!isForThread(head, post)) continue;
    const isWorthADm = post.life === "result" && head.lastAuthorId !== null;
    thread.outbox.redirect(post, isWorthADm ? { kind: "user", id: head.lastAuthorId } : null);
  }
  for (const { id, state } of thread.inbox.all()) if (state.kind !== "submitted") thread.inbox.delete(id);
  for (const { id } of thread.heard.all()) {
    thread.heard.delete(id);
    thread.head.update({ heardFloor: laterId(id, thread.head.value.heardFloor) });
  }
}

/** Someone acted in the thread, so whatever was wrong with it may have been mended. */
export function tryAgain(thread: ThreadState): void {
  if (thread.head.value.place.kind === "cut-off") thread.head.update({ place: { kind: "open" } });
  thread.outbox.retryToken();
}

function isForThread({ threadId }: Head, { to }: Post): boolean {
  return to?.kind === "channel" && to.id === threadId;
}
