/**
 * The state of the Discord stand-in: one guild with its users, channels and messages, and Discord's rules for changing
 * them.
 */
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { type APIOverwrite, ChannelType, MessageFlags, MessageType, RESTJSONErrorCodes } from "discord-api-types/v10";
import type { CommandForm, MessageForm } from "./forms.ts";
import { invalidFormBody, ApiError } from "./api-error.ts";

export interface User {
  readonly id: string;
  readonly username: string;
  readonly bot?: boolean;
  readonly roles?: readonly string[];
}

export interface Channel {
  readonly id: string;
  readonly type: number;
  name: string;
  readonly parentId: string | null;
  readonly recipientId: string | null;
  readonly messages: Message[];
  state: "open" | "archived" | "locked" | "deleted";
  /** The actions that the bot has no permission for in this channel. */
  readonly denied: Set<"view" | "send" | "threads" | "react" | "attach" | "rename">;
  /** A forum's tags, of which each post must have one if there are any. For a post, those that it has. */
  tags: readonly Tag[];
  /** The ids of the people who have joined a thread, and are therefore notified of it. */
  readonly members: Set<string>;
  /** They are only reported. What the bot itself may do is in `denied`. */
  overwrites: readonly APIOverwrite[];
}

interface Tag {
  readonly id: string;
  readonly name: string;
  /** Only someone with "Manage Threads" may apply it. */
  readonly moderated: boolean;
}

export interface Upload {
  readonly name: string;
  readonly bytes: Uint8Array;
}

export interface Attachment extends Upload {
  readonly id: string;
}

export interface Message {
  readonly id: string;
  readonly channelId: string;
  readonly author: User;
  content: string;
  components: MessageForm["components"];
  flags: number;
  files: readonly Attachment[];
  readonly type: MessageType;
  readonly replyTo: Message | null;
  /** The bot's own reactions to this message. */
  readonly reactions: Set<string>;
  editedAt: number | null;
  /** The mentions that notified someone. */
  readonly pinged: readonly string[];
  /** If this message responds to an interaction, the id of the user who started that interaction. */
  readonly callerId: string | null;
  edits: number;
  /** More fields of the API's message, such as the `embeds` of another bot's alert. */
  readonly extra: object;
  readonly nonce: string | undefined;
}

/** The events that the Gateway dispatches to the bot. */
export type WorldEvent =
  | { readonly name: "MESSAGE_CREATE" | "MESSAGE_UPDATE" | "MESSAGE_DELETE"; readonly message: Message }
  | { readonly name: "THREAD_CREATE" | "THREAD_DELETE"; readonly channel: Channel };

interface MessageOptions {
  readonly files?: readonly Upload[];
  readonly callerId?: string;
  readonly replyTo?: Message | undefined;
  readonly type?: number;
  readonly id?: string;
  readonly extra?: object;
  readonly nonce?: string | undefined;
}

const DISCORD_EPOCH = 1_420_070_400_000n;

export class World extends EventEmitter<{ change: []; event: [WorldEvent] }> {
  readonly keys = generateKeyPairSync("ed25519");
  readonly botToken = `stand-in.${randomBytes(24).toString("base64url")}`;
  #lastId = 0n;
  readonly guildId = this.newId();
  readonly bot: User = { id: this.newId(), username: "pi", bot: true };
  readonly owner: User = { id: this.newId(), username: "you" };
  readonly channels = new Map<string, Channel>();
  readonly general = this.addChannel("general");
  readonly botRoleId = this.newId();
  /** The guild's members: the owner, the bot, and every user who has written in the guild. */
  readonly members = new Map([this.owner, this.bot].map((user) => [user.id, user]));
  /** The names of the guild's roles, by id. */
  readonly roles = new Map([[this.botRoleId, this.bot.username]]);
  readonly attachments = new Map<string, Attachment>();
  /** The origin that serves attachments. */
  fileHost = "";
  /** How long a link to an attachment stays valid. */
  linkLifeMs = 24 * 60 * 60_000;
  uploadLimit = 10 * 1024 * 1024;
  hasContentIntent = true;
  /** The bot's permission bits in the guild, or null if the bot has not been invited. */
  permissions: string | null = "309237763136";
  commands: CommandForm[] = [];
  /** Descriptions of the bot's requests that broke Discord's rules. */
  readonly violations: string[] = [];
  nonceLifeMs = 3 * 60_000;
  readonly #nonces = new Map<string, { readonly at: number; readonly message: Message }>();

  get publicKey(): string {
    return Buffer.from(this.keys.publicKey.export({ format: "jwk" }).x ?? "", "base64url").toString("hex");
  }

