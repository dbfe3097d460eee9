/** Reads a cron line of five fields. */
import { parseCronExpression } from "cron-schedule";

/** The values that each field allows, in ascending order. January and Sunday are 0. */
export interface CronFields {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly months: readonly number[];
  /** A date matches if either `days` or `weekdays` has it. So where only one is `*`, that one is empty. */
  readonly days: readonly number[];
  readonly weekdays: readonly number[];
}

const NICKNAMES: Readonly<Record<string, string>> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * 0",
  "@monthly": "0 0 1 * *",
  "@yearly": "0 0 1 1 *",
};

const LARGEST_STEPS = [60, 24, 31, 12, 7];
const ELEMENT = /^(?:\d+|[a-z]{3}|(?:\*|(?:\d+|[a-z]{3})-(?:\d+|[a-z]{3}))(?:\/(\d+))?)$/;

/** Takes a line in lower case with single spaces. */
export function readCron(line: string): CronFields | undefined {
  const expanded = line.replace(/^@\w+$/, (name) => NICKNAMES[name] ?? name);
  const fields = expanded.split(" ");
  // The library reads `5L`, `5/2` and `5#2` as 5, and a step of 90 minutes as one of 60.
  const isExact = LARGEST_STEPS.every((largest, index) =>
    fields[index]?.split(",").every((element) => {
      const match = ELEMENT.exec(element);
      return match !== null && Number(match[1] ?? 1) <= largest;
    }),
  );
  if (fields.length !== LARGEST_STEPS.length || !isExact) return undefined;
  try {
    const { minutes, hours, months, days, weekdays } = parseCronExpression(expanded);
    if (fields[2] === "*") return { minutes, hours, months, days: [], weekdays };
    return { minutes, hours, months, days, weekdays: fields[4] === "*" ? [] : weekdays };
  } catch {
    return undefined;
  }
}
