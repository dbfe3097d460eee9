/** `/machine` lists, pairs and revokes machines. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { callHub, type Env } from "../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../edge/discord/interactions/interaction.ts";
import {
  type InteractionResponse,
  type MessageBody,
  messageResponse,
  privateMessage,
} from "../../edge/discord/render/body.ts";
import { formatMachine } from "../../edge/discord/render/format.ts";
import { renderMachines } from "../../edge/discord/render/status.ts";
import { Assignments } from "../../edge/hub/assignments.ts";
import { CODE_LIFE_MS, Machines } from "../../edge/hub/machines.ts";
import { sha256Hex } from "../../edge/runtime/signatures.ts";
import { type Choice, filterChoices } from "../../protocol/choices.ts";
import { NO_CONTRACT } from "../../protocol/contract.ts";

function renderPairing(address: string, code: string, minutes: number): MessageBody {
  const isLocal = address.startsWith("http:");
  return privateMessage(
    [
      `Run this on the machine, in the folder that pi should work in. The code works once, for ${minutes} minutes.`,
      `\`\`\`sh\ntiller worker --edge ${address || "EDGE_ADDRESS"} --code ${code}\n\`\`\``,
      ...(isLocal ? ["This edge listens on loopback only. For another machine to reach it, use `tiller deploy`."] : []),
    ].join("\n"),
  );
}

function renderRevoked(name: string): MessageBody {
  return privateMessage(`${formatMachine(name)} is revoked and cut off. Its threads' unread messages are handed back.`);
}

const repeatedPairing = privateMessage("That request has had its code. Use `/machine pair` again.");

const unknownMachine = privateMessage("No one machine has that name. Pick one from the list that appears as you type.");

async function pair({ id }: Interaction, env: Env): Promise<InteractionResponse> {
  const code = crypto.getRandomValues(new Uint8Array(16)).toHex();
  const hash = await sha256Hex(code);
  if (!(await callHub(env, Machines).pair(id, hash))) return messageResponse(repeatedPairing);
  return messageResponse(renderPairing(await callHub(env, Machines).edgeAddress(), code, CODE_LIFE_MS / 60_000));
}

/** Revoking cannot be undone, so the name must match exactly. */
async function revoke(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  const found = (await callHub(env, Machines).list()).find(({ name }) => name === textOption(interaction, "name"));
  if (!found) return messageResponse(unknownMachine);
  await callHub(env, Assignments).revoke(found.id);
  return messageResponse(renderRevoked(found.name));
}

const command: Command = {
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
  deferral: "private",
  async autocomplete(interaction, env): Promise<Choice[]> {
    return filterChoices(
      (await callHub(env, Machines).list()).map(({ name }) => ({ name, value: name })),
      textOption(interaction, "name"),
    );
  },
  async run(interaction, env) {
    if (interaction.target === "pair") return pair(interaction, env);
    if (interaction.target === "revoke") return revoke(interaction, env);
    return messageResponse(renderMachines(await callHub(env, Machines).list()));
  },
};

export const machines = defineEdgeFeature(NO_CONTRACT, { commands: [command] });
