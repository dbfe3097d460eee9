/** The calls that the edge makes to Discord, and the classification of their responses. There is no I/O here. */
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import type { MessageBody } from "../render/body.ts";

export interface Upload {
  readonly name: string;
  readonly encoding: "utf8" | "base64";
  readonly data: string;
}

/** Gives access to an interaction's response for 15 minutes. */
export interface InteractionToken {
  readonly applicationId: string;
  readonly token: string;
}

export type DiscordRequest =
  | { kind: "create"; channelId: string; body: MessageBody; nonce: string; file: Upload | undefined }
  | { kind: "edit"; channelId: string; messageId: string; body: MessageBody; file?: Upload }
  | { kind: "list-messages"; channelId: string; after: string }
  | { kind: "start-thread"; channelId: string; messageId: string; name: string }
  | { kind: "start-post"; channelId: string; name: string; body: MessageBody; tagId?: string }
  | { kind: "add-member"; channelId: string; userId: string }
  | { kind: "rename-thread"; channelId: string; name: string }
  | { kind: "open-dm"; userId: string }
  | { kind: "react"; channelId: string; messageId: string; emoji: string; body: MessageBody }
  | { kind: "message"; channelId: string; messageId: string }
  | { kind: "channel"; channelId: string }
  | { kind: "guilds" }
  | { kind: "guild" | "guild-channels"; guildId: string }
  | { kind: "thread-member"; channelId: string; userId: string }
  | { kind: "member"; guildId: string; userId: string }
  | { kind: "roles"; guildId: string }
  | { kind: "gateway" }
  | { kind: "callback"; reply: InteractionToken; interactionId: string; response: object }
  | { kind: "edit-reply"; reply: InteractionToken; body: MessageBody; file?: Upload }
  | { kind: "get-reply" | "delete-reply"; reply: InteractionToken }
  | { kind: "follow-up"; reply: InteractionToken; body: MessageBody }
  | { kind: "application" }
  | { kind: "register"; applicationId: string; commands: readonly object[] };

export type DiscordResult =
  /** `pauseMs` is how long to wait before the next call on this route. */
  | { kind: "ok"; json: unknown; pauseMs: number }
  | { kind: "limited"; pauseMs: number; isGlobal: boolean }
  /** A timeout, a broken connection or a 5xx: Discord may have acted. */
  | { kind: "unsure"; cause?: string }
  | { kind: "bad-token" }
  | { kind: "refused"; status: number; code: number; message: string };

/** How a core calls Discord. `done` is called in a later turn of the event loop, or never if the object restarts. */
export interface DiscordClient {
  call(request: DiscordRequest, done: (result: DiscordResult) => void): void;
  /** Other calls are waiting for the rate limiter, or Discord has told the bot to pause. */
  isCongested?(): boolean;
}

export const PAGE_SIZE = 100;

/** Ends a sentence that says that Discord did not answer. */
export function describeCause({ cause }: Extract<DiscordResult, { kind: "unsure" }>): string {
  return cause ? ` (${cause})` : "";
}

/** Cloudflare's ban of a shared address comes as a 429 that is not JSON, and may not say how long it lasts. */
const BAN_PAUSE_MS = 60_000;

const errorSchema = v.object({
  code: v.fallback(v.number(), 0),
  message: v.fallback(v.string(), ""),
  retry_after: v.fallback(v.number(), 0),
  global: v.fallback(v.boolean(), false),
});

export function classifyResponse(status: number, header: (name: string) => string | null, text: string): DiscordResult {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  const json = parsed.success ? parsed.output : undefined;
  const milliseconds = (name: string): number => Math.ceil(Number(header(name)) * 1000) || 0;
  if (status >= 200 && status < 300) {
    if (json === undefined && status !== 204) return { kind: "unsure", cause: "the answer was not JSON" };
    const spent = header("x-ratelimit-remaining") === "0";
    return { kind: "ok", json, pauseMs: spent ? milliseconds("x-ratelimit-reset-after") : 0 };
  }
  const error = v.safeParse(errorSchema, json);
  if (!error.success) {
    // The response is from a proxy in front of Discord, so it says nothing about this channel or this token.
    if (status === 400 || status === 413)
      return { kind: "refused", status, code: RESTJSONErrorCodes.GeneralError, message: `status ${status}` };
    if (status !== 429 && status !== 403) return { kind: "unsure", cause: `status ${status}` };
    return { kind: "limited", pauseMs: milliseconds("retry-after") || BAN_PAUSE_MS, isGlobal: true };
  }
  const { code, message, retry_after, global } = error.output;
  // Discord's own limits always say how long they last.
  if (
    (status === 429 && !retry_after && code === RESTJSONErrorCodes.GeneralError) ||
    code === RESTJSONErrorCodes.CloudflareIsBlockingYourRequest
  )
    return { kind: "limited", pauseMs: milliseconds("retry-after") || BAN_PAUSE_MS, isGlobal: true };
  if (status === 429 || code === RESTJSONErrorCodes.MaximumNumberOfEditsToMessagesOlderThanOneHourReached) {
    const pauseMs = Math.ceil(retry_after * 1000) || milliseconds("retry-after") || 5_000;
    return { kind: "limited", pauseMs, isGlobal: global };
  }
  if (status >= 500 || status === 408) return { kind: "unsure", cause: `status ${status}` };
  if (status === 401 && code !== RESTJSONErrorCodes.InvalidWebhookToken) return { kind: "bad-token" };
  return { kind: "refused", status, code, message };
}
