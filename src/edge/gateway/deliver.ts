/** Takes one stored item to its Thread, asking Discord for what the event left out. Throws if it must be repeated. */
import * as v from "valibot";
import { mayDrive } from "../access/members.ts";
import { allAttachments, CONVERSATION_TYPES, type DiscordMessage, filesOf } from "../discord/message.ts";
import { readDiscord } from "../discord/rest.ts";
import { callThread, type Env, settingsOf } from "../env.ts";
import type { Heard } from "../thread/plain.ts";
import type { Delivered, Item, Route } from "./items.ts";
import { type Bot, editedAt, isEmpty, letterOf, textOf } from "./sift.ts";

const channelSchema = v.object({
  type: v.number(),
  name: v.nullish(v.string()),
  parent_id: v.nullish(v.string(), null),
});
const NOWHERE: Delivered = { conversation: null };

export interface Reader {
  readonly bot: Bot;
  readonly hasContent: boolean;
}

export async function deliver(env: Env, reader: Reader, item: Item, route: Route): Promise<Delivered> {
  const tell = async (conversation: string, heard: Heard): Promise<Delivered> => {
    await callThread(env, conversation, (thread) => thread.hear(conversation, heard));
    return { conversation };
  };
  const id = item.messageId;
  if (item.kind === "create") return deliverNew(env, reader, item.message, route, tell);
  if (route === null) return NOWHERE;
  if (!("message" in item)) {
    return tell(
      route,
      item.kind === "delete" ? { kind: "changed", id, at: 0, change: { kind: "delete" } } : { kind: "thread-deleted" },
    );
  }
  const { message } = item;
  // Someone whose role was taken away can still edit what they wrote.
  if (isEmpty(message) || !(await mayDrive(env, message.author.id, message.member?.roles ?? null))) return NOWHERE;
  const text = textOf(message, reader.bot, await titleOf(env, message));
  const files = filesOf(allAttachments(message, await mayQuote(env, reader.bot, message)), null)?.files ?? [];
  return tell(route, { kind: "changed", id, at: editedAt(message), change: { kind: "edit", text, files } });
}

async function deliverNew(
  env: Env,
  { bot, hasContent }: Reader,
  message: DiscordMessage,
  route: Route,
  tell: (conversation: string, heard: Heard) => Promise<Delivered>,
): Promise<Delivered> {
  const { id, channel_id: channelId, author, member } = message;
  if (!(await mayDrive(env, author.id, member?.roles ?? null))) return NOWHERE;
  // The event does not say whether its channel is a thread.
  const channel =
    route === null ? await readDiscord(settingsOf(env), { kind: "channel", channelId }, channelSchema) : null;
  if (route === null && !channel) return NOWHERE;
  const opens = channel !== null && !CONVERSATION_TYPES.includes(channel.type);
  const letter = letterOf(message, bot, await mayQuote(env, bot, message), await titleOf(env, message));
  return tell(opens ? id : channelId, {
    kind: "said",
    letter: { ...letter, wish: { parentId: opens ? channelId : (channel?.parent_id ?? null) } },
    editedAt: editedAt(message),
    opens,
    isWithheld: !hasContent && isEmpty(message),
  });
}

/** Whether what it replies to is pi's, or an allowed person's. */
async function mayQuote(env: Env, bot: Bot, { referenced_message: replied }: DiscordMessage): Promise<boolean> {
  if (!replied) return false;
  return (
    replied.author.id === bot.id ||
    (!replied.author.bot && !replied.webhook_id && mayDrive(env, replied.author.id, null))
  );
}

/** A forum post's first message has the post's id, and its title is part of the task. */
async function titleOf(env: Env, { id, channel_id: channelId }: DiscordMessage): Promise<string | null> {
  if (id !== channelId) return null;
  return (await readDiscord(settingsOf(env), { kind: "channel", channelId }, channelSchema))?.name ?? null;
}
