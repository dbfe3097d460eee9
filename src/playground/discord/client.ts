/** Simulates a user's Discord client: it turns commands, buttons and modals into signed interactions. */
import { randomBytes, sign } from "node:crypto";
import {
  ApplicationCommandOptionType,
  ApplicationCommandType,
  ChannelType,
  ComponentType,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  RESTJSONErrorCodes,
} from "discord-api-types/v10";
import { describeError } from "../../protocol/text.ts";
import { type Callback, callbackForm, initialValue, type Modal, optionsOf, parseForm } from "./forms.ts";
import type { RequestCheck } from "./openapi.ts";
import { ApiError } from "./api-error.ts";
import { attachmentJson, memberJson, messageJson, userJson } from "./json.ts";
import type { Channel, Message, Upload, User, World } from "./world.ts";

const TOKEN_TTL_MS = 15 * 60_000;

export type Values = Readonly<Record<string, string | number | boolean>>;

export interface Interaction {
  readonly id: string;
  readonly token: string;
  readonly at: number;
  readonly user: User;
  readonly channel: Channel;
  readonly body: string;
  /** The message whose button was pressed. */
  readonly source: Message | null;
  /** The bot's initial response. It is null until a valid one has arrived within the deadline. */
  callback: Callback | null;
  /** The message that the `@original` webhook routes refer to. */
  original: Message | null;
}

export class Client {
  /** How long the bot has for its initial response. */
  deadlineMs = 3_000;
  /** The bot's interactions endpoint URL. If it is empty, interactions go over the Gateway instead, never both ways. */
  endpoint = "";
  readonly #world: World;
  readonly #check: RequestCheck | null;
  readonly #byToken = new Map<string, Interaction>();

  readonly #dispatch: (interaction: object) => void;
  readonly #pendingResponses = new Map<string, () => void>();

  constructor(world: World, check: RequestCheck | null, dispatch: (interaction: object) => void) {
    this.#dispatch = dispatch;
    this.#world = world;
    this.#check = check;
  }

