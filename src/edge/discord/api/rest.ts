/** Sends requests to Discord, within the bot's global rate limit. */
import { APIVersion, RESTJSONErrorCodes, Routes, ThreadAutoArchiveDuration } from "discord-api-types/v10";
import * as v from "valibot";
import type { EdgeSettings } from "../../../protocol/settings.ts";
import { describeNetworkError, toWellFormedJson } from "../../../protocol/text.ts";
import { USER_AGENT } from "../../../protocol/version.ts";
import { sleep, timeouts } from "../../runtime/timeouts.ts";
import { type MessageBody, toMessageJson } from "../render/body.ts";
import {
  classifyResponse,
  describeCause,
  type DiscordRequest,
  type DiscordResult,
  type InteractionToken,
  PAGE_SIZE,
  type Upload,
} from "./requests.ts";

/** It must be shorter than the time for which the outbox trusts a nonce. */
const UPLOAD_TIMEOUT_MS = 50_000;

const forumSchema = v.object({
  available_tags: v.array(v.object({ id: v.string(), name: v.string(), moderated: v.optional(v.boolean(), false) })),
});

/** It never throws, and does not retry after an outage: the caller decides what follows. */
export async function callDiscord(settings: EdgeSettings, request: DiscordRequest): Promise<DiscordResult> {
  const result = await send(settings, request);
  if (
    request.kind !== "start-post" ||
    result.kind !== "refused" ||
    result.code !== RESTJSONErrorCodes.TagRequiredToCreateAForumPostInThisChannel
  )
    return result;
  const forum = await send(settings, { kind: "channel", channelId: request.channelId });
  if (forum.kind !== "ok") return forum;
  const parsed = v.safeParse(forumSchema, forum.json);
  // A moderated tag needs "Manage Threads", which the bot does not ask for.
  const tags = parsed.success ? parsed.output.available_tags.filter(({ moderated }) => !moderated) : [];
  const tag = tags.find(({ name }) => request.name.toLowerCase().includes(name.toLowerCase())) ?? tags[0];
  return tag ? send(settings, { ...request, tagId: tag.id }) : result;
}

async function send(settings: EdgeSettings, request: DiscordRequest): Promise<DiscordResult> {
  const [method, path, payload] = route(request);
  const timeoutMs = payload instanceof FormData ? UPLOAD_TIMEOUT_MS : timeouts.discordCallMs;
  const headers = new Headers({ "user-agent": USER_AGENT });
  // A call about an interaction's response uses that interaction's token, and does not count against the bot's limit.
  const usesBotToken = !("reply" in request);
  if (usesBotToken) headers.set("authorization", `Bot ${settings.DISCORD_BOT_TOKEN}`);
  const onResponse = usesBotToken ? await waitForRateLimiter(settings.TILLER_DISCORD_RATE, timeoutMs) : null;
  if (typeof payload === "string") headers.set("content-type", "application/json");
  // The timer of AbortSignal.timeout cannot be cleared, so it would keep the object from hibernating.
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  try {
    const response = await fetch(`${settings.DISCORD_API_URL}/v${APIVersion}${path}`, {
      method,
      headers,
      body: payload ?? null,
      signal: abort.signal,
    });
    const result = classifyResponse(response.status, (name) => response.headers.get(name), await response.text());
    if (result.kind === "limited" && result.isGlobal) rateLimiter.holdUntil(Date.now() + result.pauseMs);
    if (result.kind === "ok" && usesBotToken) rateLimiter.holdUntil(0);
    return result;
  } catch (error) {
    return { kind: "unsure", cause: abort.signal.aborted ? "it timed out" : describeNetworkError(error) };
  } finally {
    clearTimeout(timer);
    onResponse?.(Date.now());
  }
}

async function waitForRateLimiter(perSecond: number, timeoutMs: number): Promise<(respondedAt: number) => void> {
  let waitMs = rateLimiter.reserve(Date.now(), perSecond);
  do {
    if (waitMs > 0) await sleep(waitMs);
    waitMs = rateLimiter.windowDelay(Date.now(), perSecond);
  } while (waitMs > 0);
  return rateLimiter.startCall(Date.now(), timeoutMs);
}

