/** The schemas of Discord's messages, and what is read from them. */
import { ChannelType } from "discord-api-types/v10";
import * as v from "valibot";
import { numericId as snowflake } from "../../../protocol/fields.ts";
import type { Attachments, MessageAddress } from "../../conversation/message.ts";

/** The types of channel that have a session of their own: DMs and the three kinds of thread. A forum post is a thread. */
export const CONVERSATION_TYPES: readonly number[] = [
  ChannelType.DM,
  ChannelType.AnnouncementThread,
  ChannelType.PublicThread,
  ChannelType.PrivateThread,
];

export const userSchema = v.object({
  id: snowflake,
  username: v.string(),
  global_name: v.nullish(v.string()),
  bot: v.optional(v.boolean(), false),
});

export const discordAttachmentSchema = v.object({
  id: snowflake,
  filename: v.string(),
  title: v.nullish(v.string()),
  size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  url: v.string(),
});

const text = v.nullish(v.string());
const media = v.nullish(v.object({ url: text }));

const embedSchema = v.object({
  /** It is "rich" unless Discord made the embed as the preview of a link. */
  type: text,
  provider: v.nullish(v.object({ name: text })),
  author: v.nullish(v.object({ name: text })),
  title: text,
  url: text,
  description: text,
  fields: v.nullish(v.array(v.object({ name: text, value: text })), []),
  image: media,
  footer: v.nullish(v.object({ text })),
  timestamp: text,
});

/** One schema for all kinds of component, with the fields that a person can see. */
export interface Component {
  readonly content?: string | null | undefined;
  readonly label?: string | null | undefined;
  readonly placeholder?: string | null | undefined;
  readonly description?: string | null | undefined;
  readonly url?: string | null | undefined;
  readonly media?: Component | null | undefined;
  readonly file?: Component | null | undefined;
  readonly accessory?: Component | null | undefined;
  readonly components: readonly Component[];
  readonly items: readonly Component[];
  readonly options: readonly Component[];
}
const child = v.nullish(v.lazy(() => componentSchema));
const children = v.nullish(v.array(v.lazy(() => componentSchema)), []);
const componentSchema: v.GenericSchema<unknown, Component> = v.object({
  content: text,
  label: text,
  placeholder: text,
  description: text,
  url: text,
  media: child,
  file: child,
  accessory: child,
  components: children,
  items: children,
  options: children,
});

const contentsSchema = v.object({
  content: v.optional(v.string(), ""),
  mentions: v.optional(v.array(v.object({ ...userSchema.entries, member: v.nullish(v.object({ nick: text })) })), []),
  embeds: v.optional(v.array(embedSchema), []),
  components: children,
  poll: v.nullish(
    v.object({ question: v.object({ text }), answers: v.array(v.object({ poll_media: v.object({ text }) })) }),
  ),
  sticker_items: v.optional(v.array(v.object({ name: text })), []),
  attachments: v.optional(v.array(discordAttachmentSchema), []),
});
export type Contents = v.InferOutput<typeof contentsSchema>;

export const quotableSchema = v.object({
  ...contentsSchema.entries,
  id: v.optional(snowflake),
  author: userSchema,
  webhook_id: v.nullish(v.string()),
  /** A forwarded message. */
  message_snapshots: v.optional(v.array(v.object({ message: contentsSchema })), []),
  /** The thread that was created from this message. */
  thread: v.nullish(v.object({ id: snowflake })),
});
export type QuotableMessage = v.InferOutput<typeof quotableSchema>;

export const messageSchema = v.object({
  ...quotableSchema.entries,
  id: snowflake,
  channel_id: snowflake,
  type: v.number(),
  flags: v.optional(v.number(), 0),
  /** Only a message from the Gateway has these two fields. A fetched message has neither. */
  guild_id: v.nullish(snowflake),
  member: v.nullish(v.object({ nick: v.nullish(v.string()), roles: v.array(snowflake) })),
  mention_roles: v.optional(v.array(snowflake), []),
  edited_timestamp: v.nullish(v.string()),
  referenced_message: v.nullish(quotableSchema),
  /** Only the Gateway's event for a new message has it. */
  nonce: v.nullish(v.union([v.string(), v.number()])),
});
export type DiscordMessage = v.InferOutput<typeof messageSchema>;

export function displayName({ global_name, username }: v.InferOutput<typeof userSchema>): string {
  return global_name ?? username;
}

/** The attachments of a message and of what it forwards. */
export function allAttachments(message: QuotableMessage): QuotableMessage["attachments"] {
  return [message, ...message.message_snapshots.map((snapshot) => snapshot.message)].flatMap(
    ({ attachments }) => attachments,
  );
}

/** If a name has special characters, Discord replaces `filename`, and gives the real one without its extension as `title`. */
export function fileNameOf({ filename, title }: v.InferOutput<typeof discordAttachmentSchema>): string {
  if (!title) return filename;
  const extension = /\.[^.]+$/.exec(filename)?.[0] ?? "";
  return title.endsWith(extension) ? title : title + extension;
}

export function toAttachments(
  attachments: DiscordMessage["attachments"],
  source: MessageAddress | null,
): Attachments | undefined {
  if (attachments.length === 0) return undefined;
  return {
    files: attachments.map((file) => ({ id: file.id, name: fileNameOf(file), size: file.size, url: file.url })),
    source,
  };
}
