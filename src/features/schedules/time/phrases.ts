/**
 * Reads the parts of a schedule's text, as `standardize` has spelled it: times of day, durations and dates. A part is
 * read in full or not at all.
 */
import { casual, type Chrono, GB, type ParsingComponents } from "chrono-node/en";
import { WEEKDAYS } from "./timing.ts";
import { DAY, HOUR, MINUTE, startOfDay } from "./zones.ts";

/** The times of day in a text, in milliseconds from midnight. A time in the night after the day is `DAY` or more. */
interface TimesOfDay {
  /** The text without them. */
  readonly rest: string;
  /** Each way to read them. It is one empty list if the text has none, and is empty if they make no sense. */
  readonly readings: readonly (readonly number[])[];
  /** They are the two ends of a period, as in "from 9 to 5". */
  readonly isRange: boolean;
  readonly partOfDay: string | undefined;
}

const CLOCK = String.raw`(?:noon|midnight|\d\d?(?::\d\d(?::00)?)?[ap]m|\d\d?:\d\d(?::00)?)`;
const CLOCK_OR_HOUR = String.raw`(?:${CLOCK}|\d\d?)(?![\w:/.])`;
const TIME_LIST = new RegExp(
  String.raw`(?<!\S)(?:at ${CLOCK_OR_HOUR}|${CLOCK})(?: (?:and )?(?:at )?(?:${CLOCK}|\d\d?(?=$| (?:and|on|every)\b| \d)))*(?!\S)`,
);
const TIME_RANGE = new RegExp(
  String.raw`(?<!\S)(?:between ${CLOCK_OR_HOUR} and |(?:from )?${CLOCK_OR_HOUR}(?:-| (?:to|until|till) ))${CLOCK_OR_HOUR}(?!\S)`,
);
const PART_OF_DAY = /(?:\b(?:in the|at) )?\b(morning|afternoon|evening|night)(s?)\b/;
/** A number is an hour, even without "at", where it stands beside a day or a part of one and nothing else fits. */
const BARE_HOUR =
  /(?<=(?:[a-z]day|days|every day|tomorrow|morning|afternoon|evening|night) )\d\d?$|^\d\d?(?= (?:today|tomorrow|every day|at night))/;

/** The hours that each part of the day covers. Those from 24 on are on the next date. */
const PARTS: Readonly<Record<string, readonly [from: number, to: number]>> = {
  morning: [0, 11.99],
  afternoon: [12, 19],
  evening: [16, 24],
  night: [17, 29],
};

export function splitOffTimes(text: string): TimesOfDay {
  const spelled = text.includes(":") || /\d[ap]m/.test(text) ? text : text.replace(BARE_HOUR, "at $&");
  const range = text.includes("every") ? TIME_RANGE.exec(spelled)?.[0] : undefined;
  const found = range ?? TIME_LIST.exec(spelled)?.[0] ?? "";
  const [part = "", partOfDay, plural] = PART_OF_DAY.exec(spelled) ?? [];
  const days = spelled.replace(found, "").replace(part, "").replace(/ +/g, " ").trim();
  const rest = plural && !days.includes("every") ? `every ${days.replace(/^on\b ?/, "") || "day"}` : days;

  const clocks = found.match(/noon|midnight|\d[\d:]*(?:[ap]m)?/g) ?? [];
  const is24Hour =
    !partOfDay && (/\d{4}-/.test(rest) || clocks.some((clock) => /^(?:0|1[3-9]|2\d)[\d:]*$/.test(clock)));
  let readings: number[][] = [[]];
  for (const clock of clocks) {
    const times = readClock(clock, is24Hour, partOfDay);
    // People list times in order, so "9 and 5" is in the morning and the afternoon.
    const all = readings.flatMap((before) => times.map((time) => [...before, time]));
    const ascending = all.filter((list) => (list.at(-1) ?? 0) > (list.at(-2) ?? -1));
    readings = ascending.length > 0 ? ascending : all;
    if (readings.length > 16) readings = [];
  }
  return { rest, readings, isRange: range !== undefined, partOfDay };
}

/** Returns each time that the word can mean. */
function readClock(word: string, is24Hour: boolean, partOfDay: string | undefined): number[] {
  const text = word.replace("noon", "12pm").replace("midnight", "24:00");
  const [, digits, minutes = "0", half] = /^(\d+)(?::([0-5]\d)(?::00)?)?([ap]m)?$/.exec(text) ?? [];
  const [hour, past] = [Number(digits), Number(minutes) * MINUTE];
  const isOnDial = hour >= 1 && hour <= 12;
  if (half ? !isOnDial : !(hour * HOUR + past <= DAY)) return [];
  const isOpen = isOnDial && !is24Hour && (hour < 12 || partOfDay !== undefined);
  const hours = half ? [(hour % 12) + (half === "pm" ? 12 : 0)] : isOpen ? [hour % 12, (hour % 12) + 12] : [hour];
  const times = hours.map((each) => each * HOUR + past);
  const [from, to] = PARTS[partOfDay ?? ""] ?? [];
  if (from === undefined || to === undefined) return times;
  return times.flatMap((time) => [time, time + DAY]).filter((time) => time >= from * HOUR && time <= to * HOUR);
}

