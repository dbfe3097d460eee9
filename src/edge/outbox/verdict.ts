/** What Discord's answer to a call means for the post that it was made for. */
import { timeouts } from "../runtime/timeouts.ts";
import * as v from "valibot";
import { CODE, type DiscordRequest, type DiscordResult, laterId, PAGE_SIZE } from "../discord/requests.ts";
import type { Body } from "../render/body.ts";
import type { Obstacle, Post } from "./post.ts";

export type Verdict =
  | { kind: "shown"; messageId: string; body: Body }
  | { kind: "dm-opened"; channelId: string }
  /** The lost message is not among those up to `after`; `more` if the channel goes on past them. */
  | { kind: "not-found"; after: string; more: boolean }
  | { kind: "wait" }
  | { kind: "retry" }
  | { kind: "reply-lost" }
  | { kind: "message-lost" }
  | { kind: "words-refused"; reason: string }
  | { kind: "file-refused" }
  | { kind: "blocked"; obstacle: Obstacle };

const snowflake = v.pipe(v.string(), v.digits());
const withId = v.object({ id: snowflake });
const page = v.array(
  v.object({
    id: snowflake,
    content: v.string(),
    author: v.object({ bot: v.optional(v.boolean()) }),
    webhook_id: v.nullish(v.string()),
  }),
);

export function judge(post: Post, request: DiscordRequest, result: DiscordResult, now: number): Verdict {
  switch (result.kind) {
    case "ok":
      return request.kind === "look" ? search(post, request.after, result.json) : succeeded(post, request, result.json);
    case "limited":
      return { kind: "wait" };
    case "bad-token":
      return { kind: request.kind === "edit-reply" ? "reply-lost" : "wait" };
    case "unsure":
      return { kind: "retry" };
    case "refused":
      return refused(post, request, result, now);
  }
}

function succeeded(post: Post, request: DiscordRequest, json: unknown): Verdict {
  if (request.kind === "react") return { kind: "shown", messageId: request.messageId, body: request.body };
  if (!v.is(withId, json)) return { kind: "retry" };
  if (request.kind === "open-dm") return { kind: "dm-opened", channelId: json.id };
  return { kind: "shown", messageId: json.id, body: "body" in request ? request.body : post.body };
}

function search({ attempt }: Post, after: string, json: unknown): Verdict {
  if (!attempt || !v.is(page, json)) return { kind: "retry" };
  // Discord trims content and rewrites some of its white space.
  const words = (content: string): string => content.replace(/\s+/g, "");
  const sought = words(attempt.body.content);
  const found = json.find((message) => message.author.bot && !message.webhook_id && words(message.content) === sought);
  if (found) return { kind: "shown", messageId: found.id, body: attempt.body };
  const newest = json.map(({ id }) => id).reduce(laterId, after);
  return { kind: "not-found", after: newest, more: json.length === PAGE_SIZE };
}

function refused(
  post: Post,
  request: DiscordRequest,
  { status, code, message: reason }: Extract<DiscordResult, { kind: "refused" }>,
  now: number,
): Verdict {
  if (post.reply) {
    return { kind: status === 404 && now - post.reply.at < timeouts.replyCreationMs ? "retry" : "reply-lost" };
  }
  if (request.kind === "start-thread" && code === CODE.threadExists) {
    return { kind: "shown", messageId: request.messageId, body: post.body };
  }
  const uneditable = code === CODE.unknownMessage || code === CODE.notOurMessage || code === CODE.archived;
  if (request.kind === "edit" && uneditable) return { kind: "message-lost" };
  const blocked = (kind: Obstacle["kind"]): Verdict => ({ kind: "blocked", obstacle: { kind, reason } });
  if (code === CODE.unknownChannel || code === CODE.unknownMessage) return blocked("gone");
  if (code === CODE.locked || code === CODE.archived) return blocked("locked");
  if (code === CODE.notATextChannel) return blocked("forum");
  if (request.kind === "create" && request.file) return { kind: "file-refused" };
  if (status === 403 && code !== CODE.autoMod) return blocked("forbidden");
  const hasWords = request.kind === "create" || request.kind === "edit";
  return hasWords && !post.refused ? { kind: "words-refused", reason } : blocked("refused");
}
