/** Turns a plain message, one that a person wrote in the chat, into a message for pi. */
import { allAttachments, type DiscordMessage, toAttachments, displayName, toQuote, quotableText } from "./message.ts";
import { timeOf } from "./snowflake.ts";
import type { IncomingMessage, Quote } from "../../conversation/message.ts";

/** How the bot can be mentioned: as a user, or by the role that Discord makes for it in each server. */
export interface BotIdentity {
  readonly id: string;
  readonly roleIds: readonly string[];
}

export function isBot(bot: BotIdentity, id: string): boolean {
  return id === bot.id || bot.roleIds.includes(id);
}

/** Removes mentions of the bot, and replaces those of people with their names. */
export function messageText({ content, mentions }: DiscordMessage, bot: BotIdentity, title: string | null): string {
  const named = content.replace(/<@[!&]?(\d+)>([,:]? ?)/g, (all, id: string, after: string) => {
    const user = mentions.find((mentioned) => mentioned.id === id);
    return isBot(bot, id) ? "" : user ? `@${displayName(user)}${after}` : all;
  });
  return [title, named.trim()].filter(Boolean).join("\n\n");
}

/** 0 if the message was never edited. */
export function editedAt({ edited_timestamp: time }: DiscordMessage): number {
  return (time && Date.parse(time)) || 0;
}

/** Without the content intent, Discord empties every message that neither mentions the bot nor is a DM. */
export function isEmpty(message: DiscordMessage): boolean {
  return (
    message.content === "" &&
    allAttachments(message).length + message.sticker_items.length + message.message_snapshots.length === 0
  );
}

/** What the Gateway has to look up before a plain message can be delivered. */
export interface PlainMessageContext {
  readonly bot: BotIdentity;
  /** The message that it replies to is pi's or an allowed person's, so pi may be shown that too. */
  readonly mayQuote: boolean;
  /** The title of the forum post whose first message it is. */
  readonly title: string | null;
  /** The channel that its thread is in, or will be in. */
  readonly parentId: string | null;
  /** It is in a channel, so a thread has to be created from it. */
  readonly opensThread: boolean;
  readonly hasContentIntent: boolean;
}

export function toIncomingMessage(message: DiscordMessage, context: PlainMessageContext): IncomingMessage {
  const { id, channel_id: channelId, author, member, referenced_message: replied } = message;
  const { bot, mayQuote, title, parentId, opensThread, hasContentIntent } = context;
  const forwarded = message.message_snapshots.map((snapshot) => quotableText(snapshot.message)).join("\n");
  // The embeds are left out, because a link's preview is text that a stranger wrote.
  const reply = replied && mayQuote ? toQuote("reply", { ...replied, embeds: [] }) : undefined;
  const quote: Quote | undefined = forwarded ? { kind: "picked", author: "someone", text: forwarded } : reply;
  return {
    id,
    kind: "prompt",
    author: { id: author.id, name: member?.nick ?? displayName(author) },
    text: messageText(message, bot, title),
    quote: quote?.text ? quote : undefined,
    attached: toAttachments(allAttachments(message, mayQuote), { channelId, messageId: id }),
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
