/** Reads a cron line of five fields. */
import { Cron, CronPattern } from "croner";
import { HOUR, MINUTE } from "./zones.ts";

/** Lists are in ascending order. January and Sunday are 0. */
export interface CronLine {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  /** The times of day, in milliseconds from midnight. */
  readonly times: readonly number[];
  readonly months: readonly number[];
  /** A date matches if either `days` or `weekdays` has it. So where only one is `*`, that one is empty. */
  readonly days: readonly number[];
  readonly weekdays: readonly number[];
  /** The line in words, if it picks days in a way that those lists cannot show, such as the last Friday of the month. */
  readonly description: string | undefined;
  /** Takes a local midnight. */
  readonly runsOn: (day: Date) => boolean;
}

/** Takes a line in lower case with single spaces. */
export function readCron(line: string): CronLine | undefined {
  // croner would take text with a colon for a date.
  if (!/^(?:@\w+|[\d*][^ :]*(?: [^ :]+){4})$/.test(line)) return undefined;
  // Stored lines can have what croner reads differently: `*` in a list, and a range that starts with Sunday as 7.
  const text = line
    .replace(/(?<=,)\*(?!\/)|\*(?=,)/g, "*/1")
    .replace(/\S+$/, (weekdays) =>
      weekdays.replace(/\b(?:0?7|sun)-(0?7|sun)?/g, (_, end?: string) => (end ? "7-7" : "0-")),
    );
  try {
    const pattern = new CronPattern(text, undefined, { mode: "5-part" });
    const cron = new Cron(text, { mode: "5-part", utcOffset: 0 });
    const [minutes, hours] = [valuesOf(pattern.minute), valuesOf(pattern.hour)];
    const times = hours.flatMap((hour) => minutes.map((minute) => hour * HOUR + minute * MINUTE));
    return {
      minutes,
      hours,
      times,
      months: valuesOf(pattern.month),
      days: pattern.starDOM ? [] : valuesOf(pattern.day).map((index) => index + 1),
      weekdays: pattern.starDOW && !pattern.starDOM ? [] : valuesOf(pattern.dayOfWeek),
      description: /[#+lw]/.test(text.replace(/^@.*|jul|wed/g, "")) ? cron.describe() : undefined,
      runsOn: (day) => cron.match(new Date(day.getTime() + (times[0] ?? 0))),
    };
  } catch {
    return undefined;
  }
}

function valuesOf(flags: readonly number[]): number[] {
  return flags.flatMap((flag, value) => (flag ? [value] : []));
}
