/** `/login`. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, defineEdgeFeature } from "../../edge/discord/feature.ts";
import { textOption } from "../../edge/discord/interactions/interaction.ts";
import { autocompleteOperation, machineOption, startOperation } from "../operations/edge/api.ts";
import { contract, queries } from "./contract.ts";

const command: Command = {
  definition: {
    name: "login",
    description: "Log pi in to a model provider",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "provider",
        description: "The provider's name, not your key",
        autocomplete: true,
      },
      machineOption,
    ],
  },
  isOwnerOnly: true,
  deferral: "private",
  autocomplete: (interaction, env) => autocompleteOperation(interaction, env, queries.providers),
  run: (interaction, env) =>
    startOperation(interaction, env, queries.login, { provider: textOption(interaction, "provider") }),
};

export const login = defineEdgeFeature(contract, { commands: [command] });
