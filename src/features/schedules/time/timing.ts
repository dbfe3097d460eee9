/** When a schedule runs. A slot is one instant at which it is due, in epoch milliseconds. */
import * as v from "valibot";
import { count as wholeNumber } from "../../../protocol/fields.ts";
import { type CronLine, readCron } from "./cron.ts";
import { DAY, HOUR, instantsOn, MINUTE, startOfDay, toLocal } from "./zones.ts";

const zone = v.string();
const positive = v.pipe(wholeNumber, v.minValue(1));

export const timingSchema = v.variant("kind", [
  v.object({ kind: v.literal("once"), zone, at: wholeNumber }),
  // From the instant `first`, in real time.
  v.object({ kind: v.literal("interval"), zone, first: wholeNumber, everyMs: positive }),
  // From the local time `firstLocal` (see zones.ts), at the same time of day.
  v.object({ kind: v.literal("days"), zone, firstLocal: wholeNumber, everyDays: positive }),
  // Sunday is 0, and times are in milliseconds from midnight. Both lists ascend.
  v.object({ kind: v.literal("weekly"), zone, weekdays: v.array(wholeNumber), times: v.array(wholeNumber) }),
  v.object({
    kind: v.literal("cron"),
    zone,
    line: v.pipe(
      v.string(),
      v.check((line) => readCron(line) !== undefined),
    ),
  }),
]);
export type Timing = v.InferOutput<typeof timingSchema>;

/** The longest wait for a slot is the eight years from one 29 February to the next, around 2100. */
const HORIZON = 9 * 366 * DAY;

/** Returns the first slot strictly after the given instant. */
export function nextSlot(timing: Timing, after: number): number | undefined {
  if (timing.kind === "once") return timing.at > after ? timing.at : undefined;
  if (timing.kind === "interval") return timing.first + intervalsUpTo(timing, after) * timing.everyMs;
  for (const slots of slotsByDay(timing, after, after + HORIZON)) return slots[0];
  return undefined;
}

export function nextSlots(timing: Timing, after: number, count: number): number[] {
  const slots: number[] = [];
  while (slots.length < count) {
    const slot = nextSlot(timing, slots.at(-1) ?? after);
    if (slot === undefined) break;
    slots.push(slot);
  }
  return slots;
}

/** Counts the slots that are later than `after` and no later than `upTo`. Returns undefined if there are none. */
export function slotsBetween(timing: Timing, after: number, upTo: number): { count: number; last: number } | undefined {
  let [count, last] = [0, 0];
  if (timing.kind === "once") {
    if (timing.at > after && timing.at <= upTo) [count, last] = [1, timing.at];
  } else if (timing.kind === "interval") {
    const total = intervalsUpTo(timing, upTo);
    [count, last] = [total - intervalsUpTo(timing, after), timing.first + (total - 1) * timing.everyMs];
  } else {
    for (const slots of slotsByDay(timing, after, upTo)) [count, last] = [count + slots.length, slots.at(-1) ?? last];
  }
  return count > 0 ? { count, last } : undefined;
}

function intervalsUpTo({ first, everyMs }: Extract<Timing, { kind: "interval" }>, upTo: number): number {
  return Math.max(0, Math.floor((upTo - first) / everyMs) + 1);
}

type CalendarTiming = Exclude<Timing, { kind: "once" | "interval" }>;

interface Calendar {
  readonly times: readonly number[];
  readonly inRealTime?: boolean;
  readonly runsOn: (day: Date) => boolean;
}

/** Yields the slots of each local day that has any in the range. */
function* slotsByDay(timing: CalendarTiming, after: number, upTo: number): Generator<number[]> {
  const { times, inRealTime = false, runsOn } = calendarOf(timing);
  let previous = after;
  for (let day = startOfDay(toLocal(after, timing.zone)); day < upTo + DAY; day += DAY) {
    if (!runsOn(new Date(day))) continue;
    const slots: number[] = [];
    // All the times that the clocks skip become the same instant, which is one slot.
    for (const instant of instantsOn(day, times, timing.zone, inRealTime)) {
      if (instant <= previous || instant > upTo) continue;
      slots.push(instant);
      previous = instant;
    }
    if (slots.length > 0) yield slots;
  }
}

