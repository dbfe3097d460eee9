/** The user of the playground's page. It applies the page's actions to the Discord stand-in. */
import { clipLine, describeError, describeSize } from "../protocol/text.ts";
import { MESSAGE_LIMIT } from "./action-schema.ts";
import type { Interaction } from "./discord/client.ts";
import { FLAG, type Modal, optionsOf } from "./discord/forms.ts";
import type { Discord } from "./discord/server.ts";
import { CHANNEL, type Message, type Upload } from "./discord/world.ts";
import { typedValues } from "./option-values.ts";
import { hasThread } from "./timeline/analysis.ts";
import type { Timeline } from "./timeline/timeline.ts";
import type { Action, ActionResult, FileToSend, MessageAction } from "./view.ts";
import { formView, type ClientState } from "./view-builders.ts";

type ActionOf<Kind> = Extract<Action, { kind: Kind }>;

const MENTION = /(?<![\w@])@pi\b/gi;

export class PageUser {
  readonly clientState: ClientState;
  readonly #discord: Discord;
  readonly #timeline: Timeline;
  readonly #forms = new Map<string, { readonly modal: Modal; readonly opener: Interaction }>();
  /** The tab that sent the latest command, button or form. The next thread that the bot opens is taken to be its. */
  #lastCallerTabId = "";