  /** Builds a slash command interaction. `name` may include a subcommand after a space. */
  command(user: User, channel: Channel, name: string, values: Values = {}, upload?: Upload): Interaction {
    const file = upload && this.#world.attach(upload);
    const resolved = file && { attachments: { [file.id]: attachmentJson(this.#world, file) } };
    return this.build(user, channel, InteractionType.ApplicationCommand, {
      ...this.#commandData(name, { ...values, ...(file && { attachment: file.id }) }),
      resolved,
    });
  }

  autocomplete(user: User, channel: Channel, name: string, focused: string, values: Values): Interaction {
    return this.build(
      user,
      channel,
      InteractionType.ApplicationCommandAutocomplete,
      this.#commandData(name, values, focused),
    );
  }

  messageCommand(user: User, name: string, target: Message): Interaction {
    this.#requireCommand(name);
    const resolved = { messages: { [target.id]: messageJson(this.#world, target, true) } };
    const data = {
      id: this.#world.newId(),
      type: ApplicationCommandType.Message,
      name,
      target_id: target.id,
      resolved,
    };
    return this.build(user, this.#world.channel(target.channelId), InteractionType.ApplicationCommand, data);
  }

  /** Builds the interaction for pressing the button, or picking the menu option, that has this label. */
  button(user: User, message: Message, label: string): Interaction {
    const [data] = message.components
      .flatMap((row) => row.components)
      .flatMap(({ custom_id, ...component }): object[] => {
        if (component.type === ComponentType.Button)
          return component.label === label && !component.disabled
            ? [{ component_type: ComponentType.Button, custom_id }]
            : [];
        return component.options
          .filter((each) => each.label === label)
          .map(({ value }) => ({ component_type: ComponentType.StringSelect, custom_id, values: [value] }));
      });
    if (!data) throw new Error(`That message has no "${label}" button.`);
    return this.component(user, message, data);
  }

  component(user: User, message: Message, data: object): Interaction {
    return this.build(user, this.#world.channel(message.channelId), InteractionType.MessageComponent, data, message);
  }

  /** `typed` is the text of the first field, or has any fields by their `custom_id`. The others stay as they were shown. */
  modal(
    user: User,
    channel: Channel,
    modal: Modal,
    typed: string | Readonly<Record<string, string>>,
    source: Message | null = null,
  ): Interaction {
    const components = modal.components.map((field, index) => {
      const { type, custom_id } = field.component;
      const value = (typeof typed === "string" ? [typed][index] : typed[custom_id]) ?? initialValue(field);
      const content = type === ComponentType.TextInput ? { value } : { values: [value] };
      return { type: ComponentType.Label, component: { type, custom_id, ...content } };
    });
    return this.build(user, channel, InteractionType.ModalSubmit, { custom_id: modal.custom_id, components }, source);
  }

  build(user: User, channel: Channel, type: number, data: object, source: Message | null = null): Interaction {
    const world = this.#world;
    const id = world.newId();
    const token = randomBytes(48).toString("base64url");
    const caller =
      channel.type === ChannelType.DM
        ? { user: userJson(user) }
        : { guild_id: world.guildId, member: { ...memberJson(user), user: userJson(user) } };
    const body = JSON.stringify({
      id,
      token,
      type,
      version: 1,
      entitlements: [],
      authorizing_integration_owners: {},
      application_id: world.bot.id,
      channel_id: channel.id,
      channel: { id: channel.id, type: channel.type, name: channel.name, parent_id: channel.parentId },
      ...caller,
      data,
      ...(source ? { message: messageJson(world, source, true) } : {}),
    });
    const interaction = { id, token, at: Date.now(), user, channel, body, source, callback: null, original: null };
    this.#byToken.set(token, interaction);
    return interaction;
  }

  signedHeaders(body: string, at: number = Date.now()): Record<string, string> {
    const timestamp = String(Math.floor(at / 1000));
    return {
      "content-type": "application/json",
      "x-signature-timestamp": timestamp,
      "x-signature-ed25519": sign(null, Buffer.from(timestamp + body), this.#world.keys.privateKey).toString("hex"),
    };
  }

  /** Sends the interaction to the bot. Rejects if the user would see "The application did not respond". */
  async send(interaction: Interaction): Promise<Interaction> {
    const { body, token } = interaction;
    if (this.endpoint === "") {
      const { promise, resolve, reject } = Promise.withResolvers<void>();
      const timer = setTimeout(() => reject(new Error("The application did not respond.")), this.deadlineMs);
      this.#pendingResponses.set(token, resolve);
      this.#dispatch(JSON.parse(body) as object);
      await promise.finally(() => {
        clearTimeout(timer);
        this.#pendingResponses.delete(token);
      });
      return interaction;
    }
    const request = {
      method: "POST",
      headers: this.signedHeaders(body),
      body,
      signal: AbortSignal.timeout(this.deadlineMs),
    };
    const response = await fetch(this.endpoint, request);
    if (!response.ok) throw new Error(`The endpoint answered ${response.status}: ${await response.text()}`);
    const json: unknown = await response.json();
    try {
      const problem = this.#check?.("POST", `/interactions/${interaction.id}/${interaction.token}/callback`, json);
      if (problem) throw new Error(problem);
      this.#apply(interaction, parseForm(callbackForm, json));
    } catch (error) {
      this.#world.violations.push(`first answer: ${describeError(error)}`);
      throw error;
    }
    return interaction;
  }

  /** Accepts the bot's initial response to an interaction that was sent over the Gateway. */
  answer(token: string, body: unknown): void {
    const interaction = this.#byToken.get(token);
    if (interaction?.callback)
      throw new ApiError(
        400,
        RESTJSONErrorCodes.InteractionHasAlreadyBeenAcknowledged,
        "Interaction has already been acknowledged.",
      );
    const resolve = this.#pendingResponses.get(token);
    if (!interaction || !resolve) throw new ApiError(404, RESTJSONErrorCodes.UnknownInteraction, "Unknown interaction");
    this.#apply(interaction, parseForm(callbackForm, body));
    resolve();
  }

  /** Returns the interaction that a webhook token belongs to. Throws if it has no initial response or has expired. */
  answered(token: string): Interaction {
    const interaction = this.#byToken.get(token);
    if (!interaction?.callback) throw new ApiError(404, RESTJSONErrorCodes.UnknownWebhook, "Unknown Webhook");
    if (Date.now() - interaction.at > TOKEN_TTL_MS)
      throw new ApiError(401, RESTJSONErrorCodes.InvalidWebhookToken, "Invalid Webhook Token");
    return interaction;
  }

  #apply(interaction: Interaction, callback: Callback): void {
    const world = this.#world;
    const { channel, user, source } = interaction;
    if (
      callback.type === InteractionResponseType.DeferredMessageUpdate ||
      callback.type === InteractionResponseType.UpdateMessage
    ) {
      if (!source) throw new Error("only a component can be answered with an update");
      interaction.original =
        callback.type === InteractionResponseType.UpdateMessage ? world.edit(source, callback.data) : source;
    }
    if (callback.type === InteractionResponseType.ChannelMessageWithSource)
      interaction.original = world.append(channel, world.bot, callback.data, { callerId: user.id });
    if (callback.type === InteractionResponseType.DeferredChannelMessageWithSource) {
      const placeholder = { content: "", components: [], flags: (callback.data?.flags ?? 0) | MessageFlags.Loading };
      interaction.original = world.append(channel, world.bot, placeholder, { callerId: user.id });
    }
    interaction.callback = callback;
  }

  #commandData(fullName: string, values: Values, focused?: string): object {
    const [name, subcommand] = fullName.split(" ");
    const declared = optionsOf(this.#world.commands, fullName);
    if (!declared) throw new Error(`There is no command "${fullName}".`);
    const missing = focused === undefined && declared.find((option) => option.required && !(option.name in values));
    if (missing) throw new Error(`/${fullName} needs its option "${missing.name}".`);
    const options = Object.entries(values).map(([key, value]) => {
      const type = declared.find((option) => option.name === key)?.type;
      if (type === undefined) throw new Error(`/${fullName} has no option "${key}".`);
      return { name: key, type, value, ...(key === focused && { focused: true }) };
    });
    return {
      id: this.#world.newId(),
      type: ApplicationCommandType.ChatInput,
      name,
      options: subcommand ? [{ name: subcommand, type: ApplicationCommandOptionType.Subcommand, options }] : options,
    };
  }

  #requireCommand(name: string): void {
    if (!this.#world.commands.some((command) => command.name === name))
      throw new Error(`There is no command "${name}".`);
  }
}
