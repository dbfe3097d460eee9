/** The check's own messages: posting one, and reading back what Discord shows. */
import { randomBytes } from "node:crypto";
import * as v from "valibot";
import type { DiscordRequest, MessageBody } from "../../edge/cli.ts";
import { numericId } from "../../protocol/fields.ts";
import { LIVE_NONCE_PREFIX } from "../../protocol/live-check.ts";
import type { LiveRun } from "./run.ts";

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
