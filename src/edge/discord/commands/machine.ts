import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type InteractionResponse, messageResponse } from "../render/response.ts";
import { callHub, type Env } from "../env.ts";
import { sha256Hex } from "../access/identity.ts";
import type { Command } from "../interactions/handler.ts";
import { type Interaction, textOption } from "../interactions/interaction.ts";
import { renderMachines, renderPairing, renderRevoked, repeatedPairing, unknownMachine } from "../render/machines.ts";
import { type Choice, filterChoices } from "../../../protocol/choices.ts";
import { CODE_LIFE_MS, type MachineStatus } from "../../hub/machines.ts";

function machines(env: Env): Promise<MachineStatus[]> {
  return callHub(env, (hub) => hub.machines());
}

async function pair({ id }: Interaction, env: Env): Promise<InteractionResponse> {
  const code = crypto.getRandomValues(new Uint8Array(16)).toHex();
  const hash = await sha256Hex(code);
  const address = await callHub(env, (hub) => hub.pair(id, hash));
  return messageResponse(address === null ? repeatedPairing : renderPairing(address, code, CODE_LIFE_MS / 60_000));
}

/** Revoking cannot be undone, so the name must match exactly. */
async function revoke(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  const found = (await machines(env)).find(({ name }) => name === textOption(interaction, "name"));
  if (!found) return messageResponse(unknownMachine);
  await callHub(env, (hub) => hub.revoke(found.id));
  return messageResponse(renderRevoked(found.name));
}

export const command: Command = {
  definition: {
    name: "machine",
    description: "List, pair and revoke machines",
    options: [
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "list",
        description: "Show the machines and their projects",
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "pair",
        description: "Get a one-time code that lets a machine join",
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "revoke",
        description: "Cut a machine off",
        options: [
          {
            type: ApplicationCommandOptionType.String,
            name: "name",
            description: "The machine",
            required: true,
            autocomplete: true,
          },
        ],
      },
    ],
  },
  isOwnerOnly: true,
  deferral: () => "private",
  async autocomplete(interaction, env): Promise<Choice[]> {
    return filterChoices(
      (await machines(env)).map(({ name }) => ({ name, value: name })),
      textOption(interaction, "name"),
    );
  },
  async run(interaction, env) {
    if (interaction.target === "pair") return pair(interaction, env);
    if (interaction.target === "revoke") return revoke(interaction, env);
    return messageResponse(renderMachines(await machines(env)));
  },
};
