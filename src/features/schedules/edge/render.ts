/** What is shown of a schedule. */
import { type MessageBody, quietMessage } from "../../../edge/discord/render/body.ts";
import { blockQuote, escapeLine, formatMoment } from "../../../edge/discord/render/format.ts";
import { clipLine } from "../../../protocol/text.ts";
import { describePlaceAndBudget, triggerButtons } from "../../triggers/edge/api.ts";
import { describeTiming, nextSlot, nextSlots, type Timing } from "../time/timing.ts";
import type { Schedule, SkipReason } from "./schedule.ts";

export function formatScheduleName(id: number): string {
  return `⏰ **Schedule ${id}**`;
}

export function describeScheduleSource({ timing, readings }: Schedule): string {
  return `${readings ? "its time is not chosen yet" : escapeLine(describeTiming(timing), 120)} (${escapeLine(timing.zone, 60)})`;
}

/** Discord's limit for the label of a button. */
const LABEL_LIMIT = 80;

function renderReadings(schedule: Schedule, readings: readonly Timing[]): MessageBody {
  const lines = readings.map((timing, index) => {
    const first = formatMoment(nextSlot(timing, schedule.changedAt) ?? schedule.nextAt ?? 0);
    return `${index + 1}. ${escapeLine(describeTiming(timing), 120)}: ${timing.kind === "once" ? "" : "from "}${first}`;
  });
  const question = `${formatScheduleName(schedule.id)}: which do you mean? Nothing runs until you choose.`;
  const place = `-# ${escapeLine(schedule.timing.zone, 60)} · ${describePlaceAndBudget(schedule)}`;
  const choices = readings.map((timing, index) =>
    triggerButtons["trigger-confirm"](`${schedule.key}.${index}`, {
      label: clipLine(`${index + 1}. ${describeTiming(timing).replace("once, on ", "")}`, LABEL_LIMIT),
    }),
  );
  return {
    ...quietMessage([question, ...lines, blockQuote(schedule.prompt, 900), place].join("\n")),
    buttons: [...choices, triggerButtons["trigger-remove"](schedule.key)],
  };
}

/** How a schedule was read, and when it will run. */
export function renderSchedule(schedule: Schedule): MessageBody {
  if (schedule.readings) return renderReadings(schedule, schedule.readings);
  const { timing, nextAt, state, prompt } = schedule;
  const slots = nextAt === null ? [] : [nextAt, ...nextSlots(timing, nextAt, 2)];
  const lead = {
    active: "Next",
    paused: "Paused. It would run",
    proposed: "It waits for someone to confirm it. It would run",
  };
  const lines = [
    `${formatScheduleName(schedule.id)}: ${describeScheduleSource(schedule)}`,
    blockQuote(prompt, 1_200),
    slots.length > 0 && `${lead[state]}: ${slots.map(formatMoment).join(", ")}`,
    `-# ${describePlaceAndBudget(schedule)}`,
  ];
  const start = {
    active: [],
    paused: [triggerButtons["trigger-resume"](schedule.key)],
    proposed: [triggerButtons["trigger-confirm"](schedule.key)],
  }[state];
  return {
    ...quietMessage(lines.filter(Boolean).join("\n")),
    buttons: [...start, triggerButtons["trigger-remove"](schedule.key)],
  };
}

const SKIPS: Readonly<Record<string, string>> = {
  merged: "merged into one late run",
  paused: "it was paused",
  budget: "its budget was spent",
  overlap: "the run before had not ended",
  offline: "the machine was offline, and one run waited for it",
} satisfies Record<SkipReason, string>;

/** Slots that were skipped since the last run, or just before it. */
export function describeLastSkip({ history }: Schedule): string[] {
  const skip = history.slice(-2).findLast((entry) => entry.kind === "skipped");
  return skip ? [`Skipped ${skip.count} from ${formatMoment(skip.at)}: ${SKIPS[skip.reason]}`] : [];
}
