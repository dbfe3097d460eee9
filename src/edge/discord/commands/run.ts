/** One command runs every skill, template and extension command, because Discord allows an application only 100. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteProjects, projectOption } from "../interactions/projects.ts";
import { autocompleteFromMachine, sendMessage } from "../interactions/send.ts";

export const command: Command = {
  definition: {
    name: "run",
    description: "Run a skill, a prompt template or an extension's command",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "command",
        description: "Type any part of its name",
        required: true,
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "arguments",
        description: "What follows its name",
        max_length: PROMPT_LIMIT,
      },
      projectOption,
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteFromMachine(interaction, env, "commands"),
  run(interaction, env) {
    const name = textOption(interaction, "command").replace(/^\//, "");
    const text = `/${name} ${textOption(interaction, "arguments")}`.trim();
    return sendMessage(interaction, env, { kind: "prompt", text, isInvocation: true });
  },
};
