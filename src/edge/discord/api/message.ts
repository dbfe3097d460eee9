/** The schemas of Discord's messages, and what is read from them. */
import * as v from "valibot";
import { numericId as snowflake } from "../../../protocol/fields.ts";
import { clip } from "../../../protocol/text.ts";
import type { Attachments, MessageAddress, Quote } from "../../conversation/message.ts";

const QUOTE_LIMIT = 12_000;

const DM = 1;
/** The types of channel that have a session of their own: DMs and the three kinds of thread. A forum post is a thread. */
export const CONVERSATION_TYPES: readonly number[] = [DM, 10, 11, 12];

export const userSchema = v.object({
  id: snowflake,
  username: v.string(),
  global_name: v.nullish(v.string()),
  bot: v.optional(v.boolean(), false),
});

export const discordAttachmentSchema = v.object({
  id: snowflake,
  filename: v.string(),
  size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  url: v.string(),
});

const contents = {
  content: v.optional(v.string(), ""),
  embeds: v.optional(v.array(v.object({ title: v.nullish(v.string()), description: v.nullish(v.string()) })), []),
  attachments: v.optional(v.array(discordAttachmentSchema), []),
};

export const quotableSchema = v.object({ ...contents, author: userSchema, webhook_id: v.nullish(v.string()) });

export const messageSchema = v.object({
  ...quotableSchema.entries,
  id: snowflake,
  channel_id: snowflake,
  type: v.number(),
  /** Only a message from the Gateway has these two fields. A fetched message has neither. */
  guild_id: v.nullish(snowflake),
  member: v.nullish(v.object({ nick: v.nullish(v.string()), roles: v.array(snowflake) })),
  mentions: v.optional(v.array(userSchema), []),
  mention_roles: v.optional(v.array(snowflake), []),
  edited_timestamp: v.nullish(v.string()),
  sticker_items: v.optional(v.array(v.unknown()), []),
  referenced_message: v.nullish(quotableSchema),
  /** A forwarded message. */
  message_snapshots: v.optional(v.array(v.object({ message: v.object(contents) })), []),
});
export type DiscordMessage = v.InferOutput<typeof messageSchema>;

export function displayName({ global_name, username }: v.InferOutput<typeof userSchema>): string {
  return global_name ?? username;
}

/** Includes the embeds, because alerts and other bots' reports have their text there. */
export function quotableText({ content, embeds }: Pick<DiscordMessage, "content" | "embeds">): string {
  const parts = [content, ...embeds.flatMap(({ title, description }) => [title, description])];
  return clip(parts.filter(Boolean).join("\n"), QUOTE_LIMIT);
}

export function toQuote(kind: Quote["kind"], message: v.InferOutput<typeof quotableSchema>): Quote {
  return { kind, author: displayName(message.author), text: quotableText(message) };
}

/** The attachments of a message, of what it forwards, and optionally of the message that it replies to. */
export function allAttachments(message: DiscordMessage, withReplied: boolean = false): DiscordMessage["attachments"] {
  const replied = (withReplied && message.referenced_message) || [];
  return [message, ...message.message_snapshots.map((snapshot) => snapshot.message)]
    .concat(replied)
    .flatMap(({ attachments }) => attachments);
}

export function toAttachments(
  attachments: DiscordMessage["attachments"],
  source: MessageAddress | null,
): Attachments | undefined {
  if (attachments.length === 0) return undefined;
  return { files: attachments.map(({ id, filename: name, size, url }) => ({ id, name, size, url })), source };
}
