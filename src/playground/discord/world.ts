/** The stand-in's one server: its people, channels and messages, and Discord's rules for changing them. */
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { type CommandForm, FLAG, type MessageForm } from "./forms.ts";
import { Refusal } from "./refusal.ts";

export interface User {
  readonly id: string;
  readonly username: string;
  readonly bot?: boolean;
  readonly roles?: readonly string[];
}

export const CHANNEL = { text: 0, dm: 1, voice: 2, thread: 11 } as const;

export interface Channel {
  readonly id: string;
  readonly type: number;
  readonly name: string;
  readonly parentId: string | null;
  readonly recipientId: string | null;
  readonly messages: Message[];
  state: "open" | "archived" | "locked" | "deleted";
  /** What the bot may not do here. */
  readonly denied: Set<"send" | "threads">;
}

export interface Upload {
  readonly name: string;
  readonly bytes: Uint8Array;
}

export interface Message {
  readonly id: string;
  readonly channelId: string;
  readonly author: User;
  content: string;
  components: MessageForm["components"];
  flags: number;
  readonly files: readonly Upload[];
  /** The mentions that notified someone. */
  readonly pinged: readonly string[];
  /** For an interaction's answer, who made the interaction. */
  readonly callerId: string | null;
  edits: number;
}

const DISCORD_EPOCH = 1_420_070_400_000n;

export class World extends EventEmitter<{ change: [] }> {
  readonly keys = generateKeyPairSync("ed25519");
  readonly botToken = `stand-in.${randomBytes(24).toString("base64url")}`;
  #lastId = 0n;
  readonly guildId = this.newId();
  readonly bot: User = { id: this.newId(), username: "pi", bot: true };
  readonly owner: User = { id: this.newId(), username: "you" };
  readonly channels = new Map<string, Channel>();
  readonly general = this.addChannel("general");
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
    this.emit("change");
    return channel;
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
  append(
    channel: Channel,
    author: User,
    form: MessageForm,
    more: Partial<Pick<Message, "files" | "callerId">> = {},
  ): Message {
    const { content, components, flags } = form;
    const { files = [], callerId = null } = more;
    if (content.trim() === "" && files.length === 0 && !(flags & FLAG.loading)) {
      throw new Refusal(400, 50006, "Cannot send an empty message");
    }
    const parts = { content: content.trim(), components, flags, files, callerId, pinged: pingsOf(form), edits: 0 };
    const message = { id: this.newId(), channelId: channel.id, author, ...parts };
    channel.messages.push(message);
    this.emit("change");
    return message;
  }

  create(channel: Channel, form: MessageForm, files: readonly Upload[], enforcedNonce: string | undefined): Message {
    if (channel.state === "locked") throw new Refusal(403, 160005, "Thread is locked");
    if (channel.denied.has("send")) {
      throw channel.type === CHANNEL.dm
        ? new Refusal(403, 50007, "Cannot send messages to this user")
        : new Refusal(403, 50013, "Missing Permissions");
    }
    const earlier = enforcedNonce === undefined ? undefined : this.#nonces.get(enforcedNonce);
    if (earlier && Date.now() - earlier.at < this.nonceLifeMs) return earlier.message;
    channel.state = "open";
    const message = this.append(channel, this.bot, form, { files });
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
    this.emit("change");
    return message;
  }

  remove(message: Message): void {
    const { messages } = this.channel(message.channelId);
    if (messages.includes(message)) messages.splice(messages.indexOf(message), 1);
    this.emit("change");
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

export function messageJson({ id, channelId, author, content, components, flags, files, callerId }: Message): object {
  return {
    id,
    channel_id: channelId,
    author: userJson(author),
    content,
    components,
    flags,
    embeds: [],
    attachments: files.map(({ name, bytes }) => ({ filename: name, size: bytes.length })),
    ...(callerId === null ? {} : { webhook_id: author.id }),
  };
}

export function userJson({ id, username, bot }: User): object {
  return { id, username, global_name: null, ...(bot ? { bot } : {}) };
}
