/** Which of Discord's messages are for pi, and what they say to it. */
import { type Allowed, isAllowed } from "../access/rule.ts";
import { allAttachments, type DiscordMessage, filesOf, nameOf, quoteOf, wordsOf } from "../discord/message.ts";
import type { Letter, Quote } from "../thread/state.ts";

/** How the bot can be mentioned: as a user, or by the role that Discord makes for it in each server. */
export interface Bot {
  readonly id: string;
  readonly roleIds: readonly string[];
}

const [DEFAULT, REPLY] = [0, 19];

function isBot(bot: Bot, id: string): boolean {
  return id === bot.id || bot.roleIds.includes(id);
}

/** A reply to the bot lists it among the mentions too, which is not a call for a new thread. */
export function mentionsBot({ content, mention_roles: roles }: DiscordMessage, bot: Bot): boolean {
  // Without the content intent, a mention of the bot's role comes with no words.
  if (roles.some((id) => isBot(bot, id))) return true;
  return [...content.matchAll(/<@[!&]?(\d+)>/g)].some(([, id = ""]) => isBot(bot, id));
}

/** Whether a person wrote it, to pi rather than to someone else, and may be allowed. */
export function isCandidate(message: DiscordMessage, bot: Bot, allowed: Allowed): boolean {
  const { author, webhook_id, type, content, member } = message;
  if (author.bot || webhook_id || (type !== DEFAULT && type !== REPLY)) return false;
  const [opening, addressee] = /^\s*(?:<@[!&]?(\d+)>|@everyone\b|@here\b)/.exec(content) ?? [];
  if (opening !== undefined && !isBot(bot, addressee ?? "")) return false;
  return isAllowed(allowed, author.id, member?.roles ?? null) !== false;
}

export function textOf({ content, mentions }: DiscordMessage, bot: Bot, title: string | null): string {
  const named = content.replace(/<@[!&]?(\d+)>([,:]? ?)/g, (all, id: string, after: string) => {
    const user = mentions.find((mentioned) => mentioned.id === id);
    return isBot(bot, id) ? "" : user ? `@${nameOf(user)}${after}` : all;
  });
  return [title, named.trim()].filter(Boolean).join("\n\n");
}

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

/** `mayQuote` says that what it replies to is pi's or an allowed person's. `title` is that of a forum post. */
export function letterOf(message: DiscordMessage, bot: Bot, mayQuote: boolean, title: string | null): Letter {
  const { id, channel_id: channelId, author, member, referenced_message: replied } = message;
  const forwarded = message.message_snapshots.map((snapshot) => wordsOf(snapshot.message)).join("\n");
  // A link's preview is a stranger's words.
  const reply = replied && mayQuote ? quoteOf("reply", { ...replied, embeds: [] }) : undefined;
  const quote: Quote | undefined = forwarded ? { kind: "picked", author: "someone", text: forwarded } : reply;
  return {
    id,
    kind: "prompt",
    author: { id: author.id, name: member?.nick ?? nameOf(author) },
    text: textOf(message, bot, title),
    quote: quote?.text ? quote : undefined,
    attached: filesOf(allAttachments(message, mayQuote), { channelId, messageId: id }),
    plainIn: channelId,
  };
}
