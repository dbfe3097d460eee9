/** `/project`. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, defineEdgeFeature } from "../../edge/discord/feature.ts";
import { textOption } from "../../edge/discord/interactions/interaction.ts";
import { autocompleteOperation, machineOption, startOperation } from "../operations/edge/api.ts";
import { contract, queries } from "./contract.ts";

const required = { type: ApplicationCommandOptionType.String, required: true, max_length: 500 } as const;

const command: Command = {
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
  deferral: "private",
  autocomplete: (interaction, env) =>
    autocompleteOperation(
      interaction,
      env,
      queries[interaction.target === "add" ? "addable-folders" : "removable-projects"],
    ),
  run(interaction, env) {
    const [folder = "", url = "", name = ""] = ["folder", "url", "name"].map((key) => textOption(interaction, key));
    if (interaction.target === "add") return startOperation(interaction, env, queries["add-project"], { folder });
    if (interaction.target === "clone")
      return startOperation(interaction, env, queries["clone-project"], { url, name });
    return startOperation(interaction, env, queries["remove-project"], { name });
  },
};

export const projects = defineEdgeFeature(contract, { commands: [command] });