  constructor(discord: Discord, timeline: Timeline) {
    const { world } = discord;
    this.#discord = discord;
    this.#timeline = timeline;
    this.clientState = { me: world.owner, commands: new WeakMap(), reactions: new WeakMap(), tabIds: new Map() };
    world.on("event", (event) => {
      const { tabIds } = this.clientState;
      if (event.name !== "THREAD_CREATE" || tabIds.has(event.channel.id)) return;
      tabIds.set(event.channel.id, this.#lastCallerTabId);
      this.#lastCallerTabId = "";
    });
    world.addChannel("tasks", { type: CHANNEL.forum });
    world.dmWith(world.owner.id);
  }

  async perform(action: Exclude<Action, { kind: "switch" | "deliver" }>, tabId: string): Promise<ActionResult> {
    const { world, client } = this.#discord;
    if (["command", "press", "submit"].includes(action.kind)) this.#lastCallerTabId = tabId;
    if (action.kind === "edit" || action.kind === "ask") this.clientState.tabIds.set(action.messageId, tabId);
    switch (action.kind) {
      case "say":
        return this.#sendMessage(action, tabId);
      case "command":
        return this.#command(action);
      case "suggest": {
        const { channelId, name, focused, values } = action;
        const typed = { ...this.#valuesOf(action), [focused]: values[focused] ?? "" };
        const { callback } = await client.send(
          client.autocomplete(world.owner, world.channel(channelId), name, focused, typed),
        );
        return callback?.type === 8 ? { choices: callback.data.choices } : {};
      }
      case "submit": {
        const form = this.#forms.get(action.formId);
        if (!form) throw new Error("That form is closed: open it again.");
        const { channel, source } = form.opener;
        const result = await this.#send(
          client.modal(world.owner, channel, form.modal, action.text, source),
          `${form.modal.title}: ${action.text}`,
        );
        this.#forms.delete(action.formId);
        return result;
      }
      default:
        return this.#onMessage(action);
    }
  }

  #sendMessage({ channelId, text, files, replyTo }: ActionOf<"say">, tabId: string): ActionResult {
    const { world } = this.#discord;
    const channel = world.channel(channelId);
    const uploads = files.map((file) => this.#upload(file));
    const words = text.replace(MENTION, "").trim();
    const mentionsPi = words !== text.trim();
    // Like Discord, this turns a message that is too long into a text attachment.
    const isLong = text.length > MESSAGE_LIMIT;
    if (isLong) uploads.push({ name: "message.txt", bytes: Buffer.from(text) });
    const content = this.#withMentions(isLong ? (mentionsPi ? "@pi" : "") : text);
    // The message that a thread was started from is in the parent channel.
    const shown = [...channel.messages, ...(world.channels.get(channel.parentId ?? "")?.messages ?? [])];
    const extras = { files: uploads, replyTo: shown.find(({ id }) => id === replyTo) };
    const { id } =
      channel.type === CHANNEL.forum
        ? world.post(channel, world.owner, clipLine(words, 40) || "A post", content, extras)
        : world.write(channel, world.owner, content, extras);
    this.clientState.tabIds.set(id, tabId);

    const isInThread = channel.type === CHANNEL.thread || channel.type === CHANNEL.dm;
    const isForPi = mentionsPi || channel.type === CHANNEL.dm || hasThread(this.#timeline.view.traces, channelId);
    const isToOthers = /^\s*(<@[!&]?\d+>|@everyone\b|@here\b)/.test(text);
    const traced = { id, threadId: isInThread ? channelId : id, text: words || (uploads[0]?.name ?? "") };
    if (isForPi && !isToOthers && traced.text !== "") this.#timeline.step(traced, { stage: "sent", at: Date.now() });
    return {};
  }

  async #command(action: ActionOf<"command">): Promise<ActionResult> {
    const { world, client } = this.#discord;
    const { channelId, name, file, values } = action;
    const channel = world.channel(channelId);
    if (channel.type === CHANNEL.forum) throw new Error("Commands work inside a post. Start one by mentioning @pi.");
    const upload = file ? this.#upload(file) : undefined;
    const interaction = client.command(world.owner, channel, name, this.#valuesOf(action), upload);
    const result = await this.#send(interaction, [`/${name}`, ...Object.values(values)].join(" "));
    if (interaction.original) this.clientState.commands.set(interaction.original, name);
    world.emit("change");
    return result;
  }

  async #onMessage(action: MessageAction): Promise<ActionResult> {
    const { world, client } = this.#discord;
    // `world.message` is not used here, because it hides ephemeral messages and the user can see those.
    const message = world.channel(action.channelId).messages.find(({ id }) => id === action.messageId);
    if (!message) throw new Error("That message is gone.");
    if (action.kind === "ask") return this.#send(client.messageCommand(world.owner, "Ask pi", message), "Ask pi");
    if (action.kind === "press") {
      const data = action.value === null ? { component_type: 2 } : { component_type: 3, values: [action.value] };
      const pressed = message.components
        .flatMap((row) => row.components)
        .find((each) => each.custom_id === action.componentId);
      const interaction = client.component(world.owner, message, { ...data, custom_id: action.componentId });
      return this.#send(interaction, pressed?.type === 2 ? pressed.label : "A choice");
    }
    if (action.kind === "react") this.#react(message, action.emoji);
    else if (action.kind === "delete" && message.flags & FLAG.ephemeral) world.remove(message);
    else if (message.author !== world.owner) throw new Error("That message is not yours.");
    else if (action.kind === "edit" && (action.text.trim() !== "" || message.files.length > 0))
      world.rewrite(message, this.#withMentions(action.text));
    else world.remove(message);
    return {};
  }

  /** Toggles the user's reaction. No Gateway event is sent, because the bot does not subscribe to reactions. */
  #react(message: Message, emoji: string): void {
    const mine = this.clientState.reactions.get(message) ?? new Set();
    if (!mine.delete(emoji)) mine.add(emoji);
    this.clientState.reactions.set(message, mine);
    this.#discord.world.emit("change");
  }

  /** If the edge does not answer, the timeline shows the interaction as `text`. */
  async #send(interaction: Interaction, text: string): Promise<ActionResult> {
    const { id, channel } = interaction;
    const { callback } = await this.#discord.client.send(interaction).catch((error: unknown) => {
      const step = { stage: "unanswered", at: Date.now(), why: describeError(error) } as const;
      this.#timeline.step({ id, threadId: channel.id, text }, step);
      throw error;
    });
    if (callback?.type !== 9) return {};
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
    return text.replace(MENTION, `<@${this.#discord.world.bot.id}>`);
  }
}