function route(request: DiscordRequest): [method: string, path: string, payload?: string | FormData] {
  switch (request.kind) {
    case "create": {
      const { replyTo } = request.body;
      const reference = replyTo && { message_id: replyTo, fail_if_not_exists: false };
      const data = {
        ...toMessageJson(request.body),
        message_reference: reference,
        nonce: request.nonce,
        enforce_nonce: true,
      };
      const payload = request.file ? withFile(data, request.file) : toWellFormedJson(data);
      return ["POST", Routes.channelMessages(request.channelId), payload];
    }
    case "edit":
      return [
        "PATCH",
        Routes.channelMessage(request.channelId, request.messageId),
        editPayload(request.body, request.file),
      ];
    case "list-messages":
      return ["GET", `${Routes.channelMessages(request.channelId)}?after=${request.after}&limit=${PAGE_SIZE}`];
    case "start-thread": {
      const payload = toWellFormedJson({
        name: request.name,
        auto_archive_duration: ThreadAutoArchiveDuration.OneWeek,
      });
      return ["POST", Routes.threads(request.channelId, request.messageId), payload];
    }
    case "start-post": {
      const { name, body, tagId } = request;
      const payload = toWellFormedJson({ name, message: toMessageJson(body), applied_tags: tagId && [tagId] });
      return ["POST", Routes.threads(request.channelId), payload];
    }
    case "add-member":
      return ["PUT", Routes.threadMembers(request.channelId, request.userId)];
    case "rename-thread":
      return ["PATCH", Routes.channel(request.channelId), toWellFormedJson({ name: request.name })];
    case "open-dm":
      return ["POST", Routes.userChannels(), toWellFormedJson({ recipient_id: request.userId })];
    case "react": {
      const { channelId, messageId, emoji, body } = request;
      return [body.content === "" ? "DELETE" : "PUT", Routes.channelMessageOwnReaction(channelId, messageId, emoji)];
    }
    case "message":
      return ["GET", Routes.channelMessage(request.channelId, request.messageId)];
    case "channel":
      return ["GET", Routes.channel(request.channelId)];
    case "guilds":
      return ["GET", Routes.userGuilds()];
    case "guild":
      return ["GET", Routes.guild(request.guildId)];
    case "guild-channels":
      return ["GET", Routes.guildChannels(request.guildId)];
    case "thread-member":
      return ["GET", Routes.threadMembers(request.channelId, request.userId)];
    case "member":
      return ["GET", Routes.guildMember(request.guildId, request.userId)];
    case "roles":
      return ["GET", Routes.guildRoles(request.guildId)];
    case "gateway":
      return ["GET", Routes.gatewayBot()];
    case "callback": {
      const path = Routes.interactionCallback(request.interactionId, request.reply.token);
      return ["POST", path, toWellFormedJson(request.response)];
    }
    case "edit-reply":
      return ["PATCH", originalResponse(request.reply), editPayload(request.body, request.file)];
    case "get-reply":
      return ["GET", originalResponse(request.reply)];
    case "delete-reply":
      return ["DELETE", originalResponse(request.reply)];
    case "follow-up":
      return [
        "POST",
        Routes.webhook(request.reply.applicationId, request.reply.token),
        toWellFormedJson(toMessageJson(request.body)),
      ];
    case "application":
      return ["GET", Routes.currentApplication()];
    case "register":
      return ["PUT", Routes.applicationCommands(request.applicationId), toWellFormedJson(request.commands)];
  }
}

/** The message's id is left to its default, "@original", because `Routes` would percent-encode it as an argument. */
function originalResponse({ applicationId, token }: InteractionToken): string {
  return Routes.webhookMessage(applicationId, token);
}

/** Who sees a message, and whether it notifies, cannot be changed by an edit. */
function editPayload(body: MessageBody, file: Upload | undefined): string | FormData {
  const data = toMessageJson({ ...body, tone: "normal" });
  return file ? withFile(data, file) : toWellFormedJson(data);
}

function withFile(data: object, file: Upload): FormData {
  const form = new FormData();
  form.set("payload_json", toWellFormedJson({ ...data, attachments: [{ id: "0", filename: file.name }] }));
  form.set("files[0]", new Blob([file.encoding === "utf8" ? file.data : Uint8Array.fromBase64(file.data)]), file.name);
  return form;
}

