import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { Command } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteProjects } from "../interactions/projects.ts";
import {
  actionCommand,
  addTrigger,
  autocompleteTriggers,
  manageTrigger,
  refuseTrigger,
  triggerOptions,
} from "../interactions/triggers.ts";
import { privateMessage } from "../render/body.ts";
import { messageResponse } from "../render/response.ts";

const FILTER_EXAMPLE = "push, issues.opened, workflow_run.failure";

function randomHex(bytes: number): string {
  return crypto.getRandomValues(new Uint8Array(bytes)).toHex();
}

/** GitLab takes a signing token only if it is of exactly this many bytes. */
const SECRET_BYTES = 32;

export const command: Command = {
  definition: {
    name: "hook",
    description: "Run a prompt when a webhook arrives",
    options: [
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "add",
        description: "Get a URL and a secret. Each delivery continues this thread, or in a channel opens one",
        options: [
          triggerOptions.prompt,
          triggerOptions.project,
          {
            type: ApplicationCommandOptionType.String,
            name: "event",
            description: `Only these, such as: ${FILTER_EXAMPLE}`,
            max_length: 200,
          },
          triggerOptions.budget,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "list",
        description: "Show the hooks, and how each last ended",
      },
      actionCommand("hook", "secret", "Replace its secret, for a sender that makes its own", {
        type: ApplicationCommandOptionType.String,
        name: "secret",
        description: "The sender's secret or signing token, such as whsec_…",
        required: true,
        max_length: 200,
      }),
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
    if (interaction.target === "secret") {
      const secret = textOption(interaction, "secret");
      return /^[!-~]{16,}$/.test(secret)
        ? manageTrigger(interaction, env, "hook", { secret })
        : messageResponse(
            privateMessage("Nothing was changed. A secret needs at least 16 ASCII characters, and no spaces."),
          );
    }
    if (interaction.target !== "add") return manageTrigger(interaction, env, "hook");
    const filter = textOption(interaction, "event")
      .toLowerCase()
      .split(/\s*[,;|]\s*/)
      .filter(Boolean)
      // GitLab's own pages call an event "Merge Request Hook".
      .map((name) => name.replace(/^([a-z ]+) hook\b/, (_, words: string) => words.replaceAll(" ", "_")));
    if (!filter.every((name) => /^[\w-]+(\.[\w-]+)*$/.test(name)))
      return refuseTrigger(
        `\`event\` takes names with commas between them, such as \`${FILTER_EXAMPLE}\`.`,
        interaction,
      );
    return addTrigger(interaction, env, {
      kind: "hook",
      hookId: randomHex(16),
      secret: randomHex(SECRET_BYTES),
      filter,
    });
  },
};
