import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { OperationRequest } from "../../../protocol/operations.ts";
import type { Command } from "../interactions/handler.ts";
import { type Interaction, textOption } from "../interactions/interaction.ts";
import { autocompleteOperation, machineOption, startOperation } from "../interactions/operations.ts";

const required = { type: ApplicationCommandOptionType.String, required: true, max_length: 500 } as const;

function requestOf(interaction: Interaction): OperationRequest {
  const name = textOption(interaction, "name");
  if (interaction.target === "add") return { kind: "add-project", folder: textOption(interaction, "folder") };
  if (interaction.target === "clone") return { kind: "clone-project", url: textOption(interaction, "url"), name };
  return { kind: "remove-project", name };
}

export const command: Command = {
  definition: {
    name: "project",
    description: "Add, clone and remove projects",
    options: [
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "add",
        description: "Let pi work in a folder of the machine",
        options: [
          { ...required, name: "folder", description: "A folder under TILLER_PROJECT_ROOT", autocomplete: true },
          machineOption,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "clone",
        description: "Clone a repository, and add it",
        options: [
          { ...required, name: "url", description: "Its https or ssh address" },
          {
            type: ApplicationCommandOptionType.String,
            name: "name",
            description: "The folder's name (default: the repository's)",
            max_length: 100,
          },
          machineOption,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "remove",
        description: "Take a project off the list. Its files stay",
        options: [{ ...required, name: "name", description: "The project", autocomplete: true }, machineOption],
      },
    ],
  },
  isOwnerOnly: true,
  deferral: () => "private",
  autocomplete: (interaction, env) =>
    autocompleteOperation(interaction, env, interaction.target === "add" ? "addable-folders" : "removable-projects"),
  run: (interaction, env) => startOperation(interaction, env, requestOf(interaction)),
};