/** chrono gives a value to words that name none, and looks forward even where the text looks back. */
const VAGUE =
  /\b(?:few|several|for|last|past|weekend|weekday)\b|^(?:on |the )*(?:this|next) (?:\d+ )?(?:week|month|quarter|year)s?$|end of .*week|(?:half an?|\.\d+) ?(?:mo|y)/;

/**
 * chrono skips what it does not know, so its result counts only if it covers the whole text. It calculates in the
 * system's zone, so it is given the local time `now` as if that were the system's.
 */
function parseWhole(chrono: Chrono, text: string, now: number): ParsingComponents | undefined {
  if (VAGUE.test(text)) return undefined;
  const reference = new Date(new Date(now).toISOString().slice(0, -1));
  const [result] = chrono.parse(text, reference, { forwardDate: true });
  return result?.text === text && !result.end ? (result.start as ParsingComponents) : undefined;
}

function localTimeOf(parsed: ParsingComponents): number {
  const get = (name: Parameters<ParsingComponents["get"]>[0]): number => parsed.get(name) ?? 0;
  return Date.UTC(get("year"), get("month") - 1, get("day"), get("hour"), get("minute"), get("second"));
}

interface Duration {
  readonly ms: number;
  /** Whether it is whole days and was given in days or weeks. "1 day" follows the clocks, and "24 hours" does not. */
  readonly inDays: boolean;
}

/** Months and years have no fixed length, so they are read as dates. */
const CALENDAR_UNIT = /(?<![a-z])(?:mos?|months?|qtr|quarters?|y|yr|years?)\b/;
/** No zone changes its clocks in the weeks after this day. */
const DURATION_START = Date.UTC(2022, 0, 1, 12);

/** Reads "20m", "1h30m" or "a couple of hours". */
export function readDuration(text: string): Duration | undefined {
  // Of a unit that comes twice, chrono keeps only the last amount.
  const units = text.match(/(?<=\d ?)[a-z](?!nd)/g) ?? [];
  if (CALENDAR_UNIT.test(text) || new Set(units).size < units.length) return undefined;
  if (/\b(?:at|after|before|ago|today|tomorrow|[a-z]+day)\b/.test(text)) return undefined;
  const parsed = parseWhole(casual, `in ${text}`, DURATION_START);
  if (!parsed?.tags().has("result/relativeDate")) return undefined;
  const ms = localTimeOf(parsed) - DURATION_START;
  return { ms, inDays: ms % DAY === 0 && !parsed.isCertain("hour") };
}

export function weekdayOf(name: string): number {
  return WEEKDAYS.findIndex((each) => each.toLowerCase() === name);
}

/** Returns the first local midnight from `day` on that is on this weekday. */
export function firstOnWeekday(weekday: number, day: number): number {
  return day + ((weekday - new Date(day).getUTCDay() + 7) % 7) * DAY;
}

/** Returns each day that the text can mean, as its local midnight. `today` is one too. */
export function readDates(text: string, today: number): number[] {
  const phrase = text
    .replace(/^day after/, "the $&")
    .replace(/^the (?=\d)/, "")
    .replace(/(?<=[a-z]) the (?=\d)/, " ")
    .replace(/^next week (?:on )?([a-z]+day)$/, "$1 next week");
  // The first reads 3/4 as in America, and the second as in Britain.
  const days = [casual, GB].flatMap((chrono) => {
    const parsed =
      chrono === GB && !/\d[/.-]\d/.test(phrase) ? undefined : parseWhole(chrono, phrase, today + 12 * HOUR);
    return (parsed && dayOf(parsed, phrase, today)) ?? [];
  });
  // Some people mean the first Friday to come by "next friday", and others that of next week.
  const next = weekdayOf(phrase.replace(/^next /, ""));
  if (next < 0 || !phrase.startsWith("next ")) return days;
  const first = firstOnWeekday(next, today + DAY);
  return [first, ...(first === today + DAY ? [first + 7 * DAY] : days)];
}

function dayOf(parsed: ParsingComponents, text: string, today: number): number | undefined {
  const day = startOfDay(localTimeOf(parsed));
  const date = new Date(day);
  const isRelative = parsed.tags().has("result/relativeDate");
  const namesDay = isRelative || parsed.isCertain("day") || parsed.isCertain("weekday");
  const hasTime = parsed.isCertain("hour") || parsed.isCertain("timezoneOffset");
  const isWrongWeekday = !isRelative && parsed.isCertain("weekday") && parsed.get("weekday") !== date.getUTCDay();
  if (!namesDay || hasTime || isWrongWeekday) return undefined;
  // A month from 31 January is the last day of February, where chrono runs on into March.
  const hasRunOn = /^in \S+ ?(?:mo|month|year)s?$/.test(text) && date.getUTCDate() < new Date(today).getUTCDate();
  return hasRunOn ? day - date.getUTCDate() * DAY : day;
}
