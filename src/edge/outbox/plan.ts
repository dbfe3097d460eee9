/** Which post goes next, and with which call. */
import { type DiscordRequest, laterId, snowflakeAt, type Upload } from "../discord/requests.ts";
import { NEVER } from "../engine.ts";
import type { Attempt, Post } from "./post.ts";

/** Discord promises a nonce "a few minutes". Past this, the channel is searched before a create is repeated. */
const NONCE_TRUSTED_MS = 60_000;
/** An interaction's token lasts 15 minutes. */
export const REPLY_TRUSTED_MS = 14 * 60_000;
const CLOCK_SKEW_MS = 60_000;

/** Calls in one lane share a rate limit. */
export type Lane = "create" | "edit" | "reply" | "react";
export type Pauses = Readonly<Partial<Record<Lane | "all" | "token", number>>>;

export function laneOf(post: Post): Lane {
  if (post.reply) return "reply";
  if (post.to?.kind === "reaction") return "react";
  return post.messageId === null ? "create" : "edit";
}

export function openAt(lane: Lane, pauses: Pauses): number {
  // An interaction's answer is edited with its own token, not the bot's.
  return Math.max(pauses[lane] ?? 0, pauses.all ?? 0, lane === "reply" ? 0 : (pauses.token ?? 0));
}

/** New messages go first and strictly in order; edits pass one another. Gives a post, or the time to ask again. */
export function choose(due: readonly Post[], pauses: Pauses, now: number): Post | number {
  const ordered = due.toSorted((a, b) => a.seq - b.seq);
  const create = ordered.find((post) => laneOf(post) === "create");
  const edits = ordered.filter((post) => laneOf(post) !== "create");
  let soonest = NEVER;
  for (const post of create ? [create, ...edits] : edits) {
    const at = Math.max(post.notBefore, openAt(laneOf(post), pauses));
    if (at <= now) return post;
    soonest = Math.min(soonest, at);
  }
  return soonest;
}

/** `newest` is the last message that this outbox made: an earlier one with the same words is not this one. */
export function newAttempt(post: Post, newest: string, now: number): Attempt {
  return { at: now, body: post.body, after: laterId(newest, String(snowflakeAt(now - CLOCK_SKEW_MS))) };
}

export function requestFor(post: Post, scope: string, file: Upload | undefined, now: number): DiscordRequest {
  const { to, reply, body, messageId, attempt } = post;
  if (reply) return { kind: "edit-reply", reply, body };
  if (!to) throw new Error(`Post ${post.key} has nowhere to go.`);
  if (to.kind === "user") return { kind: "open-dm", userId: to.id };
  if (to.kind === "forum") return { kind: "start-post", channelId: to.id, name: to.title, body };
  if (to.kind === "reaction") return { ...to, kind: "react", body };
  if (to.kind === "new-thread") {
    return { kind: "start-thread", channelId: to.channelId, messageId: to.messageId, name: body.content };
  }
  if (messageId !== null) return { kind: "edit", channelId: to.id, messageId, body };
  if (attempt && now - attempt.at > NONCE_TRUSTED_MS) return { kind: "look", channelId: to.id, after: attempt.after };
  const nonce = `${scope}.${post.seq.toString(36)}`;
  return { kind: "create", channelId: to.id, body: attempt?.body ?? body, nonce, file };
}
