/** What the commands that start an operation share: the `machine` option, the start, and the reply's controls. */
import { type APIApplicationCommandBasicOption, ApplicationCommandOptionType } from "discord-api-types/v10";
import * as v from "valibot";
import { type Choice, choicesSchema, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import type { MachineAutocomplete, OperationAction, OperationRequest } from "../../../protocol/operations.ts";
import { admits } from "../../conversation/placement.ts";
import type { MachineStatus } from "../../hub/machines.ts";
import { callHub, type Env } from "../env.ts";
import {
  answerModal,
  renderOperationFailure,
  renderOperationStart,
  renderOperationUnconfirmed,
} from "../render/operation.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";
import type { InteractionHandler } from "./handler.ts";
import { type Interaction, textOption } from "./interaction.ts";

export const machineOption: APIApplicationCommandBasicOption = {
  type: ApplicationCommandOptionType.String,
  name: "machine",
  description: "The machine, if there are several",
  autocomplete: true,
};

async function machinesFor({ person }: Interaction, env: Env): Promise<MachineStatus[]> {
  return (await callHub(env, (hub) => hub.machines())).filter((machine) => admits(machine, person.id));
}

/** The machine that was named, else the thread's own, else the only one. Otherwise it returns the cause and the fix. */
async function chooseMachine(interaction: Interaction, env: Env): Promise<MachineStatus | string> {
  const all = await machinesFor(interaction, env);
  const [first, ...others] = all;
  if (!first) return "no machine that admits you has joined. Use /machine pair to add one.";
  const typed = textOption(interaction, "machine");
  const names = all.map(({ name }) => name).join(", ");
  if (typed !== "") {
    const choices = all.map((machine) => ({ name: machine.name, value: machine.name, machine }));
    return resolveChoice(choices, typed)?.machine ?? `no one machine has that name. Give machine: as one of ${names}.`;
  }
  if (others.length === 0) return first;
  const own = await callHub(env, (hub) => hub.machineOf(interaction.channelId));
  return all.find(({ id }) => id === own) ?? `there are several machines. Give machine: as one of ${names}.`;
}

export async function startOperation(
  interaction: Interaction,
  env: Env,
  request: OperationRequest,
): Promise<InteractionResponse> {
  const machine = await chooseMachine(interaction, env);
  if (typeof machine === "string") return messageResponse(renderOperationFailure(machine));
  const { id, person, reply } = interaction;
  const outcome = await callHub(env, (hub) =>
    hub.startOperation({ id, machineId: machine.id, userId: person.id, reply }, request),
  );
  if (outcome.kind === "failed" && !outcome.isUnanswered) return messageResponse(renderOperationFailure(outcome.cause));
  return {
    kind: "receipt",
    body: (outcome.kind === "ok" ? renderOperationStart : renderOperationUnconfirmed)(machine.name),
  };
}

/** The choices for the `machine` option, or else those that `queryName` gets from the machine. */
export async function autocompleteOperation(
  interaction: Interaction,
  env: Env,
  queryName: MachineAutocomplete,
): Promise<Choice[]> {
  const { person, focused } = interaction;
  const typed = textOption(interaction, focused ?? "");
  if (focused === "machine") {
    const all = await machinesFor(interaction, env);
    return filterChoices(
      all.map(({ name, connected }) => ({ name: connected ? name : `${name} (offline)`, value: name })),
      typed,
    );
  }
  const machine = await chooseMachine(interaction, env);
  if (typeof machine === "string") return [];
  const outcome = await callHub(env, (hub) => hub.listChoices(machine.id, person.id, queryName, typed));
  return outcome.kind === "ok" && v.is(choicesSchema, outcome.result) ? outcome.result : [];
}

/** The Hub edits the reply when the worker reports. A failure is a message of its own, so the reply keeps its controls. */
function control(toAction: (question: number, text: string) => OperationAction): InteractionHandler {
  return {
    isOwnerOnly: true,
    hasSecretText: true,
    deferral: () => "update",
    async run({ target, text, reply }, env): Promise<InteractionResponse> {
      const [id = "", question] = target.split(":");
      const outcome = await callHub(env, (hub) =>
        hub.continueOperation(id, reply, toAction(Number(question) || 0, text)),
      );
      if (outcome.kind === "ok") return { kind: "nothing" };
      return messageResponse(
        outcome.isUnanswered ? renderOperationUnconfirmed(null) : renderOperationFailure(outcome.cause),
      );
    },
  };
}

const answer = control((question, text) => ({ kind: "answer", question, text }));

function openForm({ target }: Interaction): InteractionResponse {
  return { kind: "modal", modal: answerModal(target) };
}

export const operationButtons = {
  "operation-pick": answer,
  "operation-cancel": control(() => ({ kind: "cancel" })),
  "operation-write": { isOwnerOnly: true, deferral: () => "update", run: async (interaction) => openForm(interaction) },
} satisfies Record<string, InteractionHandler>;

export const operationForms = { "operation-answer": answer };
