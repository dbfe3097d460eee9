/** Decides which post goes next, and with which call. */
import { NEVER } from "../../runtime/engine.ts";
import { laterId } from "../../runtime/ids.ts";
import { snowflakeAt } from "../api/message.ts";
import type { DiscordRequest, Upload } from "../api/requests.ts";
import { type Bucket, pausedUntil, type Pauses } from "./pauses.ts";
import type { Attempt, Post } from "./post.ts";

/** Discord remembers a nonce for "a few minutes". After this long, the channel is searched before a create is repeated. */
const NONCE_TRUSTED_MS = 60_000;
/** An interaction's token lasts 15 minutes. */
export const REPLY_TRUSTED_MS = 14 * 60_000;
const CLOCK_SKEW_MS = 60_000;

export function bucketOf(post: Post): Bucket {
  if (post.reply) return "reply";
  if (post.to?.kind === "reaction" || post.to?.kind === "member") return "react";
  return post.messageId === null ? "create" : "edit";
}

/** With more new receipts than this waiting, other posts go first, even if they are newer. */
const RECEIPT_BACKLOG = 2;

/** Only the first post of each queue may be created. A thread's posts share the queue of the call that creates it. */
function queueOf({ key, to, delay }: Post): string {
  if (delay === "passed" || delay === "notice") return key;
  return (to?.kind === "new-thread" ? to.messageId : to && "id" in to && to.id) || key;
}

/** New messages go first and in order, while edits may overtake each other. Returns a post or a wake-up time. */
export function nextPost(
  due: readonly Post[],
  pauses: Pauses,
  now: number,
  isReceipt: (post: Post) => boolean,
): Post | number {
  const inOrder = (posts: readonly Post[]): Post[] => {
    const hasBacklog = posts.filter(isReceipt).length > RECEIPT_BACKLOG;
    const rank = (post: Post): number => Number(hasBacklog && isReceipt(post));
    return posts.toSorted((a, b) => rank(a) - rank(b) || a.seq - b.seq);
  };
  const queues = Map.groupBy(inOrder(due.filter((post) => bucketOf(post) === "create")), queueOf);
  const creates = [...queues.values()].flatMap((queue) => queue.slice(0, 1));
  const edits = inOrder(due.filter((post) => bucketOf(post) !== "create"));
  // The edit that shows a run as stopped must not wait for receipts either.
  const [urgent, rest] = [creates.filter((post) => !isReceipt(post)), creates.filter(isReceipt)];
  const candidates =
    due.filter(isReceipt).length > RECEIPT_BACKLOG
      ? [...urgent, ...edits.filter((post) => !isReceipt(post)), ...rest, ...edits]
      : [...creates, ...edits];
  let soonest = NEVER;
  for (const post of candidates) {
    const at = Math.max(post.notBefore, pausedUntil(bucketOf(post), pauses));
    if (at <= now) return post;
    soonest = Math.min(soonest, at);
  }
  return soonest;
}

/** `newest` is the last message that this outbox created. The search starts after it, to skip earlier identical ones. */
export function newAttempt(post: Post, newest: string, now: number): Attempt {
  return { at: now, body: post.body, after: laterId(newest, String(snowflakeAt(now - CLOCK_SKEW_MS))) };
}

export function requestFor(post: Post, noncePrefix: string, file: Upload | undefined, now: number): DiscordRequest {
  const { to, reply, body, messageId, attempt } = post;
  const added = file && post.lifecycle === "result" && { file };
  if (reply) return { kind: "edit-reply", reply, body, ...added };
  if (!to) throw new Error(`Post ${post.key} has nowhere to go.`);
  if (to.kind === "user") return { kind: "open-dm", userId: to.id };
  if (to.kind === "forum") return { kind: "start-post", channelId: to.id, name: to.title, body };
  if (to.kind === "reaction") return { ...to, kind: "react", body };
  if (to.kind === "member") return { ...to, kind: "add-member" };
  if (to.kind === "new-thread") {
    return { kind: "start-thread", channelId: to.channelId, messageId: to.messageId, name: body.content };
  }
  if (messageId !== null) return { kind: "edit", channelId: to.id, messageId, body, ...added };
  if (attempt && now - attempt.at > NONCE_TRUSTED_MS)
    return { kind: "list-messages", channelId: to.id, after: attempt.after };
  const nonce = `${noncePrefix}.${post.seq.toString(36)}`;
  return { kind: "create", channelId: to.id, body: attempt?.body ?? body, nonce, file };
}
