/** Turns a plain message, one that a person wrote in the chat, into a message for pi. */
import { MessageFlags } from "discord-api-types/v10";
import type { IncomingMessage, MessageContent, Quote } from "../../conversation/message.ts";
import {
  allAttachments,
  type DiscordMessage,
  displayName,
  forwardedText,
  timeOf,
  toAttachments,
  toQuote,
  visibleText,
} from "./message.ts";

/** How the bot can be mentioned: as a user, or by the role that Discord makes for it in each server. */
export interface BotIdentity {
  readonly id: string;
  readonly roleIds: readonly string[];
}

function isBot(bot: BotIdentity, id: string): boolean {
  return id === bot.id || bot.roleIds.includes(id);
}

/** A mention addresses the bot if it stands by itself at the start or the end of a line. Any other is part of the text. */
const ADDRESS =
  /(?<=^[ \t]*(?:<@[!&]?\d+> *)*)<@[!&]?(\d+)>(?:[,:]?\p{Zs}+|[,:]?$|(?=[\p{L}\p{N}`]))| +<@[!&]?(\d+)>(?=[ \t]*$)/gmu;

export function messageText(message: DiscordMessage, bot: BotIdentity): string {
  const isInCode = (at: number): boolean => message.content.slice(0, at).split("```").length % 2 === 0;
  const content = message.content.replace(ADDRESS, (all, first: string | undefined, last: string, at: number) =>
    isBot(bot, first ?? last) && !isInCode(at) ? "" : all,
  );
  // A sticker alone is no task.
  return visibleText({ ...message, content, sticker_items: content.trim() ? message.sticker_items : [] }, false).trim();
}

/** Puts a forum post's title before the text of its first message, unless the text begins with those words. */
function withTitle(text: string, title: string | null): Pick<PlainContent, "text" | "postTitle"> {
  if (title === null) return { text };
  const simplified = (words: string): string => words.replace(/\s+/g, " ").toLowerCase();
  const isAdded = !simplified(text).startsWith(simplified(title).replace(/(…|\.\.\.)$/, ""));
  return { text: isAdded ? `${title}\n\n${text}`.trim() : text, postTitle: { text: title, isAdded } };
}

/** 0 if the message was never edited. */
export function editedAt({ edited_timestamp: time }: DiscordMessage): number {
  return (time && Date.parse(time)) || 0;
}

/** Without the content intent, Discord empties every message that neither mentions the bot nor is a DM. */
export function isEmpty(message: DiscordMessage): boolean {
  return (
    message.content === "" &&
    !message.poll &&
    allAttachments(message).length + message.sticker_items.length + message.message_snapshots.length === 0
  );
}

/** What has to be looked up before a plain message can be read. */
interface ContentContext {
  readonly bot: BotIdentity;
  /** How pi is shown the message that it replies to, if at all. */
  readonly quoteKind: Quote["kind"] | null;
  /** The title of the forum post whose first message it is. */
  readonly title: string | null;
}

interface DeliveryContext {
  /** The channel that its thread is in, or will be in. */
  readonly parentId: string | null;
  /** It is in a channel, so a thread has to be created from it. */
  readonly opensThread: boolean;
  readonly hasContentIntent: boolean;
}

export type PlainContent = Pick<MessageContent, "text" | "postTitle" | "quote" | "attached">;

export function contentOf(message: DiscordMessage, { bot, quoteKind, title }: ContentContext): PlainContent {
  const { id: messageId, channel_id: channelId } = message;
  const replied = (quoteKind && message.referenced_message) || null;
  const forwarded = forwardedText(message);
  // The buttons under pi's own posts are not part of what it said.
  const reply =
    quoteKind && replied && toQuote(quoteKind, replied.author.id === bot.id ? { ...replied, components: [] } : replied);
  const quote: Quote | null = forwarded ? { kind: "picked", author: "someone", text: forwarded } : reply || null;
  return {
    ...withTitle(messageText(message, bot), title),
    quote: quote && (quote.text || quote.fileIds?.length) ? quote : undefined,
    attached: toAttachments(
      [message, replied].flatMap((each) => (each ? allAttachments(each) : [])),
      { channelId, messageId },
    ),
  };
}

export function toIncomingMessage(
  message: DiscordMessage,
  content: PlainContent,
  context: DeliveryContext,
): IncomingMessage {
  const { id, channel_id: channelId, author, member } = message;
  const { parentId, opensThread, hasContentIntent } = context;
  return {
    id,
    kind: "prompt",
    author: { id: author.id, name: member?.nick ?? displayName(author) },
    ...content,
    voice: message.flags & MessageFlags.IsVoiceMessage && message.attachments.length > 0 ? "recorded" : undefined,
    placement: { parentId },
    receipt: {
      kind: "reaction",
      channelId,
      sentAt: timeOf(id),
      editedAt: editedAt(message),
      isContentHidden: !hasContentIntent && isEmpty(message),
    },
    newThread: opensThread ? { channelId, reply: null } : undefined,
  };
}

/** This reads the text and not `mentions`, where Discord also lists the bot for a mere reply to one of its messages. */
export function mentionsBot({ content, mention_roles: roles }: DiscordMessage, bot: BotIdentity): boolean {
  // Without the content intent, a mention of the bot's role comes with no text.
  if (roles.some((id) => isBot(bot, id))) return true;
  return [...content.matchAll(/<@[!&]?(\d+)>/g)].some(([, id = ""]) => isBot(bot, id));
}
