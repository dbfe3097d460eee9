/** What the parts of one run of the live check share: its state, how they wait, and how they post and read messages. */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import type { EdgeClient } from "../../../cli/edge-client.ts";
import type { DiscordRequest, MessageBody } from "../../../edge/cli.ts";
import type { Home } from "../../../host/home.ts";
import { type FoundApplication, LIVE_NONCE_PREFIX } from "../../../protocol/application.ts";
import { numericId } from "../../../protocol/fields.ts";
import type { Findings } from "./assumptions.ts";
import type { Relay } from "./relay.ts";

/** The limit for what needs neither the model nor a person. */
const SHORT_WAIT_MS = 15_000;
const LONGEST_POLL_MS = 1_500;

export interface LiveRun {
  readonly home: Home;
  readonly edge: EdgeClient;
  readonly relay: Relay;
  readonly findings: Findings;
  readonly application: FoundApplication;
  readonly fileOrigins: readonly string[];
  /** How long to wait for the model, and then for the person. */
  readonly timeoutMs: number;
  /** Aborts at Ctrl-C. */
  readonly interruption: AbortSignal;
}

export function shortWaitMs({ timeoutMs }: LiveRun): number {
  return Math.min(timeoutMs, SHORT_WAIT_MS);
}

/**
 * Reads until `isDone`, the time limit or Ctrl-C, and returns the last value. A failed read throws only if it is the
 * last one, so an edge that restarts meanwhile is waited for.
 */
export async function poll<T>(
  { interruption }: LiveRun,
  limitMs: number,
  read: () => Promise<T>,
  isDone: (value: T) => boolean,
): Promise<T> {
  const deadline = Date.now() + limitMs;
  for (let delay = 100; ; delay = Math.min(delay * 1.5, LONGEST_POLL_MS)) {
    const isLast = Date.now() >= deadline || interruption.aborted;
    try {
      const value = await read();
      if (isLast || isDone(value)) return value;
    } catch (error) {
      if (isLast) throw error;
    }
    await sleep(delay, undefined, { signal: interruption }).catch(() => {});
  }
}

/** Progress goes to standard error, because it has links that do not belong in the report. */
export function printProgress(text: string): void {
  console.error(text);
}

// The check's own messages: posting one, and reading back what Discord shows.

export const messageSchema = v.object({
  id: numericId,
  /** 0 and 19 are what people write. The other types are Discord's own, such as "renamed the thread". */
  type: v.number(),
  content: v.string(),
  author: v.object({ id: numericId, bot: v.optional(v.boolean(), false) }),
  components: v.optional(v.array(v.object({ components: v.optional(v.array(v.unknown()), []) })), []),
  attachments: v.array(v.object({ id: numericId, filename: v.string(), size: v.number(), url: v.string() })),
  reactions: v.optional(v.array(v.object({ me: v.boolean() })), []),
  referenced_message: v.nullish(v.object({ id: numericId })),
});
export type Message = v.InferOutput<typeof messageSchema>;

type CreateRequest = Extract<DiscordRequest, { kind: "create" }>;

export function createRequest(channelId: string, body: MessageBody, file?: CreateRequest["file"]): CreateRequest {
  return { kind: "create", channelId, body, file, nonce: LIVE_NONCE_PREFIX + randomBytes(8).toString("hex") };
}

export function quiet(content: string): MessageBody {
  return { content, tone: "quiet" };
}

export function listMessages({ relay }: LiveRun, channelId: string, after: string): Promise<Message[]> {
  return relay.call({ kind: "list-messages", channelId, after }, v.array(messageSchema));
}

export function hasBotReaction({ reactions }: Message): boolean {
  return reactions.some(({ me }) => me);
}

/** Only the start is compared, because a long answer is split, and Discord rewrites some white space. */
export function showsAnswer(messages: readonly Message[], answer: string): boolean {
  const start = (text: string): string => text.replace(/\s+/g, "").slice(0, 20);
  return messages.some(({ author, content }) => author.bot && start(content).startsWith(start(answer)));
}
