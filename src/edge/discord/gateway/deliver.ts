/** Delivers one queued item to its Thread, after looking up what the event leaves out. Throws if it must be repeated. */
import * as v from "valibot";
import { isUserAllowed } from "../access/members.ts";
import { allAttachments, CONVERSATION_TYPES, type DiscordMessage, toAttachments } from "../api/message.ts";
import { type BotIdentity, editedAt, isEmpty, messageText, toIncomingMessage } from "../api/plain-message.ts";
import { readDiscord } from "../api/rest.ts";
import { callThread, type Env, settingsOf } from "../env.ts";
import type { Delivered, QueueItem, Route } from "./queue-item.ts";

const channelSchema = v.object({
  type: v.number(),
  name: v.nullish(v.string()),
  parent_id: v.nullish(v.string(), null),
});

const NOT_DELIVERED: Delivered = { threadId: null };

export interface BotState {
  readonly bot: BotIdentity;
  readonly hasContentIntent: boolean;
}

export async function deliver(env: Env, state: BotState, item: QueueItem, route: Route): Promise<Delivered> {
  if (item.kind === "create") return deliverMessage(env, state, item.message, route);
  if (route === null) return NOT_DELIVERED;
  if ("message" in item) return deliverEdit(env, state, item.message, route);
  await callThread(env, route, (thread) =>
    item.kind === "delete"
      ? thread.messageChanged(route, item.messageId, 0, { kind: "delete" })
      : thread.threadDeleted(route),
  );
  return { threadId: route };
}

async function deliverMessage(
  env: Env,
  { bot, hasContentIntent }: BotState,
  message: DiscordMessage,
  route: Route,
): Promise<Delivered> {
  const { id, channel_id: channelId } = message;
  if (!(await isAuthorAllowed(env, message))) return NOT_DELIVERED;
  // The event does not say whether its channel is a thread.
  const channel = route === null ? await fetchChannel(env, channelId) : null;
  if (route === null && !channel) return NOT_DELIVERED;
  const opensThread = channel !== null && !CONVERSATION_TYPES.includes(channel.type);
  const incoming = toIncomingMessage(message, {
    bot,
    mayQuote: await mayQuote(env, bot, message),
    title: await forumTitleOf(env, message),
    parentId: opensThread ? channelId : (channel?.parent_id ?? null),
    opensThread,
    hasContentIntent,
  });
  // A thread takes the id of the message that it is created from.
  const threadId = opensThread ? id : channelId;
  await callThread(env, threadId, (thread) => thread.receiveMessage(threadId, incoming));
  return { threadId };
}

async function deliverEdit(env: Env, { bot }: BotState, message: DiscordMessage, threadId: string): Promise<Delivered> {
  // Someone who is no longer allowed can still edit what they wrote.
  if (isEmpty(message) || !(await isAuthorAllowed(env, message))) return NOT_DELIVERED;
  const text = messageText(message, bot, await forumTitleOf(env, message));
  const files = toAttachments(allAttachments(message, await mayQuote(env, bot, message)), null)?.files ?? [];
  await callThread(env, threadId, (thread) =>
    thread.messageChanged(threadId, message.id, editedAt(message), { kind: "edit", text, files }),
  );
  return { threadId };
}

function isAuthorAllowed(env: Env, { author, member }: DiscordMessage): Promise<boolean> {
  return isUserAllowed(env, author.id, member?.roles ?? null);
}

/** Whether the message replies to one of pi's, or to one of an allowed person's. */
async function mayQuote(env: Env, bot: BotIdentity, { referenced_message: replied }: DiscordMessage): Promise<boolean> {
  if (!replied) return false;
  if (replied.author.id === bot.id) return true;
  return !replied.author.bot && !replied.webhook_id && isUserAllowed(env, replied.author.id, null);
}

/** A forum post's first message has the post's id, and the post's title is part of the task. */
async function forumTitleOf(env: Env, { id, channel_id: channelId }: DiscordMessage): Promise<string | null> {
  return id === channelId ? ((await fetchChannel(env, channelId))?.name ?? null) : null;
}

function fetchChannel(env: Env, channelId: string): Promise<v.InferOutput<typeof channelSchema> | null> {
  return readDiscord(settingsOf(env), { kind: "channel", channelId }, channelSchema);
}