  newId(): string {
    const now = (BigInt(Date.now()) - DISCORD_EPOCH) << 22n;
    this.#lastId = now > this.#lastId ? now : this.#lastId + 1n;
    return String(this.#lastId);
  }

  addChannel(name: string, more: Partial<Pick<Channel, "id" | "type" | "parentId" | "recipientId">> = {}): Channel {
    const plain = { id: this.newId(), type: ChannelType.GuildText, parentId: null, recipientId: null };
    const channel: Channel = {
      ...plain,
      ...more,
      name,
      messages: [],
      state: "open",
      denied: new Set(),
      tags: [],
      members: new Set(),
      overwrites: [],
    };
    this.channels.set(channel.id, channel);
    if (channel.type === ChannelType.PublicThread) this.emit("event", { name: "THREAD_CREATE", channel });
    this.emit("change");
    return channel;
  }

  deleteThread(channel: Channel): void {
    channel.state = "deleted";
    this.#publish({ name: "THREAD_DELETE", channel });
  }

  rename(channel: Channel, name: string): void {
    if (channel.type !== ChannelType.PublicThread) throw invalidFormBody("the bot renames only threads");
    if (channel.denied.has("rename"))
      throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
    if (channel.state !== "open")
      throw new ApiError(400, RESTJSONErrorCodes.InvalidActionOnArchivedThread, "Thread is archived");
    channel.name = name;
    this.emit("change");
  }

  archive(channel: Channel): void {
    if (channel.type !== ChannelType.PublicThread) throw invalidFormBody("only a thread can be archived");
    if (channel.state === "open") channel.state = "archived";
    this.emit("change");
  }

  attach(upload: Upload): Attachment {
    const attachment = { ...upload, id: this.newId() };
    this.attachments.set(attachment.id, attachment);
    return attachment;
  }

  /** Adds a plain message from a user. */
  write(channel: Channel, author: User, content: string, extras: MessageOptions = {}): Message {
    if (channel.type !== ChannelType.DM) this.members.set(author.id, author);
    if (channel.state === "archived") channel.state = "open";
    if (channel.type === ChannelType.PublicThread) channel.members.add(author.id);
    return this.append(channel, author, { content, components: [], flags: 0 }, extras);
  }

  /** Creates a forum post, which is a thread whose first message has the thread's id. */
  post(forum: Channel, author: User, title: string, content: string, extras: MessageOptions = {}): Channel {
    const thread = this.addChannel(title, { type: ChannelType.PublicThread, parentId: forum.id });
    this.write(thread, author, content, { ...extras, id: thread.id });
    return thread;
  }

  /**
   * Edits a user's message. Without `content`, it simulates the update that Discord sends when it adds a link preview.
   */
  rewrite(message: Message, content?: string): void {
    if (content !== undefined)
      Object.assign(message, { content, editedAt: Math.max(Date.now(), (message.editedAt ?? 0) + 1) });
    this.#publish({ name: "MESSAGE_UPDATE", message });
  }

  react(channel: Channel, messageId: string, emoji: string, isOn: boolean): void {
    const { reactions } = this.message(channel, messageId);
    if (channel.state !== "open")
      throw new ApiError(400, RESTJSONErrorCodes.InvalidActionOnArchivedThread, "Thread is archived");
    if (isOn && channel.denied.has("react"))
      throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
    if (!/^\p{Extended_Pictographic}\ufe0f?$/u.test(emoji)) throw invalidFormBody("Unknown Emoji");
    if (isOn) reactions.add(emoji);
    else reactions.delete(emoji);
    this.emit("change");
  }

  #publish(event: WorldEvent): void {
    const isPrivate = "message" in event && event.message.flags & MessageFlags.Ephemeral;
    if (!isPrivate) this.emit("event", event);
    this.emit("change");
  }

  channel(id: string): Channel {
    const channel = this.channels.get(id);
    if (!channel || channel.state === "deleted")
      throw new ApiError(404, RESTJSONErrorCodes.UnknownChannel, "Unknown Channel");
    return channel;
  }

  message(channel: Channel, id: string): Message {
    const message = channel.messages.find((candidate) => candidate.id === id);
    if (!message || message.flags & MessageFlags.Ephemeral)
      throw new ApiError(404, RESTJSONErrorCodes.UnknownMessage, "Unknown Message");
    return message;
  }

  dmWith(userId: string): Channel {
    const existing = [...this.channels.values()].find(({ recipientId }) => recipientId === userId);
    return existing ?? this.addChannel("direct messages", { type: ChannelType.DM, recipientId: userId });
  }

