/** The schemas of Discord's messages, and what is read from them: their times, attachments and visible text. */
import { ChannelType } from "discord-api-types/v10";
import * as v from "valibot";
import { numericId as snowflake } from "../../../protocol/fields.ts";
import { clip } from "../../../protocol/text.ts";
import type { Attachments, MessageAddress, Quote } from "../../conversation/message.ts";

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

const optionalText = v.nullish(v.string());
const optionalMedia = v.nullish(v.object({ url: optionalText }));

const embedSchema = v.object({
  /** It is "rich" unless Discord made the embed as the preview of a link. */
  type: optionalText,
  provider: v.nullish(v.object({ name: optionalText })),
  author: v.nullish(v.object({ name: optionalText })),
  title: optionalText,
  url: optionalText,
  description: optionalText,
  fields: v.nullish(v.array(v.object({ name: optionalText, value: optionalText })), []),
  image: optionalMedia,
  footer: v.nullish(v.object({ text: optionalText })),
  timestamp: optionalText,
});

/** One schema for all kinds of component, with the fields that a person can see. */
interface Component {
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
  content: optionalText,
  label: optionalText,
  placeholder: optionalText,
  description: optionalText,
  url: optionalText,
  media: child,
  file: child,
  accessory: child,
  components: children,
  items: children,
  options: children,
});

const contentsSchema = v.object({
  content: v.optional(v.string(), ""),
  mentions: v.optional(
    v.array(v.object({ ...userSchema.entries, member: v.nullish(v.object({ nick: optionalText })) })),
    [],
  ),
  embeds: v.optional(v.array(embedSchema), []),
  components: children,
  poll: v.nullish(
    v.object({
      question: v.object({ text: optionalText }),
      answers: v.array(v.object({ poll_media: v.object({ text: optionalText }) })),
    }),
  ),
  sticker_items: v.optional(v.array(v.object({ name: optionalText })), []),
  attachments: v.optional(v.array(discordAttachmentSchema), []),
});
type Contents = v.InferOutput<typeof contentsSchema>;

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
type QuotableMessage = v.InferOutput<typeof quotableSchema>;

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

/** A Discord id, or snowflake, contains the time at which it was made, counted from this one. */
const DISCORD_EPOCH = 1_420_070_400_000;

/** The lowest id that Discord could make at that time. */
export function snowflakeAt(time: number): bigint {
  return BigInt(Math.floor(time) - DISCORD_EPOCH) << 22n;
}

export function timeOf(id: string): number {
  return Number(BigInt(id) >> 22n) + DISCORD_EPOCH;
}

/** A message's content, its embeds and its components can hold 14,000 characters together. */
const QUOTE_LIMIT = 16_000;

const CODE = /(```[^]*?```|``[^]*?``|`[^`]*`)/;

/** Discord shows its markup unchanged inside code. */
export function replaceOutsideCode(
  text: string,
  pattern: RegExp,
  replace: (match: string, ...groups: string[]) => string,
): string {
  return text
    .split(CODE)
    .map((part, index) => (index % 2 === 1 ? part : part.replace(pattern, replace)))
    .join("");
}

/** Replaces the markup that the message itself explains. `withNames` looks up channels and roles. */
export function withoutMarkup(text: string, mentions: Contents["mentions"] = []): string {
  return replaceOutsideCode(
    text,
    /<(@!?|t:|a?:\w+:|\/[-\p{L}\p{N}_ ]+:)(-?\d+)(?::[a-zA-Z])?>/gu,
    (all, kind = "", id) => {
      if (kind === "t:") return new Date(Number(id) * 1000).toJSON() ?? all;
      if (!kind.startsWith("@")) return kind.startsWith("/") ? kind.slice(0, -1) : kind.replace(/^a/, "");
      const user = mentions.find((mentioned) => mentioned.id === id);
      return user ? `@${user.member?.nick ?? displayName(user)}` : all;
    },
  );
}

function lines(parts: readonly (string | null | undefined | false)[]): string {
  return parts.filter(Boolean).join("\n");
}

function embedText({
  provider,
  author,
  title,
  url,
  description,
  fields,
  image,
  footer,
  timestamp,
}: Contents["embeds"][number]): string {
  const table = fields.map(({ name, value }) => `${name}: ${value}`);
  return lines([provider?.name, author?.name, title, url, description, ...table, image?.url, footer?.text, timestamp]);
}

function componentText(component: Component): string {
  const { content, label, placeholder, description, url, components, items, options, media, file, accessory } =
    component;
  const control = label ?? placeholder;
  const own = [content, control && `[${control}]`, description, url].filter(Boolean).join(" ");
  return lines([
    own,
    ...[...components, ...items, ...options, media, file, accessory].map((each) => each && componentText(each)),
  ]);
}

/**
 * Everything that a person sees in a message, as text. Every message and quote that pi gets is built with this. The
 * preview of a link is a stranger's text, so it is only for a quote that pi is told not to obey.
 */
export function visibleText(contents: Contents, withPreviews: boolean): string {
  const { content, embeds, components, poll, sticker_items: stickers, mentions } = contents;
  const parts = [
    content,
    ...embeds.filter(({ type }) => withPreviews || type === "rich").map(embedText),
    ...components.map(componentText),
    poll && lines([`Poll: ${poll.question.text}`, ...poll.answers.map(({ poll_media: answer }) => `- ${answer.text}`)]),
    ...stickers.map(({ name }) => `[sticker: ${name}]`),
  ];
  return withoutMarkup(lines(parts), mentions);
}

export function forwardedText({ message_snapshots: snapshots }: QuotableMessage): string {
  return clip(lines(snapshots.map(({ message }) => visibleText(message, true))), QUOTE_LIMIT);
}

export function toQuote(kind: Quote["kind"], message: QuotableMessage): Quote {
  const forwarded = forwardedText(message);
  return {
    // A forward is a stranger's text, whoever forwarded it.
    kind: forwarded ? "picked" : kind,
    author: displayName(message.author),
    text: clip(lines([visibleText(message, kind === "picked"), forwarded]), QUOTE_LIMIT),
    messageId: message.id,
    fileIds: allAttachments(message).map(({ id }) => id),
  };
}
