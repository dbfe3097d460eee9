import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { Command } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteOperation, machineOption, startOperation } from "../interactions/operations.ts";

export const command: Command = {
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
  deferral: () => "private",
  autocomplete: (interaction, env) => autocompleteOperation(interaction, env, "providers"),
  run: (interaction, env) =>
    startOperation(interaction, env, { kind: "login", provider: textOption(interaction, "provider") }),
};