  /**
   * Adds a message without checking the bot's permissions, which apply neither to users' messages nor to interaction
   * responses.
   */
  append(channel: Channel, author: User, form: MessageForm, more: MessageOptions = {}): Message {
    const { content, components, flags } = form;
    const { callerId = null, replyTo = null, type = replyTo ? MessageType.Reply : MessageType.Default } = more;
    const files = (more.files ?? []).map((upload) => this.attach(upload));
    if (content.trim() === "" && files.length === 0 && !more.extra && !(flags & MessageFlags.Loading)) {
      throw new ApiError(400, RESTJSONErrorCodes.CannotSendAnEmptyMessage, "Cannot send an empty message");
    }
    const parts = { content: content.trim(), components, flags, files, callerId, pinged: pingsOf(form), edits: 0 };
    const state = {
      type,
      replyTo,
      reactions: new Set<string>(),
      editedAt: null,
      extra: more.extra ?? {},
      nonce: more.nonce,
    };
    const message = { id: more.id ?? this.newId(), channelId: channel.id, author, ...parts, ...state };
    channel.messages.push(message);
    this.#publish({ name: "MESSAGE_CREATE", message });
    return message;
  }

  create(channel: Channel, form: MessageForm, extras: MessageOptions, enforcedNonce: string | undefined): Message {
    if (channel.denied.has("view")) throw new ApiError(403, RESTJSONErrorCodes.MissingAccess, "Missing Access");
    if (channel.state === "locked") throw new ApiError(403, RESTJSONErrorCodes.ThreadLocked, "Thread is locked");
    if (channel.denied.has("send")) {
      throw channel.type === ChannelType.DM
        ? new ApiError(403, RESTJSONErrorCodes.CannotSendMessagesToThisUser, "Cannot send messages to this user")
        : new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
    }
    const { files = [] } = extras;
    if (channel.type === ChannelType.GuildForum)
      throw new ApiError(
        400,
        RESTJSONErrorCodes.CannotSendMessagesInNonTextChannel,
        "Cannot send messages in a non-text channel",
      );
    this.#checkUploads(channel, files);
    const earlier = enforcedNonce === undefined ? undefined : this.#nonces.get(enforcedNonce);
    if (earlier && Date.now() - earlier.at < this.nonceLifeMs) return earlier.message;
    channel.state = "open";
    const message = this.append(channel, this.bot, form, { ...extras, nonce: enforcedNonce });
    if (enforcedNonce !== undefined) this.#nonces.set(enforcedNonce, { at: Date.now(), message });
    return message;
  }

  #checkUploads(channel: Channel, files: readonly Upload[]): void {
    if (files.length > 0 && channel.denied.has("attach"))
      throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
    if (files.some(({ bytes }) => bytes.length > this.uploadLimit))
      throw new ApiError(413, RESTJSONErrorCodes.RequestEntityTooLarge, "Request entity too large");
  }

  /** Any `files` replace those that the message has. */
  edit(message: Message, form: MessageForm, files: readonly Upload[] = []): Message {
    if (this.channel(message.channelId).state !== "open")
      throw new ApiError(400, RESTJSONErrorCodes.InvalidActionOnArchivedThread, "Thread is archived");
    if (message.author !== this.bot)
      throw new ApiError(
        403,
        RESTJSONErrorCodes.CannotEditMessageAuthoredByAnotherUser,
        "Cannot edit a message authored by another user",
      );
    if (form.content.trim() === "" && message.files.length === 0)
      throw new ApiError(400, RESTJSONErrorCodes.CannotSendAnEmptyMessage, "Cannot send an empty message");
    this.#checkUploads(this.channel(message.channelId), files);
    if (files.length > 0) message.files = files.map((upload) => this.attach(upload));
    message.content = form.content.trim();
    message.components = form.components;
    message.flags &= ~MessageFlags.Loading;
    message.edits++;
    message.editedAt = Date.now();
    this.#publish({ name: "MESSAGE_UPDATE", message });
    return message;
  }

  remove(message: Message): void {
    const { messages } = this.channel(message.channelId);
    if (messages.includes(message)) messages.splice(messages.indexOf(message), 1);
    this.#publish({ name: "MESSAGE_DELETE", message });
  }

  startThread(channel: Channel, messageId: string, name: string): Channel {
    if (channel.type !== ChannelType.GuildText)
      throw new ApiError(
        400,
        RESTJSONErrorCodes.CannotExecuteActionOnThisChannelType,
        "Cannot execute action on this channel type",
      );
    if (channel.denied.has("threads"))
      throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
    const { id } = this.message(channel, messageId);
    if (this.channels.has(id))
      throw new ApiError(
        400,
        RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage,
        "A thread has already been created for this message",
      );
    return this.addChannel(name, { id, type: ChannelType.PublicThread, parentId: channel.id });
  }
}

/** Returns the mentions that notify someone. Without `allowed_mentions`, every mention does. */
function pingsOf({ content, allowed_mentions: allowed }: MessageForm): string[] {
  return [...content.matchAll(/@everyone|@here|<@(&?)!?(\d+)>/g)]
    .filter(([, role, id]) => {
      const kind = id === undefined ? "everyone" : role ? "roles" : "users";
      return !allowed || allowed.parse.includes(kind) || (kind === "users" && allowed.users.includes(id ?? ""));
    })
    .map(([mention]) => mention);
}
