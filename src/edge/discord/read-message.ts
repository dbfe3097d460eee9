/**
 * Reads a message as pi gets it, looking up what Discord's event leaves out. Apart from `withNames`, each function
 * throws if it must be repeated.
 */
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import type { EdgeSettings } from "../../protocol/settings.ts";
import type { MessageContent, Quote } from "../conversation/message.ts";
import type { FetchedMessage, Rechecked, RecheckRequest } from "../conversation/next-submission.ts";
import { withTimeout } from "../runtime/timeouts.ts";
import { isUserAllowed } from "./access.ts";
import {
  type DiscordMessage,
  displayName,
  fileNameOf,
  messageSchema,
  replaceOutsideCode,
  toQuote,
  userSchema,
} from "./api/message.ts";
import { type BotIdentity, contentOf, editedAt, isEmpty, mentionsBot, type PlainContent } from "./api/plain-message.ts";
import { callAndWaitForRateLimit, fetchChannel, readDiscord } from "./api/rest.ts";
import { applicationOf } from "./application.ts";
import { callGateway, type Env, settingsOf } from "./env.ts";

export async function readContent(env: Env, bot: BotIdentity, message: DiscordMessage): Promise<PlainContent> {
  const { id, channel_id: channelId } = message;
  const settings = settingsOf(env);
  // A forum post's first message has the post's id, and the post's title is part of the task.
  const title = id === channelId ? ((await fetchChannel(settings, channelId))?.name ?? null) : null;
  return withNames(
    settings,
    channelId,
    contentOf(message, { bot, title, quoteKind: await quoteKindOf(env, bot, message) }),
  );
}

/** A reply to a person who is not allowed may be mere conversation, so pi gets their text only if it is mentioned. */
async function quoteKindOf(env: Env, bot: BotIdentity, message: DiscordMessage): Promise<Quote["kind"] | null> {
  const replied = message.referenced_message;
  if (!replied) return null;
  if (replied.author.id === bot.id) return "reply";
  if (replied.author.bot || replied.webhook_id) return "picked";
  if (await isUserAllowed(env, replied.author.id, null)) return "reply";
  return mentionsBot(message, bot) ? "picked" : null;
}

export async function recheck(env: Env, { address, authorId, starterOf }: RecheckRequest): Promise<Rechecked> {
  const [fetched, isAllowed, starter] = await Promise.all([
    address ? fetchMessage(env, address) : ({ kind: "unavailable" } as const),
    authorId === null || isUserAllowed(env, authorId, null),
    starterOf ? fetchStarter(env, starterOf) : undefined,
  ]);
  return { fetched, isAllowed, starter };
}

async function fetchMessage(env: Env, address: NonNullable<RecheckRequest["address"]>): Promise<FetchedMessage> {
  const result = await callAndWaitForRateLimit(settingsOf(env), { kind: "message", ...address });
  if (result.kind === "refused")
    return { kind: result.code === RESTJSONErrorCodes.UnknownMessage ? "deleted" : "unavailable" };
  if (result.kind !== "ok") throw new Error(`Discord did not return a message (${result.kind}).`);
  const { success, output: message } = v.safeParse(messageSchema, result.json);
  if (!success || isEmpty(message)) return { kind: "unavailable" };
  // Only the Gateway knows the bot's roles.
  const bot =
    message.mention_roles.length > 0
      ? await callGateway(env, (gateway) => gateway.botIdentity())
      : { id: (await applicationOf(env)).botId, roleIds: [] };
  const { text, postTitle, quote, attached } = await readContent(env, bot, message);
  return { kind: "found", text, postTitle, quote, files: attached?.files ?? [], editedAt: editedAt(message) };
}

/** The message has the thread's id. A forum post's is in the thread, and any other thread's is in its channel. */
async function fetchStarter(
  env: Env,
  { threadId, parentId }: NonNullable<RecheckRequest["starterOf"]>,
): Promise<Quote | undefined> {
  const settings = settingsOf(env);
  const fetchFrom = (channelId: string): Promise<DiscordMessage | null> =>
    readDiscord(settings, { kind: "message", channelId, messageId: threadId }, messageSchema);
  const [inThread, inParent] = await Promise.all([fetchFrom(threadId), fetchFrom(parentId)]);
  const message = inThread ?? inParent;
  if (!message || message.author.id === (await applicationOf(env)).botId) return undefined;
  const title = inThread && (await fetchChannel(settings, threadId))?.name;
  const quote = toQuote("picked", message);
  const text = [title, quote.text, ...message.attachments.map((file) => `${fileNameOf(file)}: ${file.url}`)]
    .filter(Boolean)
    .join("\n\n");
  return text === "" ? undefined : withNames(settings, threadId, { ...quote, text });
}

const MENTION = /<(#|@&|@!?)(\d+)>/g;
const LOOKUPS = 10;
/** A command must be answered within 3 s. A name that takes longer, or that the bot may not see, stays an id. */
const TIMEOUT_MS = 1_200;

const rolesSchema = v.array(v.object({ id: v.string(), name: v.string() }));
const memberSchema = v.object({ nick: v.nullish(v.string()), user: userSchema });

/**
 * Replaces the mentions of channels, roles and people that a message gives only by id with the names that people see.
 * `channelId` is the channel in which the message was written.
 */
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