/**
 * The longest that a lookup waits for its route's limit to end. After a 429, the caller would otherwise repeat the call
 * too soon. After a success that used up the limit the wait is shorter, because someone is waiting for the result.
 */
const LONGEST_PAUSE_MS = { limited: 10_000, ok: 1_500 } as const;

export async function callAndWaitForRateLimit(settings: EdgeSettings, request: DiscordRequest): Promise<DiscordResult> {
  const result = await callDiscord(settings, request);
  if ("pauseMs" in result && result.pauseMs > 0) await sleep(Math.min(result.pauseMs, LONGEST_PAUSE_MS[result.kind]));
  return result;
}

/** Returns null if the thing does not exist or the bot may not see it. Throws if the call should be repeated. */
export async function readDiscord<S extends v.GenericSchema>(
  settings: EdgeSettings,
  request: DiscordRequest,
  schema: S,
): Promise<v.InferOutput<S> | null> {
  const result = await callAndWaitForRateLimit(settings, request);
  if (result.kind === "refused") return null;
  if (result.kind === "unsure")
    throw new Error(`Discord did not answer a ${request.kind} call${describeCause(result)}.`);
  if (result.kind !== "ok") throw new Error(`Discord did not answer a ${request.kind} call (${result.kind}).`);
  return v.parse(schema, result.json);
}

const channelSchema = v.object({
  type: v.number(),
  name: v.nullish(v.string()),
  guild_id: v.nullish(v.string()),
  parent_id: v.nullish(v.string(), null),
});

export function fetchChannel(
  settings: EdgeSettings,
  channelId: string,
): Promise<v.InferOutput<typeof channelSchema> | null> {
  return readDiscord(settings, { kind: "channel", channelId }, channelSchema);
}

/** The shares of the limit that the queue uses. The rest is headroom, so that the second gate rarely has to close. */
const STEADY = 0.7;
const BURST = 0.2;
const WINDOW_MS = 1_000;

/**
 * Keeps the calls of all objects in this isolate under Discord's global limit for the bot. Objects that Cloudflare runs
 * in other isolates have their own limiter, and a 429 is obeyed in any case. A call passes two gates. The first is a
 * queue that spaces calls evenly. The second counts the calls of the last second, because calls that left evenly spaced
 * can still arrive together.
 */
export class RateLimiter {
  /** When all reserved calls would have left, at the steady rate. */
  #reservedUntil = 0;
  /** A call reaches Discord at some time before its response, so it counts until a second after that response. */
  readonly #recentCalls = new Set<{ until: number }>();

  #heldUntil = 0;

  /** Discord has told the whole bot to pause until then, or with 0, has taken a call again. */
  holdUntil(time: number): void {
    this.#heldUntil = time;
  }

  isCongested(now: number, perSecond: number): boolean {
    return now < this.#heldUntil || this.queueDelay(now) > 0 || this.windowDelay(now, perSecond) > 0;
  }

  /** Reserves a place in the queue, and returns how long the call must wait. */
  reserve(now: number, perSecond: number): number {
    const delay = this.queueDelay(now);
    this.#reservedUntil = Math.max(now, this.#reservedUntil) + 1000 / (STEADY * perSecond);
    return delay;
  }

  queueDelay(now: number): number {
    return Math.max(0, this.#reservedUntil - now - (1000 * BURST) / STEADY);
  }

  /** The second gate. Returns 0 if the call may leave, and otherwise how long to wait before asking again. */
  windowDelay(now: number, perSecond: number): number {
    let soonest = now + WINDOW_MS;
    for (const call of this.#recentCalls) {
      if (call.until <= now) this.#recentCalls.delete(call);
      else soonest = Math.min(soonest, call.until);
    }
    return this.#recentCalls.size < perSecond ? 0 : soonest - now;
  }

  /**
   * Counts a call that leaves now. Call the returned function when its response arrives. If the object dies first, the
   * call stops counting after its timeout.
   */
  startCall(now: number, timeoutMs: number): (respondedAt: number) => void {
    const call = { until: now + timeoutMs + WINDOW_MS };
    this.#recentCalls.add(call);
    return (respondedAt) => void (call.until = respondedAt + WINDOW_MS);
  }
}

export const rateLimiter = new RateLimiter();
