/** Converts the Discord stand-in's channels, messages, commands and modals into the views that the page renders. */
import {
  ApplicationCommandOptionType,
  ButtonStyle,
  ChannelType,
  ComponentType,
  MessageFlags,
  TextInputStyle,
} from "discord-api-types/v10";
import { type CommandForm, initialValue, type Modal, type OptionForm } from "./discord/forms.ts";
import type { Channel, Message, User } from "./discord/world.ts";
import { kindOf } from "./option-values.ts";
import type { ChannelView, CommandView, ComponentView, FieldView, FormView, MessageView } from "./view.ts";

/** The state that only the user's Discord client has, and that the bot never sees. */
export interface ClientState {
  readonly me: User;
  readonly commands: WeakMap<Message, string>;
  readonly reactions: WeakMap<Message, Set<string>>;
  /** The browser tab that sent each message and each interaction, by id. */
  readonly tabIds: Map<string, string>;
}

const DISCORD_EPOCH = 1_420_070_400_000;
const STYLES = {
  [ButtonStyle.Primary]: "primary",
  [ButtonStyle.Secondary]: "secondary",
  [ButtonStyle.Success]: "success",
  [ButtonStyle.Danger]: "danger",
} as const;
const KINDS: Readonly<Record<number, ChannelView["kind"]>> = {
  [ChannelType.DM]: "dm",
  [ChannelType.PublicThread]: "thread",
  [ChannelType.GuildForum]: "forum",
};

/** `firstId` is the id of the first message that pi got in this channel. That of a command is its interaction's id. */
export function channelView(
  { id, name, type, parentId, messages }: Channel,
  clientState: ClientState,
  firstId: string = id,
): ChannelView {
  const kind = KINDS[type] ?? "channel";
  return {
    id,
    name: kind === "dm" ? "pi" : name,
    kind,
    parentId,
    tabId: clientState.tabIds.get(firstId) ?? null,
    messages: messages.map((message) => messageView(message, clientState)),
  };
}

function messageView(message: Message, clientState: ClientState): MessageView {
  const { id, author, content, flags, editedAt, pinged, replyTo, components, reactions, files } = message;
  const isMine = author === clientState.me;
  const mine = clientState.reactions.get(message) ?? new Set<string>();
  return {
    id,
    at: Number(BigInt(id) >> 22n) + DISCORD_EPOCH,
    isMine,
    content,
    isPrivate: (flags & MessageFlags.Ephemeral) !== 0,
    isEdited: isMine && editedAt !== null,
    pingsMe: !isMine && pinged.length > 0,
    command: clientState.commands.get(message) ?? null,
    replyTo: replyTo && { isMine: replyTo.author === clientState.me, content: replyTo.content },
    rows: components.map((row) => row.components.map(componentView)),
    reactions: [...new Set([...reactions, ...mine])].map((emoji) => ({
      emoji,
      byBot: reactions.has(emoji),
      byMe: mine.has(emoji),
    })),
    files: files.map((file) => ({ id: file.id, name: file.name, size: file.bytes.length })),
  };
}

function componentView(component: Message["components"][number]["components"][number]): ComponentView {
  const id = component.custom_id;
  if (component.type === ComponentType.Button)
    return {
      id,
      kind: "button",
      label: component.label,
      style: STYLES[component.style],
      isDisabled: component.disabled === true,
    };
  const choices = component.options.map(({ label, value }) => ({ name: label, value }));
  return { id, kind: "menu", placeholder: component.placeholder ?? "Choose", choices };
}

export function commandViews(commands: readonly CommandForm[]): CommandView[] {
  return commands.flatMap((command) => {
    if (!("options" in command)) return [];
    const subcommands = command.options.filter(({ type }) => type === ApplicationCommandOptionType.Subcommand);
    if (subcommands.length === 0) return [commandView(command.name, command)];
    return subcommands.map((subcommand) => commandView(`${command.name} ${subcommand.name}`, subcommand));
  });
}

function commandView(name: string, form: { description: string; options: readonly OptionForm[] }): CommandView {
  const options = form.options.map((option) => ({
    name: option.name,
    description: option.description,
    kind: kindOf(option),
    isRequired: option.required ?? false,
    hasAutocomplete: option.autocomplete ?? false,
  }));
  return { name, description: form.description, options };
}

export function formView(id: string, { title, components }: Modal): FormView {
  return { id, title, fields: components.map(fieldView) };
}

function fieldView(field: Modal["components"][number]): FieldView {
  const { label, description = "", component } = field;
  const input = "options" in component ? undefined : component;
  return {
    name: component.custom_id,
    label,
    description,
    choices: "options" in component ? component.options : [],
    value: initialValue(field),
    placeholder: input?.placeholder ?? "",
    isLong: input?.style === TextInputStyle.Paragraph,
    isRequired: input?.required ?? true,
    limit: input?.max_length ?? 4_000,
  };
}
