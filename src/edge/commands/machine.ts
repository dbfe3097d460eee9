import { type Answer, message } from "../answer.ts";
import { callHub, type Env } from "../env.ts";
import { CODE_LIFE_MS } from "../hub/machines.ts";
import type { MachineStatus } from "../hub/state.ts";
import { hashOf } from "../identity.ts";
import type { Command } from "../interactions/handler.ts";
import { type Interaction, textOption } from "../interactions/interaction.ts";
import { renderMachines, renderPairing, renderRevoked, repeatedPairing, unknownMachine } from "../render/machines.ts";
import { type Choice, filterChoices } from "../../protocol/choices.ts";

function machines(env: Env): Promise<MachineStatus[]> {
  return callHub<MachineStatus[]>(env, (hub) => hub.machines());
}

async function pair({ id }: Interaction, env: Env): Promise<Answer> {
  const code = crypto.getRandomValues(new Uint8Array(16)).toHex();
  const hash = await hashOf(code);
  const address = await callHub(env, (hub) => hub.pair(id, hash));
  return message(address === null ? repeatedPairing : renderPairing(address, code, CODE_LIFE_MS / 60_000));
}

/** It cannot be undone, so only the whole name will do. */
async function revoke(interaction: Interaction, env: Env): Promise<Answer> {
  const found = (await machines(env)).find(({ name }) => name === textOption(interaction, "name"));
  if (!found) return message(unknownMachine);
  await callHub(env, (hub) => hub.revoke(found.id));
  return message(renderRevoked(found.name));
}

export const machine: Command = {
  definition: {
    name: "machine",
    description: "List, pair and revoke machines",
    options: [
      { type: 1, name: "list", description: "Show the machines and their projects" },
      { type: 1, name: "pair", description: "Get a one-time code that lets a machine join" },
      {
        type: 1,
        name: "revoke",
        description: "Cut a machine off",
        options: [{ type: 3, name: "name", description: "The machine", required: true, autocomplete: true }],
      },
    ],
  },
  isOwnerOnly: true,
  deferral: () => "private",
  async suggest(interaction, env): Promise<Choice[]> {
    return filterChoices(
      (await machines(env)).map(({ name }) => ({ name, value: name })),
      textOption(interaction, "name"),
    );
  },
  async run(interaction, env) {
    if (interaction.target === "pair") return pair(interaction, env);
    if (interaction.target === "revoke") return revoke(interaction, env);
    return message(renderMachines(await machines(env)));
  },
};
