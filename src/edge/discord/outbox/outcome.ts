/** Decides what Discord's response to a call means for the post that it was made for. */
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import { timeouts } from "../../runtime/timeouts.ts";
import * as v from "valibot";
import { type DiscordRequest, type DiscordResult, PAGE_SIZE } from "../api/requests.ts";
import type { MessageBody } from "../render/body.ts";
import type { Post } from "./post.ts";
import { laterId } from "../../runtime/ids.ts";
import type { PostFailure } from "../../conversation/state/channel.ts";

export type PostOutcome =
  | { kind: "shown"; messageId: string; body: MessageBody }
  | { kind: "dm-opened"; channelId: string }
  /** No message up to the id `after` is the one that we may have created. `hasMore` says that newer ones exist. */
  | { kind: "not-found"; after: string; hasMore: boolean }
  /** The outbox is paused, and the post is tried again when that pause ends. */
  | { kind: "wait" }
  | { kind: "retry" }
  /** The interaction's response, or the message, can no longer be edited. */
  | { kind: "reply-lost" | "message-lost" }
  | { kind: "content-refused"; reason: string }
  | { kind: "file-refused" }
  | { kind: "failed"; failure: PostFailure };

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

export function outcomeOf(post: Post, request: DiscordRequest, result: DiscordResult, now: number): PostOutcome {
  switch (result.kind) {
    case "ok":
      return request.kind === "list-messages"
        ? search(post, request.after, result.json)
        : succeeded(post, request, result.json);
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

function succeeded(post: Post, request: DiscordRequest, json: unknown): PostOutcome {
  if (request.kind === "react") return { kind: "shown", messageId: request.messageId, body: request.body };
  if (request.kind === "add-member") return { kind: "shown", messageId: request.channelId, body: post.body };
  if (!v.is(withId, json)) return { kind: "retry" };
  if (request.kind === "open-dm") return { kind: "dm-opened", channelId: json.id };
  return { kind: "shown", messageId: json.id, body: "body" in request ? request.body : post.body };
}

function search({ attempt }: Post, after: string, json: unknown): PostOutcome {
  if (!attempt || !v.is(page, json)) return { kind: "retry" };
  // Discord trims content and rewrites some of its white space.
  const normalized = (content: string): string => content.replace(/\s+/g, "");
  const sought = normalized(attempt.body.content);
  const found = json.find(
    (message) => message.author.bot && !message.webhook_id && normalized(message.content) === sought,
  );
  if (found) return { kind: "shown", messageId: found.id, body: attempt.body };
  const newest = json.map(({ id }) => id).reduce(laterId, after);
  return { kind: "not-found", after: newest, hasMore: json.length === PAGE_SIZE };
}

function refused(
  post: Post,
  request: DiscordRequest,
  { status, code, message: reason }: Extract<DiscordResult, { kind: "refused" }>,
  now: number,
): PostOutcome {
  if (post.reply) {
    return { kind: status === 404 && now - post.reply.at < timeouts.replyCreationMs ? "retry" : "reply-lost" };
  }
  if (request.kind === "start-thread" && code === RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage) {
    return { kind: "shown", messageId: request.messageId, body: post.body };
  }
  const uneditable =
    code === RESTJSONErrorCodes.UnknownMessage ||
    code === RESTJSONErrorCodes.CannotEditMessageAuthoredByAnotherUser ||
    code === RESTJSONErrorCodes.InvalidActionOnArchivedThread;
  if (request.kind === "edit" && uneditable) return { kind: "message-lost" };
  const failed = (kind: PostFailure["kind"]): PostOutcome => ({ kind: "failed", failure: { kind, reason } });
  if (code === RESTJSONErrorCodes.UnknownChannel || code === RESTJSONErrorCodes.UnknownMessage) return failed("gone");
  if (code === RESTJSONErrorCodes.ThreadLocked || code === RESTJSONErrorCodes.InvalidActionOnArchivedThread)
    return failed("locked");
  if (code === RESTJSONErrorCodes.CannotSendMessagesInNonTextChannel) return failed("forum");
  if ("file" in request && request.file) return { kind: "file-refused" };
  if (status === 403 && code !== RESTJSONErrorCodes.MessageWasBlockedByAutomaticModeration) return failed("forbidden");
  const hasContent = request.kind === "create" || request.kind === "edit";
  return hasContent && !post.refused ? { kind: "content-refused", reason } : failed("refused");
}
