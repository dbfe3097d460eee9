/** What the commands of all kinds of trigger share: adding one, choosing one, the list, and the buttons. */
import {
  type APIApplicationCommandBasicOption,
  type APIApplicationCommandSubcommandOption,
  ApplicationCommandOptionType,
} from "discord-api-types/v10";
import { withoutMarkup } from "../../../edge/discord/api/message.ts";
import { callHub, type Env, settingsOf } from "../../../edge/discord/env.ts";
import type { Contributions, InteractionHandler } from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { autocompleteProjects, callerOf, chooseTarget } from "../../../edge/discord/interactions/send.ts";
import { withNames } from "../../../edge/discord/read-message.ts";
import {
  type InteractionResponse,
  type MessageBody,
  messageResponse,
  privateMessage,
} from "../../../edge/discord/render/body.ts";
import { echo } from "../../../edge/discord/render/format.ts";
import { refusals } from "../../../edge/discord/render/problems.ts";
import { type Choice, CHOICE_LIMIT, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { clipLine } from "../../../protocol/text.ts";
import { type NewTrigger, Triggers } from "./hub.ts";
import { findKind, type TriggerKind } from "./kind.ts";
import { formatTrigger, renderTriggerChange, renderTriggerList } from "./render.ts";
import {
  DEFAULT_BUDGET,
  type ListedTrigger,
  type Trigger,
  type TriggerAction,
  type TriggerChange,
  type TriggerResult,
} from "./trigger.ts";

export const triggerOptions = {
  prompt: {
    type: ApplicationCommandOptionType.String,
    name: "prompt",
    description: "What pi should do",
    required: true,
    max_length: PROMPT_LIMIT,
  },
  project: {
    type: ApplicationCommandOptionType.String,
    name: "project",
    description: "In a channel: the project for its threads",
    autocomplete: true,
  },
  budget: {
    type: ApplicationCommandOptionType.Number,
    name: "budget",
    description: `The dollars that it may spend a day (default: ${DEFAULT_BUDGET}; 0 for no limit)`,
    min_value: 0,
  },
} satisfies Record<string, APIApplicationCommandBasicOption>;

/** A subcommand that acts on one trigger, which its first option chooses. */
export function actionCommand(
  kind: TriggerKind,
  name: string,
  description: string,
  ...more: APIApplicationCommandBasicOption[]
): APIApplicationCommandSubcommandOption {
  const option = {
    type: ApplicationCommandOptionType.String,
    name: kind.name,
    description: "Its number",
    required: true,
    autocomplete: true,
  } as const;
  return { type: ApplicationCommandOptionType.Subcommand, name, description, options: [option, ...more] };
}

export function refuseTrigger(cause: string, { text }: Interaction): InteractionResponse {
  return messageResponse(privateMessage(`Nothing was added. ${cause}\n${echo(clipLine(text, 1_200))}`));
}

/** `add` passes the request to the kind's part of the Hub. */
export async function addTrigger<T extends Trigger>(
  interaction: Interaction,
  env: Env,
  add: (request: NewTrigger) => Promise<TriggerResult<T>>,
  render: (trigger: T) => MessageBody | Promise<MessageBody>,
): Promise<InteractionResponse> {
  const { id: key, person: author, channelId, parentId, inThread, options } = interaction;
  if (interaction.text === "") return messageResponse(refusals.emptyPrompt);
  const chosen = await chooseTarget(interaction, env, interaction.text);
  if ("refusal" in chosen) return messageResponse(chosen.refusal);
  const { text: prompt } = await withNames(settingsOf(env), channelId, { text: withoutMarkup(interaction.text) });
  const budget = Math.max(0, Number(options.budget ?? DEFAULT_BUDGET));
  const destination = { channelId, parentId, inThread };
  const result = await add({ key, author, prompt, destination, budget, target: chosen.target ?? null });
  return "cause" in result ? refuseTrigger(result.cause, interaction) : messageResponse(await render(result.trigger));
}

/** Those of this thread or channel come first. In each group, those that have ended come last. */
async function listTriggers(interaction: Interaction, env: Env, kind: TriggerKind): Promise<ListedTrigger[]> {
  const rank = (each: Trigger): number =>
    2 * Number(each.destination.channelId !== interaction.channelId) + Number(kind.hasEnded?.(each) ?? false);
  const all = await callHub(env, Triggers).list(await callerOf(interaction, env), kind.name);
  return all.sort((a, b) => rank(a) - rank(b) || b.id - a.id);
}

async function choicesOf(
  interaction: Interaction,
  env: Env,
  kind: TriggerKind,
): Promise<(Choice & { readonly key: string })[]> {
  const all = await listTriggers(interaction, env, kind);
  return all.map(({ id, key, prompt }) => ({
    name: clipLine(`${id}: ${prompt}`, CHOICE_LIMIT),
    value: String(id),
    key,
  }));
}

export async function autocompleteTriggers(interaction: Interaction, env: Env, kind: TriggerKind): Promise<Choice[]> {
  if (interaction.focused === "project") return autocompleteProjects(interaction, env);
  return filterChoices(await choicesOf(interaction, env, kind), textOption(interaction, kind.name));
}

async function showList(interaction: Interaction, env: Env, kind: TriggerKind, page: number): Promise<MessageBody> {
  return renderTriggerList(kind, await listTriggers(interaction, env, kind), page, Date.now());
}

/** Calls `act` with the key of the trigger that the subcommand's option chooses. */
export async function withChosenTrigger(
  interaction: Interaction,
  env: Env,
  kind: TriggerKind,
  act: (key: string) => Promise<MessageBody>,
): Promise<InteractionResponse> {
  const { name } = kind;
  const typed = textOption(interaction, name).replace(new RegExp(`^(#|${name}\\s*#?)(?=\\d+$)`, "i"), "");
  const choices = await choicesOf(interaction, env, kind);
  // A number names only that trigger, and never one whose prompt happens to contain it.
  const found = /^\d*$/.test(typed) ? choices.find(({ value }) => value === typed) : resolveChoice(choices, typed);
  if (!found)
    return messageResponse(privateMessage(`No one ${name} matches that. \`/${name} list\` shows their numbers.`));
  const body = await act(found.key);
  return messageResponse(kind.isOwnerOnly ? { ...body, tone: "private" } : body);
}

/** Handles the subcommands `list`, `run`, `pause`, `resume` and `remove`. */
export async function manageTrigger(
  interaction: Interaction,
  env: Env,
  features: Contributions,
  kind: TriggerKind,
): Promise<InteractionResponse> {
  const action = (["run", "pause", "resume", "remove"] as const).find((each) => each === interaction.target);
  if (!action) return messageResponse(await showList(interaction, env, kind, 0));
  return withChosenTrigger(interaction, env, kind, (key) => change(interaction, env, features, key, { action }));
}

async function change(
  interaction: Interaction,
  env: Env,
  features: Contributions,
  key: string,
  asked: TriggerChange,
): Promise<MessageBody> {
  const result = await callHub(env, Triggers).change(await callerOf(interaction, env), key, asked);
  if ("cause" in result) return privateMessage(result.cause);
  const { trigger } = result;
  const own = await findKind(features, trigger.kind)?.renderChange(trigger, asked.action, env);
  return own ?? renderTriggerChange(formatTrigger(features, trigger), trigger, asked.action, interaction.person.name);
}

/** The button's target is the trigger's key. A dot and the index of a choice can follow. */
function actionButton(action: TriggerAction): InteractionHandler {
  return {
    deferral: "update",
    async run(interaction, env, features) {
      const [key = "", index] = interaction.target.split(".");
      const choice = index === undefined ? undefined : Number(index);
      const body = await change(interaction, env, features, key, { action, choice });
      // A refusal or a secret must not replace a message that everyone sees.
      return body.tone === "private" ? messageResponse(body) : { kind: "update", body };
    },
  };
}

export const onTriggerButton = {
  "trigger-confirm": actionButton("confirm"),
  "trigger-resume": actionButton("resume"),
  "trigger-remove": actionButton("remove"),
  triggers: {
    deferral: "update",
    async run(interaction, env, features) {
      const [name, page] = interaction.target.split(".");
      const kind = findKind(features, name);
      if (!kind) return messageResponse(refusals.unknownCommand);
      return { kind: "update", body: await showList(interaction, env, kind, Number(page) || 0) };
    },
  },
} satisfies Record<string, InteractionHandler>;
