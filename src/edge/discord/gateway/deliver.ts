/** Delivers one queued item to its Thread, after looking up what the event leaves out. Throws if it must be repeated. */
import type { Target } from "../../conversation/placement.ts";
import { ChannelProjects, findLabel } from "../../hub/channel-projects.ts";
import { type AllowList, isUserAllowed } from "../access.ts";
import { CONVERSATION_TYPES, type DiscordMessage } from "../api/message.ts";
import { type BotIdentity, editedAt, isEmpty, messageText, toIncomingMessage } from "../api/plain-message.ts";
import { fetchChannel } from "../api/rest.ts";
import { callHub, callThread, type Env, settingsOf } from "../env.ts";
import { readContent } from "../read-message.ts";
import type { Delivered, QueueItem, Route } from "./delivery-queue.ts";

const NOT_DELIVERED: Delivered = { threadId: null };

/** The channels in which a mention has opened a thread. They never become threads, so each is looked up only once. */
const parentChannels = new Set<string>();

interface BotState {
  readonly bot: BotIdentity;
  readonly hasContentIntent: boolean;
  allowedFor(messageId: string): AllowList;
}

export async function deliver(env: Env, state: BotState, item: QueueItem, route: Route): Promise<Delivered> {
  if (item.kind === "create") return deliverMessage(env, state, item.message, route);
  if (route === null) return NOT_DELIVERED;
  if ("message" in item) return deliverEdit(env, state, item.message, route);
  await callThread(env, route, (thread) => {
    if (item.kind === "missed-changes") return thread.changesMissed(route, item.sinceId);
    return item.kind === "delete"
      ? thread.messageChanged(route, item.messageId, 0, { kind: "delete" })
      : thread.threadDeleted(route);
  });
  return { threadId: route };
}

async function deliverMessage(env: Env, state: BotState, message: DiscordMessage, route: Route): Promise<Delivered> {
  const { id, channel_id: channelId } = message;
  const { bot, hasContentIntent } = state;
  if (!(await isAuthorAllowed(env, state, message))) return NOT_DELIVERED;
  // The event does not say whether its channel is a thread.
  const isUnknown = route === null && !parentChannels.has(channelId);
  const channel = isUnknown ? await fetchChannel(settingsOf(env), channelId) : null;
  if (isUnknown && !channel) return NOT_DELIVERED;
  if (channel && !CONVERSATION_TYPES.includes(channel.type)) parentChannels.add(channelId);
  const opensThread = route === null && parentChannels.has(channelId);
  const parentId = opensThread ? channelId : (channel?.parent_id ?? null);
  const incoming = toIncomingMessage(message, await readContent(env, bot, message), {
    parentId,
    opensThread,
    hasContentIntent,
  });
  // Only a mention that starts a conversation has no route yet.
  const target = route === null ? await findNamedProject(env, messageText(message, bot), message, parentId) : null;
  if (target) incoming.placement = { parentId, target };
  // A thread takes the id of the message that it is created from.
  const threadId = opensThread ? id : (route ?? channelId);
  await callThread(env, threadId, (thread) => thread.receiveMessage(threadId, incoming));
  return { threadId };
}

/** A mention can start with its project, as in "@pi api: fix the expiry bug". The name stays a part of its text. */
async function findNamedProject(
  env: Env,
  text: string,
  { author }: DiscordMessage,
  parentId: string | null,
): Promise<Target | null> {
  if (findLabel(text) === null) return null;
  return callHub(env, ChannelProjects).findNamed(text, { authorId: author.id, parentId });
}

async function deliverEdit(env: Env, state: BotState, message: DiscordMessage, threadId: string): Promise<Delivered> {
  // Someone who is no longer allowed can still edit what they wrote.
  if (isEmpty(message) || !(await isAuthorAllowed(env, state, message))) return NOT_DELIVERED;
  const { text, postTitle, attached } = await readContent(env, state.bot, message);
  const change = { kind: "edit", text, postTitle, files: attached?.files ?? [] } as const;
  await callThread(env, threadId, (thread) => thread.messageChanged(threadId, message.id, editedAt(message), change));
  return { threadId };
}

function isAuthorAllowed(env: Env, state: BotState, { id, author, member }: DiscordMessage): Promise<boolean> {
  return isUserAllowed(env, author.id, member?.roles ?? null, state.allowedFor(id));
}
