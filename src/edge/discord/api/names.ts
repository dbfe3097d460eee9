/** Replaces the mentions of channels, roles and people that a message gives only by id with the names that people see. */
import * as v from "valibot";
import type { EdgeSettings } from "../../../protocol/settings.ts";
import type { MessageContent } from "../../conversation/message.ts";
import { withTimeout } from "../../runtime/timers.ts";
import { displayName, userSchema } from "./message.ts";
import { fetchChannel, readDiscord } from "./rest.ts";
import { replaceOutsideCode } from "./visible-text.ts";

const MENTION = /<(#|@&|@!?)(\d+)>/g;
const LOOKUPS = 10;
/** A command must be answered within 3 s. A name that takes longer, or that the bot may not see, stays an id. */
const TIMEOUT_MS = 1_200;

const rolesSchema = v.array(v.object({ id: v.string(), name: v.string() }));
const memberSchema = v.object({ nick: v.nullish(v.string()), user: userSchema });

/** `channelId` is the channel in which the message was written. */
export async function withNames<Content extends Pick<MessageContent, "text" | "quote">>(
  settings: EdgeSettings,
  channelId: string,
  content: Content,
): Promise<Content> {
  const { text, quote } = content;
  const mentions = new Map(
    [...`${text} ${quote?.text}`.matchAll(MENTION)].map(([all, kind = "", id = ""]) => [all, { kind, id }]),
  );
  if (mentions.size === 0) return content;
  let guild: Promise<string | null | undefined> | undefined;
  async function nameOf(kind: string, id: string): Promise<string | null | undefined> {
    if (kind === "#") return (await fetchChannel(settings, id))?.name;
    const guildId = await (guild ??= fetchChannel(settings, channelId).then((channel) => channel?.guild_id));
    if (!guildId) return null;
    if (kind === "@&")
      return (await readDiscord(settings, { kind: "roles", guildId }, rolesSchema))?.find((role) => role.id === id)
        ?.name;
    const member = await readDiscord(settings, { kind: "member", guildId, userId: id }, memberSchema);
    return member && (member.nick ?? displayName(member.user));
  }
  const names = new Map<string, string>();
  const lookups = [...mentions].slice(0, LOOKUPS).map(async ([mention, { kind, id }]) => {
    const name = await nameOf(kind, id);
    if (name) names.set(mention, kind.charAt(0) + name);
  });
  await withTimeout(Promise.allSettled(lookups), TIMEOUT_MS);
  const named = (raw: string): string => replaceOutsideCode(raw, MENTION, (mention) => names.get(mention) ?? mention);
  return { ...content, text: named(text), quote: quote && { ...quote, text: named(quote.text) } };
}
