/**
 * Reads what a person types to say when a schedule runs. Text is either understood in full or refused, and where it can
 * mean several things, all of them are returned.
 */
import { readZone } from "../../../protocol/settings.ts";
import { readCron } from "./cron.ts";
import { readDuration, splitOffTimes } from "./phrases.ts";
import {
  isRepeat,
  LONGEST_DURATION,
  readDays,
  type Readings,
  readRepeat,
  type Refusal,
  type TimeContext,
} from "./repeats.ts";
import { standardize } from "./spelling.ts";
import { MONTHS, nextSlot, nextSlots, type Timing } from "./timing.ts";
import { DAY, MINUTE, toInstant, toLocal } from "./zones.ts";

const TEXT_LIMIT = 200;
/** With Cancel, this many buttons fill one row. */
const READINGS_LIMIT = 4;

/** Whatever these sentences have in backticks must be accepted as it stands, at any time. */
const EXAMPLES = "Try `in 20m`, `tomorrow 9am`, `friday 17:00`, `every weekday at 09:00`, `every 2h` or `0 9 * * 1-5`.";
const CAUSES: Readonly<Record<Refusal | "too-long" | "zone" | "cron" | "passed" | "never" | "unclear", string>> = {
  unknown: "That could not be read as a time.",
  "needs-time": "That needs a time of day, such as `9am` or `21:00`.",
  "needs-day": "That needs a day of the month, as in `monthly on the 1st at 9am`.",
  "no-such-date": "That date does not exist.",
  "several-times": "Several times of day need days of the week, as in `every day at 9am and 5:30pm`.",
  "too-often": "A schedule can run at most once a minute.",
  "too-far": "That is more than five years.",
  "whole-days": "A time of day goes only with whole days, or with a start, as in `every 2h starting at 9am`.",
  "too-long": "That is too long for a time.",
  zone: "That time zone is unknown or ambiguous. Use its name, as in `9am America/New_York` or `9am UTC`.",
  cron: "That is not a cron line of five fields (minute, hour, day, month, weekday) with values, ranges and steps that fit them.",
  passed: "That time has passed in ZONE.",
  never: "That matches no date.",
  unclear: "That can mean too many things. Add am or pm to each time.",
};
type Cause = keyof typeof CAUSES;

