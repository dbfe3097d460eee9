/** What the commands that start an operation share: the `machine` option, its autocomplete, and the start. */
import { type APIApplicationCommandBasicOption, ApplicationCommandOptionType } from "discord-api-types/v10";
import { callHub, type Env } from "../../../edge/discord/env.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { autocompleteFromMachine, machinesFor } from "../../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse } from "../../../edge/discord/render/body.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import type { MachineStatus } from "../../../edge/hub/machines.ts";
import { type Choice, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import { type InputOf, NO_THREAD, type QueryType } from "../../../protocol/contract.ts";
import type { ChoicesQuery } from "../../../protocol/core-contract.ts";
import { Operations } from "./hub.ts";
import { renderOperationFailure, renderOperationStart, renderOperationUnconfirmed } from "./render.ts";

export const machineOption: APIApplicationCommandBasicOption = {
  type: ApplicationCommandOptionType.String,
  name: "machine",
  description: "The machine, if there are several",
  autocomplete: true,
};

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
  const own = await callHub(env, Assignments).assignmentOf(interaction.channelId);
  return (
    all.find(({ id }) => own !== "revoked" && id === own?.machineId) ??
    `there are several machines. Give machine: as one of ${names}.`
  );
}

/** `given` is the machine, for a command that has no `machine` option. */
export async function startOperation<Type extends QueryType>(
  interaction: Interaction,
  env: Env,
  type: Type,
  input: Omit<InputOf<Type>, "operationId">,
  given?: Pick<MachineStatus, "id" | "name">,
): Promise<InteractionResponse> {
  const machine = given ?? (await chooseMachine(interaction, env));
  if (typeof machine === "string") return messageResponse(renderOperationFailure(machine));
  const { id, person, reply } = interaction;
  const operation = { id, machineId: machine.id, userId: person.id, reply };
  const outcome = await callHub(env, Operations).start(operation, { ...input, queryName: type.name });
  if (outcome.kind === "failed" && !outcome.isUnanswered) return messageResponse(renderOperationFailure(outcome.cause));
  return {
    kind: "receipt",
    body: (outcome.kind === "ok" ? renderOperationStart : renderOperationUnconfirmed)(machine.name),
  };
}

/** The choices for the `machine` option, or else those that the query gets from the machine. */
export async function autocompleteOperation(interaction: Interaction, env: Env, type: ChoicesQuery): Promise<Choice[]> {
  const { focused } = interaction;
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
  return autocompleteFromMachine(interaction, env, type, {
    threadId: NO_THREAD,
    target: { machineId: machine.id, project: null },
  });
}
