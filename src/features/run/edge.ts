/**
 * `/run`. A plain message that starts with the name of a command goes to the model as text, so a hint is posted, with a
 * button that runs it as a command too.
 */
import { ApplicationCommandOptionType, ButtonStyle } from "discord-api-types/v10";
import * as v from "valibot";
import type { Caller } from "../../edge/conversation/actions.ts";
import { attachmentsSchema, type InboxMessage, isPlain } from "../../edge/conversation/message.ts";
import { receiveMessage } from "../../edge/conversation/receive.ts";
import { MessagePart } from "../../edge/conversation/state/inbox.ts";
import { type Command, defineEdgeFeature, type FeatureThread, messageDeferral } from "../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../edge/discord/interactions/interaction.ts";
import {
  autocompleteFromMachine,
  autocompleteProjects,
  inThread,
  projectOption,
  sendMessage,
} from "../../edge/discord/interactions/send.ts";
import {
  defineButtons,
  type InteractionResponse,
  type MessageBody,
  messageResponse,
  privateMessage,
  quietMessage,
} from "../../edge/discord/render/body.ts";
import { escapeLine, inlineCode } from "../../edge/discord/render/format.ts";
import { NEVER } from "../../edge/runtime/engine.ts";
import { Table } from "../../edge/runtime/ledger.ts";
import { PROMPT_LIMIT } from "../../protocol/fields.ts";
import { clipLine } from "../../protocol/text.ts";
import { contract, queries } from "./contract.ts";

const buttons = defineButtons({
  invoke: ["Run as a command", ButtonStyle.Primary],
});

/** This many hints stay open. The oldest one loses its button when another is made. */
const HINTS_KEPT = 10;

const commandHintSchema = v.object({
  /** The id of the message, and its place in the thread. */
  id: v.string(),
  seq: v.number(),
  /** The command's name, without its slash. */
  name: v.string(),
  /** The whole message: the command and its arguments. */
  text: v.string(),
  attached: v.optional(attachmentsSchema),
  isPlain: v.boolean(),
});

type CommandHint = v.InferOutput<typeof commandHintSchema>;

/** The open hints. Each is deleted when its button is pressed. */
class CommandHints {
  readonly rows: Table<CommandHint>;

  constructor({ engine }: FeatureThread) {
    this.rows = engine.ledger.table("command-offers", commandHintSchema);
  }
}

const typedSchema = v.object({ typedCommand: v.optional(v.string()) });

/** The name of the command that a message's text started with when the worker last got it. */
class TypedCommands extends MessagePart<v.InferOutput<typeof typedSchema>> {
  constructor({ inbox }: FeatureThread) {
    super(inbox, typedSchema);
  }

  /** The hint waits until pi has read the message, because an edit, a deletion or Stop may still withdraw the text. */
  mark(id: string, typedCommand: string): void {
    this.update(id, { typedCommand });
  }
}

/** Call this when pi has read the message. */
function postCommandHint(thread: FeatureThread, message: InboxMessage): void {
  const { id, seq, text, attached } = message;
  const { typedCommand: name } = thread.use(TypedCommands).of(message);
  // The message may have been edited since it was marked.
  if (name === undefined || /^\/(\S+)/.exec(text)?.[1] !== name) return;
  const { rows } = thread.use(CommandHints);
  const hint = { id, seq, name, text, attached, isPlain: isPlain(message) };
  const body = { ...render(hint, ""), buttons: [buttons.invoke(id, { label: clipLine(`Run ${text}`, 38) })] };
  rows.put(id, hint);
  thread.outbox.add({
    key: keyOf(hint),
    to: { kind: "channel", id: thread.channel.value.threadId },
    body,
    lifecycle: "live",
  });
  const newestFirst = rows.all().sort((a, b) => b.seq - a.seq);
  for (const old of newestFirst.slice(HINTS_KEPT)) close(thread, old, " Use `/run` for that.");
}

/** Sends the hint's text again as a new message of the caller's, this time as a command. */
function runFromHint(
  thread: FeatureThread,
  { target, reply }: Interaction,
  { id, person }: Caller,
): InteractionResponse {
  const hint = thread.use(CommandHints).rows.get(target);
  if (!hint)
    return messageResponse(
      privateMessage("That command was already sent, or the offer is too old. Use `/run` to run it again."),
    );
  close(thread, hint, ` Sent as one below · ${escapeLine(person.name, 64)}`);
  const { text, attached } = hint;
  const receipt = { kind: "post", reply } as const;
  return thread.respond(
    receiveMessage(thread, { id, kind: "prompt", author: person, text, attached, isInvocation: true, receipt }),
  );
}

/** The hints hold people's texts, which a deleted thread must not keep. */
function forgetHintsIfDeleted(thread: FeatureThread): number {
  const { rows } = thread.use(CommandHints);
  if (thread.channel.isGone) for (const { id } of rows.all()) rows.delete(id);
  return NEVER;
}

function close(thread: FeatureThread, hint: CommandHint, ending: string): void {
  thread.use(CommandHints).rows.delete(hint.id);
  thread.outbox.edit(keyOf(hint), render(hint, ending), "closed");
}

function keyOf({ id }: CommandHint): string {
  return `command-offer:${id}`;
}

function render(hint: CommandHint, more: string): MessageBody {
  const content = `-# pi read ${inlineCode(`/${hint.name}`, 100)} as text, not as a command.${more}`;
  return { ...quietMessage(content), replyTo: hint.isPlain ? hint.id : undefined };
}

/** One command runs every skill, template and extension command, because Discord allows an application only 100. */
const command: Command = {
  definition: {
    name: "run",
    description: "Run a skill, a prompt template or an extension's command",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "command",
        description: "Type any part of its name",
        required: true,
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "arguments",
        description: "What follows its name",
        max_length: PROMPT_LIMIT,
      },
      projectOption,
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteFromMachine(interaction, env, queries.commands),
  run(interaction, env) {
    const name = textOption(interaction, "command").replace(/^\//, "");
    const text = `/${name} ${textOption(interaction, "arguments")}`.trim();
    return sendMessage(interaction, env, { kind: "prompt", text, isInvocation: true });
  },
};

export const run = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: { invoke: inThread("public", runFromHint) },
  events: { "command-typed": (thread, { id, name }) => thread.use(TypedCommands).mark(id, name) },
  thread: {
    onSettled: (thread, message, state) => state.kind === "read" && postCommandHint(thread, message),
    advance: forgetHintsIfDeleted,
  },
});
