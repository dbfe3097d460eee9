/** The calls that the edge makes to Discord, and what an answer to one means. No I/O. */
import * as v from "valibot";
import type { Body } from "../render/body.ts";

export interface Upload {
  readonly name: string;
  readonly encoding: "utf8" | "base64";
  readonly data: string;
}

/** Addresses an interaction's own answer, for 15 minutes. */
export interface ReplyAddress {
  readonly applicationId: string;
  readonly token: string;
}

export type DiscordRequest =
  | { kind: "create"; channelId: string; body: Body; nonce: string; file: Upload | undefined }
  | { kind: "edit"; channelId: string; messageId: string; body: Body }
  | { kind: "look"; channelId: string; after: string }
  | { kind: "start-thread"; channelId: string; messageId: string; name: string }
  | { kind: "start-post"; channelId: string; name: string; body: Body }
  | { kind: "open-dm"; userId: string }
  | { kind: "react"; channelId: string; messageId: string; emoji: string; body: Body }
  | { kind: "message"; channelId: string; messageId: string }
  | { kind: "channel"; channelId: string }
  | { kind: "guilds" }
  | { kind: "member"; guildId: string; userId: string }
  | { kind: "gateway" }
  | { kind: "callback"; reply: ReplyAddress; interactionId: string; answer: object }
  | { kind: "edit-reply"; reply: ReplyAddress; body: Body }
  | { kind: "delete-reply"; reply: ReplyAddress }
  | { kind: "follow-up"; reply: ReplyAddress; body: Body }
  | { kind: "application" }
  | { kind: "register"; applicationId: string; commands: readonly object[] };

export type DiscordResult =
  /** `pauseMs` is how long this route must rest before its next call. */
  | { kind: "ok"; json: unknown; pauseMs: number }
  | { kind: "limited"; pauseMs: number; everywhere: boolean }
  /** A timeout, a broken connection or a 5xx: Discord may have acted. */
  | { kind: "unsure" }
  | { kind: "bad-token" }
  | { kind: "refused"; status: number; code: number; message: string };

export const PAGE_SIZE = 100;

export const CODE = {
  unknownChannel: 10003,
  unknownMessage: 10008,
  editsRationed: 30046,
  notOurMessage: 50005,
  notATextChannel: 50008,
  replyTokenExpired: 50027,
  archived: 50083,
  threadExists: 160004,
  locked: 160005,
  autoMod: 200000,
} as const;

/** Cloudflare's ban of a shared address comes as a 429 that is not JSON, and may not say how long it lasts. */
const BAN_PAUSE_MS = 60_000;

const errorSchema = v.object({
  code: v.fallback(v.number(), 0),
  message: v.fallback(v.string(), ""),
  retry_after: v.fallback(v.number(), 0),
  global: v.fallback(v.boolean(), false),
});

export function readResponse(status: number, header: (name: string) => string | null, text: string): DiscordResult {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  const json = parsed.success ? parsed.output : undefined;
  const milliseconds = (name: string): number => Math.ceil(Number(header(name)) * 1000) || 0;
  if (status >= 200 && status < 300) {
    if (json === undefined && status !== 204) return { kind: "unsure" };
    const spent = header("x-ratelimit-remaining") === "0";
    return { kind: "ok", json, pauseMs: spent ? milliseconds("x-ratelimit-reset-after") : 0 };
  }
  const error = v.safeParse(errorSchema, json);
  if (!error.success) {
    // Not Discord's own voice, so it says nothing of this channel or this token.
    if (status === 400 || status === 413) return { kind: "refused", status, code: 0, message: `status ${status}` };
    if (status !== 429 && status !== 403) return { kind: "unsure" };
    return { kind: "limited", pauseMs: milliseconds("retry-after") || BAN_PAUSE_MS, everywhere: true };
  }
  const { code, message, retry_after, global } = error.output;
  if (status === 429 || code === CODE.editsRationed) {
    const pauseMs = Math.ceil(retry_after * 1000) || milliseconds("retry-after") || 5_000;
    return { kind: "limited", pauseMs, everywhere: global };
  }
  if (status >= 500 || status === 408) return { kind: "unsure" };
  if (status === 401 && code !== CODE.replyTokenExpired) return { kind: "bad-token" };
  return { kind: "refused", status, code, message };
}

const DISCORD_EPOCH = 1_420_070_400_000;

/** The lowest id that Discord could give at that time. */
export function snowflakeAt(time: number): bigint {
  return BigInt(Math.floor(time) - DISCORD_EPOCH) << 22n;
}

export function timeOf(snowflake: string): number {
  return Number(BigInt(snowflake) >> 22n) + DISCORD_EPOCH;
}

export function compareIds(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

export function laterId(a: string, b: string): string {
  return compareIds(a, b) > 0 ? a : b;
}