const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)[t ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?) ?(z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?$/;
const TRAILING_ZONE = /^(.+?),? (?:in )?\(?((?!(?:mon|tue|wed|thu|fri|sat|sun))[a-z]+\/[a-z][\w/+-]*|utc|gmt)\)?$/;
const ZONE_ABBREVIATION =
  /[\dm] (?:[a-z]{1,2}[sde]t|[ecmp]t|(?:utc|gmt)[+-].+|eastern|central|mountain|pacific|[a-z ]+ time)$/;
const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const DATE = new RegExp(
  String.raw`^(?:on )?(?:\d{4}-\d\d-\d\d|${MONTH} \d\d?\w*|\d\d?\w* (?:of )?${MONTH})(?: \d{4})?$`,
);
const DAY_IN_MONTH = new RegExp(
  String.raw`^(?:on )?(?:the )?((?:\d\d?(?:st|nd|rd|th)|last)(?: [a-z]*day)?) (?:of|in) (next month|${MONTH})$`,
);
const PAST_THE_HOUR = /^every hour (?:on the hour|at (?::|minute )(\d\d?)|at (\d\d?)(?: minutes)? past(?: the hour)?)$/;

/** `timings` has several, the earliest first, if a person has to choose. `error` is Markdown, and quotes nothing of the text. */
type WhenResult = { readonly timings: readonly [Timing, ...Timing[]] } | { readonly error: string };

/** A zone at the end of the text takes precedence over `options.zone`. */
export function readWhen(text: string, options: { now: number; zone: string }): WhenResult {
  const { now } = options;
  const cleaned = clean(text.slice(0, TEXT_LIMIT));
  const [, phrase = cleaned, zoneName = options.zone] = TRAILING_ZONE.exec(cleaned) ?? [];
  const zone = readZone(zoneName);
  const refuse = (cause: Cause): WhenResult => ({ error: `${CAUSES[cause].replace("ZONE", zone ?? "")} ${EXAMPLES}` });
  if (text.length > TEXT_LIMIT) return refuse("too-long");
  if (!zone) return refuse("zone");

  const readings = readPhrase(phrase, now, zone);
  if (typeof readings === "string")
    return refuse(readings === "unknown" && ZONE_ABBREVIATION.test(phrase) ? "zone" : readings);
  const distinct = new Map(readings.map((timing) => [JSON.stringify(timing), timing]));
  const [first, ...others] = [...distinct.values()]
    .map((timing) => ({ timing, slot: nextSlot(timing, now) ?? Infinity }))
    .filter(({ slot }) => slot < Infinity)
    .sort((a, b) => a.slot - b.slot)
    .map(({ timing }) => timing);
  if (!first) return refuse(readings[0]?.kind === "once" ? "passed" : readings[0] ? "never" : "unknown");
  return others.length < READINGS_LIMIT ? { timings: [first, ...others] } : refuse("unclear");
}

function clean(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s\u200b]+/g, " ")
    .replace(/^[ "'`“”‘’]+|[ "'`“”‘’.!]+$/g, "")
    .replaceAll("–", "-")
    .replace(/([ap])\.m\b\.?/g, "$1m");
}

function readPhrase(text: string, now: number, zone: string): readonly Timing[] | Cause {
  if (readCron(text)) return [{ kind: "cron", zone, line: text }];
  if (/^@[a-z]+$|\*|^[\d,/-]+(?: [\d,/-]+){2} \S+ \S+$/.test(text)) return "cron";

  const [, date = "", time, offset] = ISO_TIME.exec(text) ?? [];
  if (time) {
    const local = Date.parse(`${date}T${time}Z`);
    if (Number.isNaN(local) || !new Date(local).toISOString().startsWith(date)) return "no-such-date";
    return [{ kind: "once", zone, at: toInstant(local, offset === "z" ? "UTC" : (offset ?? zone)) }];
  }

  // This is a duration, and also how a time of day is written in some countries.
  const [, hour, minutes] = /^([01]?\d|2[0-3])h([0-5]\d)$/.exec(text) ?? [];
  if (hour)
    return [`in ${text}`, `${hour.padStart(2, "0")}:${minutes}`].flatMap((each) =>
      timingsOf(readPhrase(each, now, zone)),
    );

  const spelled = standardize(text);
  const past = PAST_THE_HOUR.exec(spelled);
  if (past) return readPhrase(`${past[1] ?? past[2] ?? 0} * * * *`, now, zone);

  const { rest, readings, isRange, partOfDay } = splitOffTimes(spelled);
  if (partOfDay && !readings[0]?.length) return "needs-time";
  const repeats = isRepeat(rest);
  // Midnight ends "tomorrow" and "friday", but with a date or a repeat it may as well begin the day.
  const mayBeginDay = !partOfDay && !isRange && (repeats || /^(?!in ).*\d/.test(rest));
  const results = readings
    .flatMap((times) => (mayBeginDay && times.includes(DAY) ? [times, times.map((each) => each % DAY)] : [times]))
    .map((times) => (repeats ? readRepeat : readOnce)(rest, { now, zone, times, isRange }));
  return results.find((result) => typeof result === "string") ?? results.flatMap(timingsOf);
}

function timingsOf(result: readonly Timing[] | Cause): readonly Timing[] {
  return typeof result === "string" ? [] : result;
}

/** Reads "the first monday" of "next month" or of "march" as that month's slot of a monthly repeat. */
function readInMonth(day: string, month: string, context: TimeContext): Readings {
  const { now, zone } = context;
  const monthOf = (instant: number): number => new Date(toLocal(instant, zone)).getUTCMonth();
  const wanted =
    month === "next month" ? (monthOf(now) + 1) % 12 : MONTHS.findIndex((name) => name.toLowerCase().startsWith(month));
  const monthly = readRepeat(`${day} of every month`, context);
  if (typeof monthly === "string") return monthly;
  const at = monthly
    .slice(0, 1)
    .flatMap((timing) => nextSlots(timing, now, 13))
    .find((slot) => monthOf(slot) === wanted);
  return at === undefined || at - now > 372 * DAY ? "no-such-date" : [{ kind: "once", zone, at }];
}

function readOnce(text: string, context: TimeContext): Readings {
  const { now, zone, times } = context;
  const [time] = times;
  if (times.length > 1) return "several-times";
  const [, dayOfMonth, month] = DAY_IN_MONTH.exec(text) ?? [];
  if (dayOfMonth && month && (month === "next month" || dayOfMonth.endsWith("day")))
    return readInMonth(dayOfMonth, month, context);
  const amount = text.replace(/^(?:in |after |within |\+)|(?: later|['’]? time)$/g, "");
  const duration = readDuration(amount);
  if (duration && duration.ms > LONGEST_DURATION) return "too-far";
  if (duration && !duration.inDays)
    return time === undefined ? [{ kind: "once", zone, at: now + duration.ms }] : "whole-days";

  const isCounted =
    duration !== undefined || /^\S+ ?(?:mo|month|year)s?$/.test(amount.replace(/^(?:this|next) .*/, ""));
  const localNow = toLocal(now, zone);
  const clock = time ?? (localNow % DAY) - (localNow % MINUTE);
  const days = readDays(isCounted ? `in ${amount}` : text, clock, context);
  if (days.length === 0) return DATE.test(text) ? "no-such-date" : /^\d\d?$/.test(text) ? "needs-time" : "unknown";
  if (time === undefined && !isCounted) return "needs-time";
  if (isCounted && days.some((day) => day - localNow > LONGEST_DURATION)) return "too-far";
  return days.map((day) => ({ kind: "once", zone, at: toInstant(day + clock, zone) }));
}
