/** The user of the playground's page. It applies the page's actions to the Discord stand-in. */
import { ChannelType, ComponentType, InteractionResponseType, MessageFlags } from "discord-api-types/v10";
import { clipLine, describeError, describeSize } from "../protocol/text.ts";
import { MESSAGE_LIMIT } from "./action-schema.ts";
import type { Interaction } from "./discord/client.ts";
import { type Modal, optionsOf } from "./discord/forms.ts";
import type { Discord } from "./discord/server.ts";
import type { Message, Upload } from "./discord/world.ts";
import { typedValues } from "./option-values.ts";
import { finalStep, hasThread } from "./timeline/analysis.ts";
import type { Timeline } from "./timeline/timeline.ts";
import { type ClientState, formView } from "./view-builders.ts";
import type { Action, ActionResult, FileToSend, MessageAction } from "./view.ts";

type ActionOf<Kind> = Extract<Action, { kind: Kind }>;

const TITLE_LENGTH = 40;

export class PageUser {
  readonly clientState: ClientState;
  readonly #discord: Discord;
  readonly #timeline: Timeline;
  readonly #forms = new Map<string, { readonly modal: Modal; readonly opener: Interaction }>();

  constructor(discord: Discord, timeline: Timeline) {
    const { world } = discord;
    this.#discord = discord;
    this.#timeline = timeline;
    this.clientState = { me: world.owner, commands: new WeakMap(), reactions: new WeakMap(), tabIds: new Map() };
    world.addChannel("tasks", { type: ChannelType.GuildForum });
    world.dmWith(world.owner.id);
  }

