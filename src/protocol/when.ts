/** Reads what a person types to say when a schedule runs. Text is either understood in full or refused. */
import { readCron } from "./cron.ts";
import { indexOfName, readDate, readDuration, readTimes, readWeekdays, type Duration } from "./time-phrases.ts";
import { nextSlot, WEEKDAYS, type Timing } from "./timing.ts";
import { DAY, HOUR, MINUTE, readOffset, readZone, startOfDay, toInstant, toLocal } from "./zones.ts";

const TEXT_LIMIT = 200;
const LONGEST_DURATION = 5 * 366 * DAY;

const EXAMPLES =
  "Try `in 20m`, `tomorrow 9am`, `every weekday at 09:00`, `every 2h`, `2030-01-03 09:00` or `0 9 * * 1-5`.";
const NOT_UNDERSTOOD = "That could not be read as a time.";
const NEEDS_TIME = "That needs a time of day, such as `9am` or `21:00`.";
const NO_SUCH_DATE = "That date does not exist.";
const UNKNOWN_ZONE = "That time zone is unknown or ambiguous. Use a name such as `America/New_York` or `UTC`.";

const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)[t ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?) ?(z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?$/;
const TRAILING_ZONE = /^(.+?),? (?:in )?\(?([a-z]+\/[a-z][\w/+-]*|utc|gmt)\)?$/;

interface Context {
  readonly now: number;
  readonly zone: string;
}

/** A timing, or the cause for refusing the text. */
type Reading = Timing | string;

/** A zone at the end of the text takes precedence over `options.zone`. */
export function readWhen(text: string, options: { now: number; zone: string }): { timing: Timing } | { error: string } {
  const reading = text.length > TEXT_LIMIT ? "That is too long for a time." : readWithZone(normalize(text), options);
  return typeof reading === "string" ? { error: `${reading} ${EXAMPLES}` } : { timing: reading };
}

function normalize(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s\u200b]+/g, " ")
    .replace(/^[ "'`“”‘’]+|[ "'`“”‘’.]+$/g, "")
    .replaceAll("–", "-")
    .replace(/([ap])\.m\b\.?/g, "$1m")
    .replace(/\.(?=\d\d ?[ap]m)/g, ":");
}

function readWithZone(text: string, { now, zone: defaultZone }: Context): Reading {
  const [, phrase = text, zoneName = defaultZone] = TRAILING_ZONE.exec(text) ?? [];
  const zone = readZone(zoneName);
  if (!zone) return UNKNOWN_ZONE;
  const reading = readPhrase(phrase, { now, zone });
  if (reading === NOT_UNDERSTOOD && /[\dm] (?:[a-z]{1,2}[sde]t|[ecmp]t|(?:utc|gmt)[+-].+)$/.test(phrase))
    return UNKNOWN_ZONE;
  if (typeof reading === "string" || nextSlot(reading, now) !== undefined) return reading;
  return reading.kind === "once" ? `That time has passed in ${zone}.` : "That cron line matches no date.";
}

function readPhrase(text: string, context: Context): Reading {
  const { zone } = context;
  if (readCron(text)) return { kind: "cron", zone, line: text };
  if (/^@|\*|^[\d,/-]+(?: [\d,/-]+){2} \S+ \S+$/.test(text)) {
    return "That is not a cron line of five fields (minute, hour, day, month, weekday) with values, ranges and steps that fit them.";
  }

  const [, date, time, offset] = ISO_TIME.exec(text) ?? [];
  if (date) {
    const day = readDay(date, 0, context);
    if (typeof day === "string") return day;
    const local = day + Date.parse(`1970-01-01T${time}Z`);
    return { kind: "once", zone, at: offset ? local - readOffset(offset) : toInstant(local, zone) };
  }

  const [days, times] = splitOffTimes(
    text
      .replace(/,(?!\d)/g, " ")
      .replace(/ +/g, " ")
      .trim(),
  );
  const phrase = withoutPartOfDay(days, times);
  return phrase === undefined ? NEEDS_TIME : readDays(phrase, times, context);
}

/** Turns "tonight" into "today", and "every morning" into "every day". Returns undefined unless the times fit that part. */
function withoutPartOfDay(text: string, times: number[]): string | undefined {
  const [, day = "", part] =
    /^(.*?) ?(morning|afternoon|evening|night)$/.exec(text.replace(/^nightly$/, "every night")) ?? [];
  if (!part) return text;
  const isDaily = day === "every" || day === "each";
  // The early hours of "friday night" are on Saturday, so they are accepted only where no day is named.
  const isAnyNight = part === "night" && (isDaily || day === "to");
  const isEarly = (time: number): boolean => isAnyNight && time < 5 * HOUR;
  const fits = (time: number): boolean =>
    part === "morning" ? time < 12 * HOUR : isEarly(time) || time >= (part === "afternoon" ? 12 : 16) * HOUR;
  if (times.length === 0 || !times.every(fits)) return undefined;
  if (isDaily) return "every day";
  return times.every(isEarly) ? "" : day.replace(/^(?:to|this)$/, "today");
}

/** Times of day may come first or last. Returns the rest of the text, and the times. */
function splitOffTimes(text: string): [string, number[]] {
  const words = text.split(" ");
  for (let length = words.length; length > 0; length--) {
    const last = readTimes(words.slice(-length).join(" "));
    if (last) return [words.slice(0, -length).join(" "), last];
    const first = readTimes(words.slice(0, length).join(" "));
    if (first) return [words.slice(length).join(" "), first];
  }
  return [text, []];
}

function readDays(text: string, times: number[], context: Context): Reading {
  const { zone } = context;
  const phrase = text
    .replace(/^(?:on|this) /, "")
    .replace(/^(?:daily|everyday)$/, "every day")
    .replace(/^(hour|week|month)ly\b/, "every $1")
    .replace(/^each /, "every ")
    .replace(/^every week on /, "every ")
    .replace(/^after (.+)|(.+) from now$/, "in $1$2")
    .replace(/^every other /, "every 2 ");
  const [, keyword, rest = phrase] = /^(in|every) (.+)$/.exec(phrase) ?? [];

  // A plural, as in "mondays", or a range, as in "mon-fri", recurs without the word "every".
  const recurs = keyword ? keyword === "every" : /days|ends|-| to | through /.test(phrase);
  const weekdays = recurs ? readWeekdays(rest) : undefined;
  if (weekdays && times.length > 0) return { kind: "weekly", zone, weekdays, times };

  const duration = keyword && readDuration(keyword === "every" ? rest.replace(/^(?=\w+$)(?!\d)/, "1 ") : rest);
  if (weekdays && !duration) return NEEDS_TIME;
  if (times.length > 1) return "Several times of day need `every day` or days of the week, such as `every monday`.";
  const [time] = times;
  if (duration) return fromDuration(duration, recurs, time, context);

  const [, dayOfMonth] =
    /^every month on the (\d\d?)(?:st|nd|rd|th)$/.exec(phrase.replace(/^(.+) of every month$/, "every month on $1")) ??
    [];
  if (dayOfMonth) {
    if (time === undefined) return NEEDS_TIME;
    const line = `${(time % HOUR) / MINUTE} ${Math.floor(time / HOUR)} ${dayOfMonth} * *`;
    return readCron(line) ? { kind: "cron", zone, line } : NO_SUCH_DATE;
  }

  const day = readDay(phrase, time ?? 0, context);
  if (typeof day === "string") return /(?:^|at )\d\d?$/.test(phrase) ? NEEDS_TIME : day;
  return time === undefined ? NEEDS_TIME : { kind: "once", zone, at: toInstant(day + time, zone) };
}

function fromDuration({ ms, inDays }: Duration, recurs: boolean, time: number | undefined, context: Context): Reading {
  const { now, zone } = context;
  if (ms > LONGEST_DURATION) return "That is more than five years.";
  if (recurs && ms < MINUTE) return "A schedule can run at most once a minute.";
  if (!inDays) {
    if (time !== undefined) return "A time of day goes only with whole days.";
    return recurs ? { kind: "interval", zone, first: now + ms, everyMs: ms } : { kind: "once", zone, at: now + ms };
  }
  const localNow = toLocal(now, zone);
  const local = ms + (time === undefined ? localNow - (localNow % MINUTE) : startOfDay(localNow) + time);
  if (!recurs) return { kind: "once", zone, at: toInstant(local, zone) };
  const firstLocal = time === undefined ? local : firstDayWith(time, context) + time;
  return { kind: "days", zone, firstLocal, everyDays: ms / DAY };
}

/** Returns the local midnight of the day that is meant, or the cause for refusing it. */
function readDay(text: string, time: number, context: Context): number | string {
  const today = startOfDay(toLocal(context.now, context.zone));
  const earliest = firstDayWith(time, context);
  if (text === "") return earliest;
  const relative = ["yesterday", "today", "tomorrow"].indexOf(text);
  if (relative >= 0) return today + (relative - 1) * DAY;
  const weekday = indexOfName(WEEKDAYS, text);
  if (weekday >= 0) return earliest + ((weekday - new Date(earliest).getUTCDay() + 7) % 7) * DAY;

  const date = readDate(text);
  if (!date) return NOT_UNDERSTOOD;
  const thisYear = new Date(today).getUTCFullYear();
  const year = date.year ?? thisYear + (Date.UTC(thisYear, date.month, date.day) < today ? 1 : 0);
  const day = new Date(Date.UTC(year, date.month, date.day));
  return day.getUTCMonth() === date.month ? day.getTime() : NO_SUCH_DATE;
}

/** Returns the local midnight of today if that time of day is still to come, and otherwise of tomorrow. */
function firstDayWith(time: number, { now, zone }: Context): number {
  const today = startOfDay(toLocal(now, zone));
  return toInstant(today + time, zone) > now ? today : today + DAY;
}
