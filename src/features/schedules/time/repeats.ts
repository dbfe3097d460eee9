/** Reads how a schedule repeats, from its text as `standardize` has spelled it and without its times of day. */
import { readCron } from "./cron.ts";
import { firstOnWeekday, readDates, readDuration, weekdayOf } from "./phrases.ts";
import { nextSlot, type Timing } from "./timing.ts";
import { DAY, HOUR, MINUTE, startOfDay, toInstant, toLocal } from "./zones.ts";

/** One reading of the text's times of day, and the moment and the zone in which the text was written. */
export interface TimeContext {
  readonly now: number;
  readonly zone: string;
  readonly times: readonly number[];
  readonly isRange: boolean;
}

/** Why a text is refused. `when.ts` has the sentence for each. */
export type Refusal =
  "unknown" | "needs-time" | "needs-day" | "no-such-date" | "several-times" | "too-often" | "too-far" | "whole-days";

/** Each way to read the text, or the cause for refusing it. */
export type Readings = readonly Timing[] | Refusal;

export const LONGEST_DURATION = 5 * 366 * DAY;

const WEEKDAY = String.raw`(?:(?:sun|mon|tues|wednes|thurs|fri|satur|week)day|weekend)s?\b`;
const WEEKDAY_LIST = new RegExp(
  String.raw`(?:\b(?:on|from) )?(?:the )?\b${WEEKDAY}(?:(?:-| to | and | )(?:every )?${WEEKDAY})*`,
);
const MONTHLY = /\bevery (?:(\d+) )?(month|quarter)s?\b|\bof the month\b/;
const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];

/** A plural, a list or a range of weekdays repeats without the word "every". */
export function isRepeat(text: string): boolean {
  const weekdays = WEEKDAY_LIST.exec(text)?.[0].replace(/^(?:on |the )+/, "") ?? "";
  const isMonthly = text.endsWith("of the month") && !/^(?:at |the )*end /.test(text);
  return /\bevery\b|^twice /.test(text) || isMonthly || /s$|weekday|[ -]/.test(weekdays);
}

export function readRepeat(text: string, context: TimeContext): Readings {
  if (/^twice (?:a|per|every) day$/.test(text))
    return context.times.length === 2 ? weekly(EVERY_DAY, context.times, context) : "needs-time";
  if (MONTHLY.test(text) || /^every (?:\d+(?:st|nd|rd|th)|last)\b/.test(text)) return readMonthly(text, context);
  const yearly = /^every (?:year (?:on )?)?(.+)$|^(?:on )?(.+) every year$/.exec(text);
  const date = yearly?.[1] ?? yearly?.[2] ?? "";
  // The dates are read from a leap year, which has them all.
  const [day] =
    /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/.test(date) && !/\d{4}|day|start/.test(date)
      ? readDates(date, Date.UTC(2028, 0))
      : [];
  if (day === undefined) return readByDays(text, context);
  return cron(`${new Date(day).getUTCDate()} ${new Date(day).getUTCMonth() + 1} *`, context);
}

