import type { Command } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteOperation, machineOption, startOperation } from "../interactions/operations.ts";
import { OPTION } from "../interactions/options.ts";

export const command: Command = {
  definition: {
    name: "login",
    description: "Log pi in to a model provider",
    options: [
      { type: OPTION.string, name: "provider", description: "The provider's name, not your key", autocomplete: true },
      machineOption,
    ],
  },
  isOwnerOnly: true,
  deferral: () => "private",
  autocomplete: (interaction, env) => autocompleteOperation(interaction, env, "providers"),
  run: (interaction, env) =>
    startOperation(interaction, env, { kind: "login", provider: textOption(interaction, "provider") }),
};
