/** `/schedule`, and the schedules that pi makes with its tool. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { Hono } from "hono";
import * as v from "valibot";
import { callHub, type MachineEnv, settingsOf } from "../../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../../edge/discord/feature.ts";
import { textOption } from "../../../edge/discord/interactions/interaction.ts";
import { formatMoment, inlineCode } from "../../../edge/discord/render/format.ts";
import { authenticate } from "../../../edge/routes/machines.ts";
import { filterChoices } from "../../../protocol/choices.ts";
import { numericId } from "../../../protocol/fields.ts";
import { readZone } from "../../../protocol/settings.ts";
import {
  actionCommand,
  addTrigger,
  autocompleteTriggers,
  manageTrigger,
  refuseTrigger,
  type TriggerKind,
  triggerKinds,
  triggerOptions,
} from "../../triggers/edge/api.ts";
import { contract } from "../contract.ts";
import { Schedules } from "./hub.ts";
import { PiSchedules } from "./pi-schedules.ts";
import { describeScheduleSource, formatScheduleName, renderSchedule } from "./render.ts";
import { ScheduleReports } from "./reports.ts";
import { hasEnded, type Schedule, scheduleSchema } from "./schedule.ts";

const kind: TriggerKind<Schedule> = {
  name: "schedule",
  schema: scheduleSchema,
  rules: Schedules,
  hasEnded,
  formatName: formatScheduleName,
  describeSource: describeScheduleSource,
  describeActive: ({ nextAt }) => `next ${formatMoment(nextAt ?? 0)}`,
  whileHeldUp: "Any later slots are skipped",
  renderChange: async (schedule, action) => (action === "run" || action === "remove" ? null : renderSchedule(schedule)),
};

const command: Command = {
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
      actionCommand(kind, "run", "Run it now, without moving its next time"),
      actionCommand(kind, "pause", "Skip its times until it is resumed"),
      actionCommand(kind, "resume", "Let it run again"),
      actionCommand(kind, "remove", "Delete it"),
    ],
  },
  deferral: ({ target }) => (target === "list" ? "private" : "public"),
  async autocomplete(interaction, env) {
    if (interaction.focused !== "zone") return autocompleteTriggers(interaction, env, kind);
    const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => ({ name: value, value }));
    return filterChoices(zones, textOption(interaction, "zone"));
  },
  async run(interaction, env, features) {
    if (interaction.target !== "add") return manageTrigger(interaction, env, features, kind);
    const typed = textOption(interaction, "zone");
    const zone = typed === "" ? settingsOf(env).TILLER_TIME_ZONE : readZone(typed);
    if (typed !== "" && !zone)
      return refuseTrigger(
        `${inlineCode(typed, 60)} is not a time zone's name. Use one such as America/New_York.`,
        interaction,
      );
    const time = { when: textOption(interaction, "when"), zone, askedAt: interaction.reply.at };
    return addTrigger(interaction, env, (request) => callHub(env, Schedules).add(request, time), renderSchedule);
  },
};

/** pi's tool lists its thread's schedules through this. */
const routes = new Hono<MachineEnv>().get("/threads/:id/schedules", authenticate, async (c) => {
  const id = c.req.param("id");
  const listed = v.is(numericId, id) && (await callHub(c.env, PiSchedules).list(c.var.machineId, id));
  return listed ? c.json(listed) : c.json({ error: "That thread is not this machine's." }, 403);
});

export const schedules = defineEdgeFeature(contract, {
  commands: [command],
  routes,
  hubParts: [Schedules, PiSchedules],
  events: {
    schedule: (thread, asked, at) => thread.use(ScheduleReports).onScheduled(asked, at?.[0] ?? 0),
    "schedule-changes": (thread, { changes }, at) => thread.use(ScheduleReports).onChanges(changes, at?.[0] ?? 0),
  },
  thread: {
    onStored: (thread, message) => thread.use(ScheduleReports).onStored(message),
    advance: (thread) => thread.use(ScheduleReports).advance(),
  },
  contributions: [triggerKinds.contribute(kind)],
});
