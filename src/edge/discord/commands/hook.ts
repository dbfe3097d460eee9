import type { Command } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { OPTION } from "../interactions/options.ts";
import { autocompleteProjects } from "../interactions/projects.ts";
import {
  actionCommand,
  addTrigger,
  autocompleteTriggers,
  manageTrigger,
  refuseTrigger,
  triggerOptions,
} from "../interactions/triggers.ts";

const FILTER_EXAMPLE = "push, issues.opened, workflow_run.failure";

function randomHex(bytes: number): string {
  return crypto.getRandomValues(new Uint8Array(bytes)).toHex();
}

export const command: Command = {
  definition: {
    name: "hook",
    description: "Run a prompt when a webhook arrives",
    options: [
      {
        type: OPTION.subcommand,
        name: "add",
        description: "Get a URL and a secret. Each delivery continues this thread, or in a channel opens one",
        options: [
          triggerOptions.prompt,
          triggerOptions.project,
          {
            type: OPTION.string,
            name: "event",
            description: `Only these, such as: ${FILTER_EXAMPLE}`,
            max_length: 200,
          },
          triggerOptions.budget,
        ],
      },
      { type: OPTION.subcommand, name: "list", description: "Show the hooks, and how each last ended" },
      actionCommand("hook", "remove", "Delete it, so that its URL stops working"),
    ],
  },
  isOwnerOnly: true,
  deferral: () => "private",
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteTriggers(interaction, env, "hook"),
  async run(interaction, env) {
    if (interaction.target !== "add") return manageTrigger(interaction, env, "hook");
    const filter = textOption(interaction, "event")
      .toLowerCase()
      .split(/\s*[,;|]\s*/)
      .filter(Boolean);
    if (!filter.every((name) => /^[\w-]+(\.[\w-]+)*$/.test(name)))
      return refuseTrigger(
        `\`event\` takes names with commas between them, such as \`${FILTER_EXAMPLE}\`.`,
        interaction,
      );
    return addTrigger(interaction, env, { kind: "hook", hookId: randomHex(16), secret: randomHex(24), filter });
  },
};
