import { type Command, messageDeferral } from "../interactions/handler.ts";
import { OPTION, promptOptions } from "../interactions/options.ts";
import { autocompleteProjects, projectOption } from "../interactions/projects.ts";
import { sendMessage } from "../interactions/send.ts";

export const command: Command = {
  definition: {
    name: "pi",
    description: "Give pi a task, or steer the one that it is on",
    options: [
      ...promptOptions("What pi should do"),
      projectOption,
      { type: OPTION.boolean, name: "worktree", description: "Give a new thread its own git worktree and branch" },
    ],
  },
  deferral: messageDeferral,
  autocomplete: autocompleteProjects,
  run: (interaction, env) => sendMessage(interaction, env, { kind: "prompt" }),
};
