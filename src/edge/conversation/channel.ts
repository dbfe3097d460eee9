/** Creating the chat thread, and what to do when the bot cannot post in it. */
import { settle } from "./inbox.ts";
import { causes, type MessageContent, type NewThread } from "./message.ts";
import type { PostFailure } from "./state/channel.ts";
import { markSideTasksStopping, requestStop } from "./stop.ts";
import { hasWork, type ThreadContext } from "./thread.ts";

/**
 * A thread takes the id of the message that it is created from. That lets the Thread store its first message before
 * the thread exists, so nothing that people type there can get ahead of it.
 */
export function openThread(thread: ThreadContext, firstMessage: MessageContent, newThread: NewThread): void {
  const { channelId, reply, forkedFrom, isForumPost } = newThread;
  const { channel: view } = thread.view;
  thread.channel.setOpenedBy(firstMessage.id);
  thread.participants.setLastAuthor(firstMessage.author.id);
  if (!isForumPost) {
    thread.channel.markOpening(channelId, reply);
    view.create(channelId, firstMessage);
  } else if (reply) view.announceOpened(reply);
  if (reply ?? forkedFrom) view.addMember(firstMessage.author.id);
  if (forkedFrom) view.announceFork(forkedFrom);
}

export function onThreadCreated({ channel, view }: ThreadContext): void {
  const { channelStatus } = channel.value;
  if (channelStatus.kind !== "opening") return;
  channel.markOpen();
  if (channelStatus.reply) view.channel.announceOpened(channelStatus.reply);
}

/** Nobody can see the run or stop it any more, so pi is stopped, and the last author is told privately. */
export function onPostFailure(thread: ThreadContext, failure: PostFailure): void {
  const { channel, inbox, view } = thread;
  const { channelStatus } = channel.value;
  if (channelStatus.kind === "blocked") return;
  const { lastAuthorId } = thread.participants.value;
  const texts = inbox.unread().flatMap(({ kind, text }) => (kind === "system" ? [] : [text]));
  if (channelStatus.kind === "opening") {
    channel.markBlocked({ ...failure, kind: "gone" });
    view.channel.reportNotOpened(lastAuthorId, channelStatus.reply, channelStatus.channelId, failure, texts);
  } else {
    channel.markBlocked(failure);
    if (lastAuthorId !== null) view.channel.reportBlocked(lastAuthorId, failure, texts);
  }
  for (const message of inbox.inState("waiting")) settle(thread, message, { kind: "failed", cause: causes.cannotPost });
  markSideTasksStopping(thread);
  requestStop(thread, "stop");
  endSessionIfDeleted(thread);
}

/** Nobody is told about the deletion of a thread that had no work. */
export function onThreadDeleted(thread: ThreadContext): void {
  const failure = { kind: "gone", reason: "deleted" } as const;
  if (hasWork(thread)) onPostFailure(thread, failure);
  thread.channel.markBlocked(failure);
  endSessionIfDeleted(thread);
}

/**
 * Ends a deleted thread's session, and with it its background processes. A worker that has a process for the thread
 * stays attached, or attaches again by itself, so none is asked to attach for this.
 */
export function endSessionIfDeleted(thread: ThreadContext): void {
  const { channel, connection, requests } = thread;
  if (channel.isGone && connection.isConnected && requests.pendingStop?.kind !== "clear") requestStop(thread, "clear");
}

/** A deleted thread never comes back, so its results go to the last author and its messages are forgotten. */
export function cleanUpIfDeleted(thread: ThreadContext): void {
  const { channel, participants, inbox, plainMessages, view } = thread;
  if (!channel.isGone) return;
  view.channel.redirectResults(participants.value.lastAuthorId);
  for (const { id, state } of inbox.all()) if (state.kind !== "submitted") inbox.delete(id);
  plainMessages.pruneAll();
}

/** Someone has used the thread, so whatever kept the bot from posting there may have been fixed. */
export function resumePosting({ channel, view }: ThreadContext): void {
  if (channel.isBlocked) channel.markOpen();
  view.channel.retryPosts();
}
