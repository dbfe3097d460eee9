/** The stand-in's one server: its people, channels and messages, and Discord's rules for changing them. */
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { type CommandForm, FLAG, type MessageForm } from "./forms.ts";
import { invalid, Refusal } from "./refusal.ts";

export interface User {
  readonly id: string;
  readonly username: string;
  readonly bot?: boolean;
  readonly roles?: readonly string[];
}

export const CHANNEL = { text: 0, dm: 1, voice: 2, thread: 11, forum: 15 } as const;

export interface Channel {
  readonly id: string;
  readonly type: number;
  readonly name: string;
  readonly parentId: string | null;
  readonly recipientId: string | null;
  readonly messages: Message[];
  state: "open" | "archived" | "locked" | "deleted";
  /** What the bot may not do here. */
  readonly denied: Set<"send" | "threads" | "react" | "attach">;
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
  /** 0 for a plain message, 19 for a reply, and others for what Discord itself says. */
  readonly type: number;
  readonly replyTo: Message | null;
  /** The bot's. */
  readonly reactions: Set<string>;
  editedAt: number | null;
  /** The mentions that notified someone. */
  readonly pinged: readonly string[];
  /** For an interaction's answer, who made the interaction. */
  readonly callerId: string | null;
  edits: number;
}

/** What the Gateway tells. */
export type WorldEvent =
  | { readonly name: "MESSAGE_CREATE" | "MESSAGE_UPDATE" | "MESSAGE_DELETE"; readonly message: Message }
  | { readonly name: "THREAD_CREATE" | "THREAD_DELETE"; readonly channel: Channel };