/** Reads "every 2h", "every monday and friday", and what combines the two. */
function readByDays(text: string, context: TimeContext): Readings {
  const { times, isRange } = context;
  const [, main = text, start] = /^(.+?) (?:start|beginn)ing(?: (?:on|from))?((?: .+)?)$/.exec(text) ?? [];
  const [included = "", excluded, ...more] = main.split(" except ");
  const list = WEEKDAY_LIST.exec(included)?.[0];
  const period = included
    .replace(list ?? "", "")
    .replace(/\bevery day (?=every)|(?<=every .+) every day\b/, "")
    .replace(/\bevery\b/g, "")
    .replace(/ +/g, " ")
    .trim();
  if (more.length > 0 || (excluded !== undefined && WEEKDAY_LIST.exec(excluded)?.[0] !== excluded)) return "unknown";
  if (period !== "" && !included.includes("every")) return "unknown";
  const left = readWeekdays(excluded ?? "");
  const weekdays = (list ? readWeekdays(list) : EVERY_DAY).filter((weekday) => !left.includes(weekday));
  const isEveryDay = !list && excluded === undefined;

  // In "every 2 mondays" the unit is a week.
  const amount = list && /^\d*$/.test(period) ? `${period || 1} weeks` : period.replace(/^[a-z]+$/, "1 $&");
  const duration = readDuration(amount);
  if (!duration || weekdays.length === 0) return "unknown";
  const { ms, inDays } = duration;
  if (ms > LONGEST_DURATION) return "too-far";
  if (ms < MINUTE) return "too-often";

  if (!inDays) {
    if (isEveryDay && !isRange) return interval(ms, start, context);
    if (start !== undefined || ms % MINUTE !== 0 || ms >= DAY) return "unknown";
    if (!isRange && times.length > 0) return "whole-days";
    const [from = 0, to = DAY - 1] = times;
    const count = Math.floor((to - from + (to < from ? DAY : 0)) / ms) + 1;
    return weekly(
      weekdays,
      Array.from({ length: count }, (_, index) => from + index * ms),
      context,
    );
  }
  if (isRange) return "unknown";
  const isWeekly = ms === DAY || (ms === 7 * DAY && list !== undefined);
  if (isWeekly && start === undefined && (times.length > 0 || !isEveryDay)) return weekly(weekdays, times, context);
  if (isEveryDay) return everyDays(ms / DAY, undefined, start, context);
  if (weekdays.length > 1 || ms % (7 * DAY) !== 0) return "unknown";
  return times.length === 0 ? "needs-time" : everyDays(ms / DAY, weekdays[0], start, context);
}

/** Returns numbers, with Sunday as 0. */
function readWeekdays(list: string): number[] {
  const ranges = list
    .replaceAll(" to ", "-")
    .replace(/weekdays?/g, "monday-friday")
    .replace(/weekends?/g, "saturday-sunday");
  return [...ranges.matchAll(/([a-z]+day)s?(?:-([a-z]+day))?/g)].flatMap(([, from = "", to = from]) => {
    const [first, last] = [weekdayOf(from), weekdayOf(to)];
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7);
  });
}

function ascending(values: readonly number[]): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

function weekly(weekdays: readonly number[], times: readonly number[], { zone }: TimeContext): Readings {
  if (times.length === 0) return "needs-time";
  // The night after a Friday is on Saturday.
  const isNextDay = new Set(weekdays).size === 7 || times.every((time) => time >= DAY);
  const own = isNextDay ? times.map((time) => time % DAY) : withinDay(times);
  if (!own) return "unknown";
  const days = weekdays.map((weekday) => (weekday + Number(isNextDay)) % 7);
  return [{ kind: "weekly", zone, weekdays: ascending(days), times: ascending(own) }];
}

/** Where a time cannot move to the next date, the midnight that ends a day becomes its last minute. */
function withinDay(times: readonly number[]): number[] | undefined {
  return times.some((time) => time > DAY) ? undefined : times.map((time) => Math.min(time, DAY - MINUTE));
}

function interval(everyMs: number, start: string | undefined, context: TimeContext): Readings {
  const { now, zone, times } = context;
  if (start === undefined)
    return times.length > 0 ? "whole-days" : [{ kind: "interval", zone, first: now + everyMs, everyMs }];
  const [time] = times;
  if (time === undefined) return "needs-time";
  if (times.length > 1) return "several-times";
  return readDays(start.trim(), time, context).map((day) => ({
    kind: "interval",
    zone,
    first: toInstant(day + time, zone),
    everyMs,
  }));
}

/** With neither a time of day nor a start, the days are counted from now. */
function everyDays(
  count: number,
  weekday: number | undefined,
  start: string | undefined,
  context: TimeContext,
): Readings {
  const { now, zone, times } = context;
  const localNow = toLocal(now, zone);
  const [time] = times;
  const from = (firstLocal: number): Timing => ({ kind: "days", zone, firstLocal, everyDays: count });
  if (times.length > 1) return "several-times";
  if (time === undefined)
    return start === undefined ? [from(localNow - (localNow % MINUTE) + count * DAY)] : "needs-time";
  return readDays(start?.trim() ?? "", time, context).map((day) =>
    from((weekday === undefined ? day : firstOnWeekday(weekday, day)) + time),
  );
}

