/** Which of the messages that the Gateway brings may be meant for pi. */
import { MessageType } from "discord-api-types/v10";
import { type AllowList, isAllowed } from "../access/allow-list.ts";
import type { DiscordMessage } from "../api/message.ts";
import { type BotIdentity, mentionsBot } from "../api/plain-message.ts";

/** The types of message that people write. All others are Discord's own, such as "pinned a message". */
const WRITTEN_TYPES = [MessageType.Default, MessageType.Reply];

/** A person wrote it, did not address it to someone else, and is allowed or may turn out to be. */
export function isCandidate(message: DiscordMessage, bot: BotIdentity, allowList: AllowList, isDm: boolean): boolean {
  const { author, webhook_id, type, content, member } = message;
  if (author.bot || webhook_id || !WRITTEN_TYPES.includes(type)) return false;
  const addressesOthers = /^\s*(<@[!&]?\d+>|@everyone\b|@here\b)/.test(content);
  if (addressesOthers && !isDm && !mentionsBot(message, bot)) return false;
  return isAllowed(allowList, author.id, member?.roles ?? null) !== false;
}
