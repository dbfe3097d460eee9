import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { filterChoices } from "../../../protocol/choices.ts";
import { readZone } from "../../../protocol/zones.ts";
import { settingsOf } from "../env.ts";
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
import { inlineCode } from "../render/format.ts";

export const command: Command = {
  definition: {
    name: "schedule",
    description: "Run a prompt later, or again and again",
    options: [
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "add",
        description: "Continue this thread at a time, or in a channel open a thread each time",
        options: [
          {
            type: ApplicationCommandOptionType.String,
            name: "when",
            description: "Such as: in 20m, tomorrow 9am, every weekday at 09:00, every 2h, or a cron line",
            required: true,
            max_length: 200,
          },
          triggerOptions.prompt,
          {
            type: ApplicationCommandOptionType.String,
            name: "zone",
            description: "A time zone, such as Europe/Berlin",
            autocomplete: true,
          },
          triggerOptions.project,
          triggerOptions.budget,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "list",
        description: "Show the schedules, and how each last ended",
      },
      actionCommand("schedule", "run", "Run it now, without moving its next time"),
      actionCommand("schedule", "pause", "Skip its times until it is resumed"),
      actionCommand("schedule", "resume", "Let it run again"),
      actionCommand("schedule", "remove", "Delete it"),
    ],
  },
  deferral: ({ target }) => (target === "list" ? "private" : "public"),
  async autocomplete(interaction, env) {
    if (interaction.focused === "project") return autocompleteProjects(interaction, env);
    if (interaction.focused !== "zone") return autocompleteTriggers(interaction, env, "schedule");
    const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => ({ name: value, value }));
    return filterChoices(zones, textOption(interaction, "zone"));
  },
  async run(interaction, env) {
    if (interaction.target !== "add") return manageTrigger(interaction, env, "schedule");
    const typed = textOption(interaction, "zone");
    const zone = typed === "" ? settingsOf(env).TILLER_TIME_ZONE : readZone(typed);
    if (typed !== "" && !zone)
      return refuseTrigger(
        `${inlineCode(typed, 60)} is not a time zone's name. Use one such as America/New_York.`,
        interaction,
      );
    const [when, askedAt] = [textOption(interaction, "when"), interaction.reply.at];
    return addTrigger(interaction, env, { kind: "schedule", when, zone, askedAt });
  },
};
