/** Serializes the stand-in's users, channels and messages as Discord's API does. */
import { extname } from "node:path";
import { ChannelType, PermissionFlagsBits, ThreadAutoArchiveDuration } from "discord-api-types/v10";
import { attachmentUrl } from "./files.ts";
import type { Attachment, Channel, Message, User, World } from "./world.ts";

const FIXED_DATE = "2020-01-01T00:00:00.000Z";

export function userJson({ id, username, bot }: User): object {
  return { id, username, global_name: null, discriminator: "0", avatar: null, ...(bot ? { bot } : {}) };
}

export function memberJson({ roles = [] }: User): object {
  return { nick: null, roles, joined_at: FIXED_DATE, flags: 0 };
}

export function attachmentJson(world: World, file: Attachment): object {
  const extension = extname(file.name);
  // Discord replaces a name that has special characters, and gives the real one, without its extension, as the title.
  const names = /^[\w.-]+$/.test(file.name)
    ? { filename: file.name }
    : { filename: `file-${file.id}${extension}`, title: file.name.slice(0, file.name.length - extension.length) };
  return { id: file.id, ...names, size: file.bytes.length, url: attachmentUrl(world, file) };
}

export function channelJson(world: World, { id, type, name, parentId, messages, state, tags }: Channel): object {
  const thread = {
    archived: state !== "open",
    locked: state === "locked",
    auto_archive_duration: ThreadAutoArchiveDuration.OneDay,
    archive_timestamp: FIXED_DATE,
  };
  return {
    id,
    type,
    last_message_id: messages.at(-1)?.id ?? null,
    ...(type === ChannelType.DM ? {} : { name, guild_id: world.guildId, parent_id: parentId }),
    ...(type === ChannelType.PublicThread ? { thread_metadata: thread } : {}),
    ...(type === ChannelType.GuildForum ? { available_tags: tags } : {}),
  };
}

/**
 * Without the Message Content intent, the bot sees the content of only its own messages, DMs, and messages that mention
 * it.
 */
export function messageJson(world: World, message: Message, hasContent: boolean): object {
  const { id, channelId, author, content, components, flags, files, callerId, type, replyTo, editedAt, reactions } =
    message;
  const mentioned = (pattern: RegExp): string[] => [...content.matchAll(pattern)].map(([, each = ""]) => each);
  const mentions = mentioned(/<@!?(\d+)>/g).flatMap((each) => world.members.get(each) ?? []);
  const isReadable =
    hasContent ||
    author === world.bot ||
    mentions.includes(world.bot) ||
    world.channels.get(channelId)?.type === ChannelType.DM;
  return {
    id,
    type,
    channel_id: channelId,
    author: userJson(author),
    content: isReadable ? content : "",
    components,
    flags,
    embeds: [],
    attachments: isReadable ? files.map((file) => attachmentJson(world, file)) : [],
    mentions: mentions.map(userJson),
    ...(reactions.size > 0 && {
      reactions: [...reactions].map((name) => ({ count: 1, me: true, emoji: { id: null, name } })),
    }),
    mention_roles: mentioned(/<@&(\d+)>/g),
    edited_timestamp: editedAt === null ? null : new Date(editedAt).toISOString(),
    ...(callerId === null ? {} : { webhook_id: author.id }),
    ...(replyTo
      ? {
          referenced_message: isDeleted(world, replyTo)
            ? null
            : messageJson(world, { ...replyTo, replyTo: null }, hasContent),
        }
      : {}),
    ...(id !== channelId && world.channels.has(id) ? { thread: { id } } : {}),
    ...(isReadable ? message.extra : {}),
  };
}

function isDeleted(world: World, { id, channelId }: Message): boolean {
  return !world.channels.get(channelId)?.messages.some((each) => each.id === id);
}

/** Everyone may read every channel, unless its overwrites say otherwise. */
export function rolesJson({ guildId, roles }: World): object[] {
  const everyone = PermissionFlagsBits.ViewChannel | PermissionFlagsBits.ReadMessageHistory;
  return [
    { id: guildId, name: "@everyone", permissions: String(everyone) },
    ...[...roles].map(([id, name]) => ({ id, name, permissions: "0" })),
  ];
}

export function guildJson(world: World): object {
  const { guildId: id, botRoleId, bot, owner } = world;
  const open = [...world.channels.values()].filter(({ type, state }) => type !== ChannelType.DM && state === "open");
  const listed = (isThread: boolean): object[] =>
    open
      .filter(({ type }) => (type === ChannelType.PublicThread) === isThread)
      .map((channel) => channelJson(world, channel));
  return {
    id,
    name: "playground",
    owner_id: owner.id,
    joined_at: FIXED_DATE,
    roles: [
      { id, name: "@everyone", permissions: "0" },
      { id: botRoleId, name: bot.username, permissions: "0", tags: { bot_id: bot.id } },
    ],
    channels: listed(false),
    threads: listed(true),
    members: [{ ...memberJson(bot), user: userJson(bot) }],
  };
}