export interface Extras {
  readonly files?: readonly Upload[];
  readonly callerId?: string;
  readonly replyTo?: Message | undefined;
  readonly type?: number;
  readonly id?: string;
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
  /** Whoever has written or acted in the server. */
  readonly members = new Map([this.owner, this.bot].map((user) => [user.id, user]));
  readonly attachments = new Map<string, Attachment>();
  /** Where attachments are served, and how long a link to one lasts. */
  fileHost = "";
  linkLifeMs = 24 * 60 * 60_000;
  uploadLimit = 10 * 1024 * 1024;
  hasContentIntent = true;
  /** The bot's, in the server. Null until it is invited. */
  permissions: string | null = "309237763136";
  commands: CommandForm[] = [];
  /** What the bot did that it never should. */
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
    const plain = { id: this.newId(), type: CHANNEL.text, parentId: null, recipientId: null };
    const channel: Channel = { ...plain, ...more, name, messages: [], state: "open", denied: new Set() };
    this.channels.set(channel.id, channel);
    if (channel.type === CHANNEL.thread) this.emit("event", { name: "THREAD_CREATE", channel });
    this.emit("change");
    return channel;
  }

  deleteThread(channel: Channel): void {
    channel.state = "deleted";
    this.#tell({ name: "THREAD_DELETE", channel });
  }

  attach(upload: Upload): Attachment {
    const attachment = { ...upload, id: this.newId() };
    this.attachments.set(attachment.id, attachment);
    return attachment;
  }

  /** A person's plain message. */
  write(channel: Channel, author: User, content: string, extras: Extras = {}): Message {
    if (channel.type !== CHANNEL.dm) this.members.set(author.id, author);
    if (channel.state === "archived") channel.state = "open";
    return this.append(channel, author, { content, components: [], flags: 0 }, extras);
  }

  /** A forum post is a thread whose first message has the thread's id. */
  post(forum: Channel, author: User, title: string, content: string, extras: Extras = {}): Channel {
    const thread = this.addChannel(title, { type: CHANNEL.thread, parentId: forum.id });
    this.write(thread, author, content, { ...extras, id: thread.id });
    return thread;
  }

  /** With no new content, this is Discord adding a link's preview. */
  rewrite(message: Message, content?: string): void {
    if (content !== undefined)
      Object.assign(message, { content, editedAt: Math.max(Date.now(), (message.editedAt ?? 0) + 1) });
    this.#tell({ name: "MESSAGE_UPDATE", message });
  }

  react(channel: Channel, messageId: string, emoji: string, isOn: boolean): void {
    const { reactions } = this.message(channel, messageId);
    if (channel.state !== "open") throw new Refusal(400, 50083, "Thread is archived");
    if (isOn && channel.denied.has("react")) throw new Refusal(403, 50013, "Missing Permissions");
    if (!/^\p{Extended_Pictographic}\ufe0f?$/u.test(emoji)) throw invalid("Unknown Emoji");
    if (isOn) reactions.add(emoji);
    else reactions.delete(emoji);
    this.emit("change");
  }

  #tell(event: WorldEvent): void {
    const isPrivate = "message" in event && event.message.flags & FLAG.ephemeral;
    if (!isPrivate) this.emit("event", event);
    this.emit("change");
  }

  channel(id: string): Channel {
    const channel = this.channels.get(id);
    if (!channel || channel.state === "deleted") throw new Refusal(404, 10003, "Unknown Channel");
    return channel;
  }

  message(channel: Channel, id: string): Message {
    const message = channel.messages.find((candidate) => candidate.id === id);
    if (!message || message.flags & FLAG.ephemeral) throw new Refusal(404, 10008, "Unknown Message");
    return message;
  }

  dmWith(userId: string): Channel {
    const existing = [...this.channels.values()].find(({ recipientId }) => recipientId === userId);
    return existing ?? this.addChannel("direct messages", { type: CHANNEL.dm, recipientId: userId });
  }

  /** Adds a message with no check of the bot's permissions, as a person's or an interaction's answer is added. */
  append(channel: Channel, author: User, form: MessageForm, more: Extras = {}): Message {
    const { content, components, flags } = form;
    const { callerId = null, replyTo = null, type = replyTo ? 19 : 0 } = more;
    const files = (more.files ?? []).map((upload) => this.attach(upload));
    if (content.trim() === "" && files.length === 0 && !(flags & FLAG.loading)) {
      throw new Refusal(400, 50006, "Cannot send an empty message");
    }
    const parts = { content: content.trim(), components, flags, files, callerId, pinged: pingsOf(form), edits: 0 };
    const state = { type, replyTo, reactions: new Set<string>(), editedAt: null };
    const message = { id: more.id ?? this.newId(), channelId: channel.id, author, ...parts, ...state };
    channel.messages.push(message);
    this.#tell({ name: "MESSAGE_CREATE", message });
    return message;
  }

  create(channel: Channel, form: MessageForm, extras: Extras, enforcedNonce: string | undefined): Message {
    if (channel.state === "locked") throw new Refusal(403, 160005, "Thread is locked");
    if (channel.denied.has("send")) {
      throw channel.type === CHANNEL.dm
        ? new Refusal(403, 50007, "Cannot send messages to this user")
        : new Refusal(403, 50013, "Missing Permissions");
    }
    const { files = [] } = extras;
    if (channel.type === CHANNEL.forum) throw new Refusal(400, 50008, "Cannot send messages in a non-text channel");
    if (files.length > 0 && channel.denied.has("attach")) throw new Refusal(403, 50013, "Missing Permissions");
    if (files.some(({ bytes }) => bytes.length > this.uploadLimit))
      throw new Refusal(413, 40005, "Request entity too large");
    const earlier = enforcedNonce === undefined ? undefined : this.#nonces.get(enforcedNonce);
    if (earlier && Date.now() - earlier.at < this.nonceLifeMs) return earlier.message;
    channel.state = "open";
    const message = this.append(channel, this.bot, form, extras);
    if (enforcedNonce !== undefined) this.#nonces.set(enforcedNonce, { at: Date.now(), message });
    return message;
  }

  edit(message: Message, form: MessageForm): Message {
    if (this.channel(message.channelId).state !== "open") throw new Refusal(400, 50083, "Thread is archived");
    if (message.author !== this.bot) throw new Refusal(403, 50005, "Cannot edit a message authored by another user");
    if (form.content.trim() === "" && message.files.length === 0)
      throw new Refusal(400, 50006, "Cannot send an empty message");
    message.content = form.content.trim();
    message.components = form.components;
    message.flags &= ~FLAG.loading;
    message.edits++;
    message.editedAt = Date.now();
    this.#tell({ name: "MESSAGE_UPDATE", message });
    return message;
  }

  remove(message: Message): void {
    const { messages } = this.channel(message.channelId);
    if (messages.includes(message)) messages.splice(messages.indexOf(message), 1);
    this.#tell({ name: "MESSAGE_DELETE", message });
  }

  startThread(channel: Channel, messageId: string, name: string): Channel {
    if (channel.type !== CHANNEL.text) throw new Refusal(400, 50024, "Cannot execute action on this channel type");
    if (channel.denied.has("threads")) throw new Refusal(403, 50013, "Missing Permissions");
    const { id } = this.message(channel, messageId);
    if (this.channels.has(id)) throw new Refusal(400, 160004, "A thread has already been created for this message");
    return this.addChannel(name, { id, type: CHANNEL.thread, parentId: channel.id });
  }
}

/** With no `allowed_mentions`, every mention pings. */
function pingsOf({ content, allowed_mentions: allowed }: MessageForm): string[] {
  return [...content.matchAll(/@everyone|@here|<@(&?)!?(\d+)>/g)]
    .filter(([, role, id]) => {
      const kind = id === undefined ? "everyone" : role ? "roles" : "users";
      return !allowed || allowed.parse.includes(kind) || (kind === "users" && allowed.users.includes(id ?? ""));
    })
    .map(([mention]) => mention);
}
