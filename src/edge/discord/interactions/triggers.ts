/** What `/schedule` and `/hook` share: adding one, finding one, the list, and the buttons. */
import {
  type APIApplicationCommandBasicOption,
  type APIApplicationCommandSubcommandOption,
  ApplicationCommandOptionType,
} from "discord-api-types/v10";
import { type Choice, CHOICE_LIMIT, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { clipLine } from "../../../protocol/text.ts";
import { DEFAULT_BUDGET, hasEnded, type Trigger } from "../../hub/triggers/trigger.ts";
import type {
  ListedTrigger,
  TriggerAction,
  TriggerCaller,
  TriggerChange,
  TriggerSource,
} from "../../hub/triggers/triggers.ts";
import { isOwner } from "../access/members.ts";
import { withNames } from "../api/names.ts";
import { withoutMarkup } from "../api/visible-text.ts";
import { callHub, type Env, settingsOf } from "../env.ts";
import { type MessageBody, privateMessage } from "../render/body.ts";
import { echo } from "../render/format.ts";
import { refusals } from "../render/refusals.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";
import { renderHook, renderSchedule, renderTriggerChange, renderTriggerList } from "../render/triggers.ts";
import type { InteractionHandler } from "./handler.ts";
import { type Interaction, textOption } from "./interaction.ts";
import { chooseTarget } from "./projects.ts";

type Kind = Trigger["kind"];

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

/** A subcommand that acts on one trigger, which the option `kind` names. */
export function actionCommand(
  kind: Kind,
  name: TriggerAction | "secret",
  description: string,
  ...more: APIApplicationCommandBasicOption[]
): APIApplicationCommandSubcommandOption {
  const option = {
    type: ApplicationCommandOptionType.String,
    name: kind,
    description: "Its number",
    required: true,
    autocomplete: true,
  } as const;
  return { type: ApplicationCommandOptionType.Subcommand, name, description, options: [option, ...more] };
}

async function callerOf({ id, person }: Interaction, env: Env): Promise<TriggerCaller> {
  return { id, person, isOwner: await isOwner(env, person.id) };
}

export function refuseTrigger(cause: string, { text }: Interaction): InteractionResponse {
  return messageResponse(privateMessage(`Nothing was added. ${cause}\n${echo(clipLine(text, 1_200))}`));
}

export async function addTrigger(
  interaction: Interaction,
  env: Env,
  source: TriggerSource,
): Promise<InteractionResponse> {
  const { id: key, person: author, channelId, parentId, inThread, options } = interaction;
  if (interaction.text === "") return messageResponse(refusals.emptyPrompt);
  const chosen = await chooseTarget(interaction, env, interaction.text);
  if ("refusal" in chosen) return messageResponse(chosen.refusal);
  const { text: prompt } = await withNames(settingsOf(env), channelId, { text: withoutMarkup(interaction.text) });
  const budget = Math.max(0, Number(options.budget ?? DEFAULT_BUDGET));
  const destination = { channelId, parentId, inThread };
  const request = { ...source, key, author, prompt, destination, budget, target: chosen.target ?? null };
  const result = await callHub(env, (hub) => hub.addTrigger(request));
  if ("cause" in result) return refuseTrigger(result.cause, interaction);
  const { trigger } = result;
  return messageResponse(
    trigger.kind === "schedule"
      ? renderSchedule(trigger)
      : renderHook(trigger, await callHub(env, (hub) => hub.address())),
  );
}

/** Those of this thread or channel come first. In each group, those that have ended come last. */
async function listTriggers(interaction: Interaction, env: Env, kind: Kind): Promise<ListedTrigger[]> {
  const caller = await callerOf(interaction, env);
  const rank = (each: Trigger): number =>
    2 * Number(each.destination.channelId !== interaction.channelId) + Number(hasEnded(each));
  const all = await callHub(env, (hub) => hub.listTriggers(caller));
  return all.filter((each) => each.kind === kind).sort((a, b) => rank(a) - rank(b) || b.id - a.id);
}

async function choicesOf(
  interaction: Interaction,
  env: Env,
  kind: Kind,
): Promise<(Choice & { readonly key: string })[]> {
  const all = await listTriggers(interaction, env, kind);
  return all.map(({ id, key, prompt }) => ({
    name: clipLine(`${id}: ${prompt}`, CHOICE_LIMIT),
    value: String(id),
    key,
  }));
}

export async function autocompleteTriggers(interaction: Interaction, env: Env, kind: Kind): Promise<Choice[]> {
  return filterChoices(await choicesOf(interaction, env, kind), textOption(interaction, kind));
}

async function showList(interaction: Interaction, env: Env, kind: Kind, page: number): Promise<MessageBody> {
  return renderTriggerList(kind, await listTriggers(interaction, env, kind), page, Date.now());
}

/** Handles every subcommand but `add`. `change` is for one whose name does not say all. */
export async function manageTrigger(
  interaction: Interaction,
  env: Env,
  kind: Kind,
  change?: TriggerChange,
): Promise<InteractionResponse> {
  const action = change ?? (["run", "pause", "resume", "remove"] as const).find((each) => each === interaction.target);
  if (!action) return messageResponse(await showList(interaction, env, kind, 0));
  const typed = textOption(interaction, kind).replace(/^(#|(schedule|hook)\s*#?)(?=\d+$)/i, "");
  const choices = await choicesOf(interaction, env, kind);
  // A number names only that trigger, and never one whose prompt happens to contain it.
  const found = /^\d*$/.test(typed) ? choices.find(({ value }) => value === typed) : resolveChoice(choices, typed);
  if (!found)
    return messageResponse(privateMessage(`No one ${kind} matches that. \`/${kind} list\` shows their numbers.`));
  const body = await act(interaction, env, found.key, action);
  return messageResponse(kind === "hook" ? { ...body, tone: "private" } : body);
}

/** A refusal is private, and so is the confirmation of a hook, which has its secret. */
async function act(interaction: Interaction, env: Env, key: string, action: TriggerChange): Promise<MessageBody> {
  const caller = await callerOf(interaction, env);
  const result = await callHub(env, (hub) => hub.actOnTrigger(caller, key, action));
  if ("cause" in result) return privateMessage(result.cause);
  const { trigger } = result;
  if (trigger.kind === "hook" && action === "confirm")
    return renderHook(trigger, await callHub(env, (hub) => hub.address()));
  return renderTriggerChange(trigger, action, caller.person.name);
}

/** `parse` takes the button's target. */
function actionButton(parse: (target: string) => [key: string, action: TriggerChange]): InteractionHandler {
  return {
    deferral: () => "update",
    async run(interaction, env) {
      const body = await act(interaction, env, ...parse(interaction.target));
      return body.tone === "private" ? messageResponse(body) : { kind: "update", body };
    },
  };
}

export const triggerButtons = {
  // Under a time with several readings, the target has a dot and the index of one.
  "trigger-confirm": actionButton((target) => {
    const [key = "", reading] = target.split(".");
    return [key, reading === undefined ? "confirm" : { reading: Number(reading) }];
  }),
  "trigger-resume": actionButton((key) => [key, "resume"]),
  "trigger-remove": actionButton((key) => [key, "remove"]),
  triggers: {
    deferral: () => "update",
    async run(interaction, env) {
      const [kind, page] = interaction.target.split(".");
      return {
        kind: "update",
        body: await showList(interaction, env, kind === "hook" ? kind : "schedule", Number(page) || 0),
      };
    },
  },
} satisfies Record<string, InteractionHandler>;