  async perform(action: Exclude<Action, { kind: "switch" | "deliver" }>, tabId: string): Promise<ActionResult> {
    const { world, client } = this.#discord;
    switch (action.kind) {
      case "say":
        return this.#sendMessage(action, tabId);
      case "command":
        return this.#command(action, tabId);
      case "suggest": {
        const { channelId, name, focused, values } = action;
        const typed = { ...this.#valuesOf(action), [focused]: values[focused] ?? "" };
        const { callback } = await client.send(
          client.autocomplete(world.owner, world.channel(channelId), name, focused, typed),
        );
        return callback?.type === InteractionResponseType.ApplicationCommandAutocompleteResult
          ? { choices: callback.data.choices }
          : {};
      }
      case "submit": {
        const form = this.#forms.get(action.formId);
        if (!form) throw new Error("That form is closed: open it again.");
        const { channel, source } = form.opener;
        const interaction = client.modal(world.owner, channel, form.modal, action.values, source);
        const result = await this.#send(interaction, "A form", tabId);
        this.#forms.delete(action.formId);
        return result;
      }
      default:
        return this.#onMessage(action, tabId);
    }
  }

  #sendMessage({ channelId, text, files, replyTo }: ActionOf<"say">, tabId: string): ActionResult {
    const { world } = this.#discord;
    const channel = world.channel(channelId);
    const uploads = files.map((file) => this.#upload(file));
    const words = wordsOf(text);
    const mentionsPi = words !== text.trim();
    // Like Discord, this turns a message that is too long into a text attachment.
    const isLong = text.length > MESSAGE_LIMIT;
    if (isLong) uploads.push({ name: "message.txt", bytes: Buffer.from(text) });
    const content = this.#withMentions(isLong ? (mentionsPi ? "@pi" : "") : text);
    // The message that a thread was started from is in the parent channel.
    const shown = [...channel.messages, ...(world.channels.get(channel.parentId ?? "")?.messages ?? [])];
    const extras = { files: uploads, replyTo: shown.find(({ id }) => id === replyTo) };
    const { id } =
      channel.type === ChannelType.GuildForum
        ? world.post(channel, world.owner, titleOf(text), content, extras)
        : world.write(channel, world.owner, content, extras);
    this.clientState.tabIds.set(id, tabId);

    const isInThread = channel.type === ChannelType.PublicThread || channel.type === ChannelType.DM;
    const isForPi = mentionsPi || channel.type === ChannelType.DM || hasThread(this.#timeline.view.traces, channelId);
    const isToOthers = /^\s*(<@[!&]?\d+>|@everyone\b|@here\b)/.test(text);
    const traced = { id, threadId: isInThread ? channelId : id, text: words || (uploads[0]?.name ?? "") };
    if (isForPi && !isToOthers && traced.text !== "") this.#timeline.step(traced, { stage: "sent", at: Date.now() });
    return {};
  }

  async #command(action: ActionOf<"command">, tabId: string): Promise<ActionResult> {
    const { world, client } = this.#discord;
    const { channelId, name, file } = action;
    const channel = world.channel(channelId);
    if (channel.type === ChannelType.GuildForum)
      throw new Error("Commands work inside a post. Start one by mentioning @pi.");
    const upload = file ? this.#upload(file) : undefined;
    const interaction = client.command(world.owner, channel, name, this.#valuesOf(action), upload);
    const result = await this.#send(interaction, `/${name}`, tabId);
    if (interaction.original) this.clientState.commands.set(interaction.original, name);
    world.emit("change");
    return result;
  }

  async #onMessage(action: MessageAction, tabId: string): Promise<ActionResult> {
    const { world, client } = this.#discord;
    // `world.message` is not used here, because it hides ephemeral messages and the user can see those.
    const message = world.channel(action.channelId).messages.find(({ id }) => id === action.messageId);
    if (!message) throw new Error("That message is gone.");
    if (action.kind === "ask")
      return this.#send(client.messageCommand(world.owner, "Ask pi", message), "Ask pi", tabId);
    if (action.kind === "press") {
      const data =
        action.value === null
          ? { component_type: ComponentType.Button }
          : { component_type: ComponentType.StringSelect, values: [action.value] };
      const pressed = message.components
        .flatMap((row) => row.components)
        .find((each) => each.custom_id === action.componentId);
      const interaction = client.component(world.owner, message, { ...data, custom_id: action.componentId });
      return this.#send(interaction, pressed?.type === ComponentType.Button ? pressed.label : "A choice", tabId);
    }
    if (action.kind === "react") this.#react(message, action.emoji);
    else if (action.kind === "delete" && message.flags & MessageFlags.Ephemeral) world.remove(message);
    else if (message.author !== world.owner) throw new Error("That message is not yours.");
    else if (action.kind === "edit" && (action.text.trim() !== "" || message.files.length > 0))
      this.#edit(message, action.text, tabId);
    else {
      this.#traceChange(message, "");
      world.remove(message);
    }
    return {};
  }

  #edit(message: Message, text: string, tabId: string): void {
    const { world } = this.#discord;
    const thread = world.channels.get(message.id);
    // The edit may add the mention that opens a thread.
    if (!thread) this.clientState.tabIds.set(message.id, tabId);
    // The page has no field for a forum post's title, so the title follows the post's text.
    else if (thread.id === message.channelId) thread.name = titleOf(text);
    const words = wordsOf(text) || message.files[0]?.name;
    if (words || !message.replyTo) this.#traceChange(message, words ?? "");
    world.rewrite(message, this.#withMentions(text));
  }

  /** Adds an edit to the timeline if the message is still on its way. Empty `words` mean that nothing is left of it. */
  #traceChange({ id }: Message, words: string): void {
    const trace = this.#timeline.view.traces.find((each) => each.id === id);
    if (!trace || finalStep(trace)) return;
    this.#timeline.step(
      { ...trace, text: words || trace.text },
      { stage: words ? "edited" : "deleted", at: Date.now() },
    );
  }

  /** Toggles the user's reaction. No Gateway event is sent, because the bot does not subscribe to reactions. */
  #react(message: Message, emoji: string): void {
    const mine = this.clientState.reactions.get(message) ?? new Set();
    if (!mine.delete(emoji)) mine.add(emoji);
    this.clientState.reactions.set(message, mine);
    this.#discord.world.emit("change");
  }

  /**
   * If the edge does not answer, the timeline shows the interaction as `text`. That must not include what the user
   * entered, which Discord shows to nobody, and which may be a key or a password.
   */
  async #send(interaction: Interaction, text: string, tabId: string): Promise<ActionResult> {
    const { id, channel } = interaction;
    this.clientState.tabIds.set(id, tabId);
    const { callback } = await this.#discord.client.send(interaction).catch((error: unknown) => {
      const step = { stage: "unanswered", at: Date.now(), why: describeError(error) } as const;
      this.#timeline.step({ id, threadId: channel.id, text }, step);
      throw error;
    });
    if (callback?.type !== InteractionResponseType.Modal) return {};
    this.#forms.set(id, { modal: callback.data, opener: interaction });
    return { form: formView(id, callback.data) };
  }

  #valuesOf({ name, values }: ActionOf<"command" | "suggest">): ReturnType<typeof typedValues> {
    return typedValues(optionsOf(this.#discord.world.commands, name) ?? [], values);
  }

  #upload({ name, base64 }: FileToSend): Upload {
    const { uploadLimit } = this.#discord.world;
    const bytes = Buffer.from(base64, "base64");
    if (bytes.length > uploadLimit)
      throw new Error(`${name} is over ${describeSize(uploadLimit)}: send a smaller file.`);
    return { name, bytes };
  }

  #withMentions(text: string): string {
    return replaceMentions(text, `<@${this.#discord.world.bot.id}>`);
  }
}

function wordsOf(text: string): string {
  return replaceMentions(text, "").trim();
}

function titleOf(text: string): string {
  return clipLine(wordsOf(text), TITLE_LENGTH) || "A post";
}

// Finds the places where typed text mentions the bot. In Discord a person picks a mention from a list.

/**
 * Code and escaped characters are matched first, so that they are skipped. A mention stands by itself, which the `@pi`
 * of `@pi/sdk`, `@pi-tiller`, `me@pi` and `https://host/@pi` does not.
 */
const CODE_OR_MENTION =
  /\\.|```[^]*?```|``[^]*?``|`[^`]*`|(?<=^|[\s(*~|>"“,])(@pi)(?![\p{L}\p{N}_@/-]|\.[\p{L}\p{N}])/giu;

export function replaceMentions(text: string, replacement: string): string {
  return text.replace(CODE_OR_MENTION, (all, mention: string | undefined) => (mention ? replacement : all));
}
