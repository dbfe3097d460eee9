/** One command for all skills, templates and extension commands: Discord allows an application only 100. */
import { type Command, send, sendDeferral, suggestFromMachine } from "../interactions/handler.ts";
import { PROMPT_LIMIT, textOption } from "../interactions/interaction.ts";
import { projectOption, suggestProjects } from "../interactions/projects.ts";

export const run: Command = {
  definition: {
    name: "run",
    description: "Run a skill, a prompt template or an extension's command",
    options: [
      { type: 3, name: "command", description: "Type any part of its name", required: true, autocomplete: true },
      { type: 3, name: "arguments", description: "What follows its name", max_length: PROMPT_LIMIT },
      projectOption,
    ],
  },
  deferral: sendDeferral,
  suggest: (interaction, env) =>
    interaction.focused === "project"
      ? suggestProjects(interaction, env)
      : suggestFromMachine(interaction, env, "commands"),
  run(interaction, env) {
    const text =
      `/${textOption(interaction, "command").replace(/^\//, "")} ${textOption(interaction, "arguments")}`.trim();
    return send(interaction, env, { kind: "prompt", text, isInvocation: true });
  },
};