/** Returns the local midnight of each day that the text can mean. No text means the first day on which `time` is to come. */
export function readDays(text: string, time: number, { now, zone }: TimeContext): number[] {
  const today = startOfDay(toLocal(now, zone));
  const isToCome = (day: number): boolean => toInstant(day + time, zone) > now;
  const earliest = [today - DAY, today].find(isToCome) ?? today + DAY;
  if (text === "") return [earliest];
  // Just after midnight, "tonight at 2am" is the night that has begun.
  if (text === "today") return [Math.min(earliest, today)];
  const weekday = weekdayOf(text.replace(/^(?:on )?(?:this )?/, ""));
  if (weekday >= 0) return [firstOnWeekday(weekday, earliest)];
  const [, dayOfMonth] = /^(?:on )?(?:the )?(\d\d?)(?:st|nd|rd|th)$/.exec(text) ?? [];
  if (!dayOfMonth) return readDates(text.replace(/^on /, ""), today);
  const days = Array.from({ length: 62 }, (_, index) => earliest + index * DAY);
  return days.filter((day) => new Date(day).getUTCDate() === Number(dayOfMonth)).slice(0, 1);
}

/** Reads "the 1st and 15th of every month", "the last friday of the month" or "every quarter on the 1st". */
function readMonthly(text: string, context: TimeContext): Readings {
  const [period = "", count = "1", unit] = MONTHLY.exec(text) ?? [];
  const days = text
    .replace(period, "")
    .replace(/\bend\b/, "last")
    .replace(/\b(?:start|beginning)\b/, "1")
    .replace(/(?<=\d)(?:st|nd|rd|th)\b|\b(?:every|at|on|the|of|and|days?)\b/g, "")
    .replace(/ +/g, " ")
    .trim();
  if (days === "") return "needs-day";
  const [, list = "", name] = /^((?:(?:\d\d?|last)\b ?)+)([a-z]+day)?$/.exec(days) ?? [];
  const places = list.trim().split(" ");
  const step = Number(count) * (unit === "quarter" ? 3 : 1);
  if (list === "" || 12 % step !== 0 || (step > 1 && places.length > 1)) return "unknown";

  const inMonths = (day: string, weekday: string): Readings => {
    const monthly = cron(`${day} * ${weekday}`, context);
    const [timing] = typeof monthly === "string" ? [] : monthly;
    if (step === 1 || !timing) return monthly;
    const next = new Date(toLocal(nextSlot(timing, context.now) ?? 0, context.zone)).getUTCMonth();
    const first = unit === "quarter" ? (places[0] === "last" ? 2 : 0) : next % step;
    return cron(`${day} ${first + 1}-12/${step} ${weekday}`, context);
  };
  if (name === "weekday") {
    const day = { "1": "1w", last: "lw" }[places.join()];
    return day ? inMonths(day, "*") : "unknown";
  }
  if (name === undefined) {
    const asWritten = inMonths(places.join().replace("last", "l"), "*");
    // Five months have no 31st.
    return places.join() === "31" ? either(asWritten, inMonths("l", "*")) : asWritten;
  }
  const weekday = weekdayOf(name);
  const nth = inMonths("*", places.map((place) => (place === "last" ? `${weekday}l` : `${weekday}#${place}`)).join());
  // "every 2nd monday" can also mean every two weeks.
  const weeks = period === "" ? Number(places.join(" ")) : 0;
  return weeks > 1 ? either(nth, everyDays(7 * weeks, weekday, undefined, context)) : nth;
}

function either(first: Readings, second: Readings): Readings {
  return typeof first === "string" || typeof second === "string" ? first : [...first, ...second];
}

/** `dates` are the last three fields of the line. */
function cron(dates: string, { zone, times, isRange }: TimeContext): Readings {
  if (times.length === 0) return "needs-time";
  const own = withinDay(times);
  if (!own || isRange) return "unknown";
  const minutes = ascending(own.map((time) => (time % HOUR) / MINUTE));
  if (minutes.length > 1) return "several-times";
  const line = `${minutes.join()} ${ascending(own.map((time) => Math.floor(time / HOUR))).join()} ${dates}`;
  return readCron(line) ? [{ kind: "cron", zone, line }] : "no-such-date";
}
