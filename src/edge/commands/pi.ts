import { type Command, promptOptions, send, sendDeferral } from "../interactions/handler.ts";
import { projectOption, suggestProjects } from "../interactions/projects.ts";

export const pi: Command = {
  definition: {
    name: "pi",
    description: "Give pi a task, or steer the one that it is on",
    options: [
      ...promptOptions("What pi should do"),
      projectOption,
      { type: 5, name: "worktree", description: "Give a new thread its own git worktree and branch" },
    ],
  },
  deferral: sendDeferral,
  suggest: suggestProjects,
  run: (interaction, env) => send(interaction, env, { kind: "prompt" }),
};
