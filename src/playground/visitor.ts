/** The person at the playground's page: what their actions do in the stand-in, and what they see of it. */
import * as v from "valibot";
import { clipLine } from "../protocol/text.ts";
import type { Interaction } from "./discord/client.ts";
import { FLAG, type Modal } from "./discord/forms.ts";
import type { Discord } from "./discord/server.ts";
import { CHANNEL, type Channel, type Message } from "./discord/world.ts";
import type { Action, ActionResult, ChannelView, MessageView, View } from "./view.ts";

const MESSAGE_LIMIT = 2_000;

const channelId = v.string();
const onMessage = { channelId, messageId: v.string() };
export const actionSchema: v.GenericSchema<Action> = v.variant("kind", [
  v.object({
    kind: v.literal("say"),
    channelId,
    text: v.string(),
    files: v.pipe(
      v.array(v.object({ name: v.string(), base64: v.string() })),
      v.maxLength(10, "A message holds 10 files."),
    ),
    replyTo: v.nullable(v.string()),
  }),
  v.object({ kind: v.literal("press"), ...onMessage, label: v.string() }),
  v.object({
    kind: v.literal("edit"),
    ...onMessage,
    text: v.pipe(v.string(), v.maxLength(MESSAGE_LIMIT, "A message holds 2,000 characters.")),
  }),
  v.object({ kind: v.picklist(["delete", "ask"]), ...onMessage }),
  v.object({ kind: v.literal("submit"), channelId, text: v.string() }),
]);

const KINDS: Readonly<Record<number, ChannelView["kind"]>> = {
  [CHANNEL.dm]: "dm",
  [CHANNEL.thread]: "thread",
  [CHANNEL.forum]: "forum",
};

export class Visitor {
  readonly #discord: Discord;
  #openForm: Modal | null = null;

  constructor(discord: Discord) {
    this.#discord = discord;
    discord.world.addChannel("tasks", { type: CHANNEL.forum });
    discord.world.dmWith(discord.world.owner.id);
  }

  async act(action: Action): Promise<ActionResult> {
    const interaction = this.#perform(action);
    const callback = interaction && (await this.#discord.client.send(interaction)).callback;
    if (callback?.type !== 9) return {};
    this.#openForm = callback.data;
    return { form: { title: callback.data.title, value: callback.data.components[0]?.component.value ?? "" } };
  }

  view(note: string): View {
    const { world, gateway } = this.#discord;
    const channels = [...world.channels.values()];
    const names = [
      ...channels.map(({ id, name }) => [id, name]),
      ...[world.owner, world.bot].map(({ id, username }) => [id, username]),
    ];
    return {
      note,
      presence: gateway.presence?.activities[0]?.state ?? "",
      names: Object.fromEntries(names) as View["names"],
      channels: channels.map(({ id, name, type, messages }) => ({
        id,
        name,
        kind: KINDS[type] ?? "channel",
        messages: messages.map((message) => this.#messageView(message)),
      })),
    };
  }

  /** Gives the interaction to send, if the action is one. */
  #perform(action: Action): Interaction | null {
    const { world, client } = this.#discord;
    const channel = world.channel(action.channelId);
    if (action.kind === "say") return this.#say(channel, action);
    if (action.kind === "submit") {
      if (!this.#openForm) throw new Error("That form is closed.");
      return client.modal(world.owner, channel, this.#openForm, action.text);
    }
    const message = world.message(channel, action.messageId);
    if (action.kind === "press") return client.button(world.owner, message, action.label);
    if (action.kind === "ask") return client.messageCommand(world.owner, "Ask pi", message);
    if (message.author !== world.owner) throw new Error("That message is not yours.");
    if (action.kind === "edit" && action.text.trim() !== "") world.rewrite(message, this.#withMentions(action.text));
    else world.remove(message);
    return null;
  }

  #say(channel: Channel, { text, files, replyTo }: Extract<Action, { kind: "say" }>): Interaction | null {
    const { world, client } = this.#discord;
    const uploads = files.map(({ name, base64 }) => ({ name, bytes: Buffer.from(base64, "base64") }));
    const [, name, prompt = ""] = /^\/(\w+)(?:\s+(?:prompt:)?(.*))?$/s.exec(text.trim()) ?? [];
    const command = world.commands.find((each) => each.name === name);
    if (command && channel.type === CHANNEL.forum)
      throw new Error("Commands work inside a post. Start one by mentioning @pi.");
    if (command) return client.command(world.owner, channel, command.name, prompt ? { prompt } : {}, uploads[0]);

    // As Discord does with a long paste.
    const isLong = text.length > MESSAGE_LIMIT;
    if (isLong) uploads.push({ name: "message.txt", bytes: Buffer.from(text) });
    const content = this.#withMentions(isLong ? (/^@pi\b/.exec(text)?.[0] ?? "") : text);
    const extras = { files: uploads, replyTo: channel.messages.find(({ id }) => id === replyTo) };
    if (channel.type !== CHANNEL.forum) world.write(channel, world.owner, content, extras);
    else world.post(channel, world.owner, clipLine(text.replace(/@pi\b/g, ""), 40) || "A post", content, extras);
    return null;
  }

  #withMentions(text: string): string {
    return text.replace(/@pi\b/g, `<@${this.#discord.world.bot.id}>`);
  }

  #messageView({
    id,
    author,
    content,
    flags,
    editedAt,
    pinged,
    replyTo,
    components,
    reactions,
    files,
  }: Message): MessageView {
    const isMine = author === this.#discord.world.owner;
    return {
      id,
      author: author.username,
      isMine,
      content,
      isPrivate: (flags & FLAG.ephemeral) !== 0,
      isEdited: isMine && editedAt !== null,
      pingsMe: !isMine && pinged.length > 0,
      replyTo: replyTo && clipLine(replyTo.content, 80),
      buttons: components.flatMap((row) => row.components.flatMap((each) => (each.type === 2 ? each.label : []))),
      reactions: [...reactions],
      files: files.map((file) => ({ id: file.id, name: file.name })),
    };
  }
}
