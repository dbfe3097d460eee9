import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { promptOptions } from "../interactions/options.ts";
import { autocompleteProjects, projectOption } from "../interactions/projects.ts";
import { autocompleteFromMachine, sendMessage } from "../interactions/send.ts";
import { textOption } from "../interactions/interaction.ts";
import { privateMessage } from "../render/body.ts";
import { echo } from "../render/format.ts";
import { messageResponse } from "../render/response.ts";

export const command: Command = {
  definition: {
    name: "pi",
    description: "Give pi a task, or steer the one that it is on",
    options: [
      ...promptOptions("What pi should do"),
      projectOption,
      {
        type: ApplicationCommandOptionType.Boolean,
        name: "worktree",
        description:
          "Give a new thread its own repository and branch (the default). False works in the project's folder",
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "model",
        description: "Change to this model first",
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "base",
        description: "Start a new thread's worktree from this branch, freshly fetched",
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteFromMachine(interaction, env, interaction.focused === "model" ? "models" : "branches"),
  async run(interaction, env) {
    const [model, base] = ["model", "base"].map((name) => textOption(interaction, name) || undefined);
    if (base && interaction.options.worktree === false) {
      const refusal = "`base` starts a worktree, so it cannot go with `worktree:False`. Leave one of them out.";
      return messageResponse(privateMessage(`${refusal}\n${echo(interaction.text)}`));
    }
    return sendMessage(interaction, env, { kind: "prompt", model, base });
  },
};
