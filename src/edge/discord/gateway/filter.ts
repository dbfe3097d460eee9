/** Which of the messages that the Gateway brings may be meant for pi. */
import { type AllowList, isAllowed } from "../access/allow-list.ts";
import type { DiscordMessage } from "../api/message.ts";
import { type BotIdentity, isBot } from "../api/plain-message.ts";

/** The types of message that people write. All others are Discord's own, such as "pinned a message". */
const [DEFAULT, REPLY] = [0, 19];

/** This reads the text and not `mentions`, where Discord also lists the bot for a mere reply to one of its messages. */
export function mentionsBot({ content, mention_roles: roles }: DiscordMessage, bot: BotIdentity): boolean {
  // Without the content intent, a mention of the bot's role comes with no text.
  if (roles.some((id) => isBot(bot, id))) return true;
  return [...content.matchAll(/<@[!&]?(\d+)>/g)].some(([, id = ""]) => isBot(bot, id));
}

/** A person wrote it, did not address it to someone else, and is allowed or may turn out to be. */
export function isCandidate(message: DiscordMessage, bot: BotIdentity, allowList: AllowList): boolean {
  const { author, webhook_id, type, content, member } = message;
  if (author.bot || webhook_id || (type !== DEFAULT && type !== REPLY)) return false;
  const [opening, addressee] = /^\s*(?:<@[!&]?(\d+)>|@everyone\b|@here\b)/.exec(content) ?? [];
  if (opening !== undefined && !isBot(bot, addressee ?? "")) return false;
  return isAllowed(allowList, author.id, member?.roles ?? null) !== false;
}