function calendarOf(timing: CalendarTiming): Calendar {
  switch (timing.kind) {
    case "days": {
      const firstDay = startOfDay(timing.firstLocal);
      return {
        times: [timing.firstLocal - firstDay],
        runsOn: (day) => day.getTime() >= firstDay && (day.getTime() - firstDay) % (timing.everyDays * DAY) === 0,
      };
    }
    case "weekly":
      return { times: timing.times, runsOn: (day) => timing.weekdays.includes(day.getUTCDay()) };
    case "cron": {
      const { times, hours, runsOn } = cronOf(timing.line);
      return { times, inRealTime: hours.length === 24, runsOn };
    }
  }
}

function cronOf(line: string): CronLine {
  const cron = readCron(line);
  if (!cron) throw new Error(`Not a cron line: ${line}`);
  return cron;
}

export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const UNITS = { week: 7 * DAY, day: DAY, hour: HOUR, minute: MINUTE, second: 1_000 };

/** Says in plain English when the schedule runs, without its zone. */
export function describeTiming(timing: Timing): string {
  switch (timing.kind) {
    case "once": {
      const local = toLocal(timing.at, timing.zone);
      return `once, on ${new Date(local).toISOString().slice(0, 10)} at ${clock(local)}`;
    }
    case "interval":
      return every(timing.everyMs, ["hour", "minute", "second"]);
    case "days": {
      const weekday = timing.everyDays % 7 === 0 ? ` on ${WEEKDAYS[new Date(timing.firstLocal).getUTCDay()]}` : "";
      return `${every(timing.everyDays * DAY, ["week", "day"])}${weekday} at ${clock(timing.firstLocal)}`;
    }
    case "weekly":
      return everyWeekday(timing.weekdays) + describeTimes(timing.times);
    case "cron":
      return describeCron(cronOf(timing.line));
  }
}

function describeTimes(times: readonly number[]): string {
  const [first = 0, second = 0] = times;
  const step = second - first;
  if (times.length <= 4 || times.some((time, index) => time !== first + index * step))
    return ` at ${list(times.map(clock))}`;
  return `, ${every(step, ["hour", "minute"])} from ${clock(first)} to ${clock(times.at(-1) ?? 0)}`;
}

function describeCron({ minutes, hours, times, months, days, weekdays, description }: CronLine): string {
  if (description) return description.replace(/^./, (first) => first.toLowerCase()).replace(/\.$/, "");
  const ofMonth = days.length > 0 && `on day ${ranges(days)} of the month`;
  const ofWeek = weekdays.length > 0 && everyWeekday(weekdays);
  const inMonths = months.length < 12 ? ` in ${ranges(months, MONTHS)}` : "";
  const dates = [ofMonth, ofWeek].filter(Boolean).join(" and ") + inMonths;
  if (times.length <= 4) return dates + describeTimes(times);

  const step = 60 / minutes.length;
  const isEven = step < 60 && minutes.every((minute, index) => minute === index * step);
  const inHour = isEven ? every(step * MINUTE, ["minute"]) : `at minute ${ranges(minutes)}`;
  const inDay = hours.length < 24 ? ` of hour ${ranges(hours)}` : isEven ? "" : " of every hour";
  return inHour + inDay + (dates === "every day" ? "" : `, ${dates}`);
}

/** Uses the first of the units that divides the duration. */
function every(duration: number, units: readonly (keyof typeof UNITS)[]): string {
  const unit = units.find((name) => duration % UNITS[name] === 0) ?? "second";
  return duration === UNITS[unit] ? `every ${unit}` : `every ${duration / UNITS[unit]} ${unit}s`;
}

function everyWeekday(weekdays: readonly number[]): string {
  if (weekdays.length === 7) return "every day";
  return `every ${weekdays.join("") === "12345" ? "weekday" : ranges(weekdays, WEEKDAYS)}`;
}

function clock(local: number): string {
  return new Date(local).toISOString().slice(11, 16);
}

/** Lists ascending values, with three or more in a row as a range: "1, 3 to 5 and 9". */
function ranges(values: readonly number[], names: readonly string[] = []): string {
  const name = (value: number): string => names[value] ?? String(value);
  const isInner = (value: number): boolean => [value - 1, value, value + 1].every((each) => values.includes(each));
  return list(
    values.flatMap((value) => {
      if (isInner(value) || isInner(value - 1)) return [];
      let end = value + 1;
      while (isInner(end)) end++;
      return end > value + 1 ? `${name(value)} to ${name(end)}` : name(value);
    }),
  );
}

function list(items: readonly string[]): string {
  return items.join(", ").replace(/, ([^,]*)$/, " and $1");
}
