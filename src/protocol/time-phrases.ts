/**
 * Reads the parts of a schedule's text. Each function takes lower case with single spaces and no commas, and returns
 * undefined unless it understands all of it.
 */
import { MONTHS, UNITS, WEEKDAYS } from "./timing.ts";
import { HOUR, MINUTE } from "./zones.ts";

const NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const LARGER_NUMBERS = { fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, ninety: 90 };
const AMOUNTS = new Map([
  ...NUMBERS.map((word, value) => [word, value] as const),
  ...Object.entries({ ...LARGER_NUMBERS, a: 1, an: 1 }),
]);
const TERM =
  /(\d*\.?\d+) ?(w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])(?: and (?=\d)| )?/gy;

export interface Duration {
  readonly ms: number;
  /** Whether it is whole days and was given in days or weeks. "1 day" follows the clocks, and "24 hours" does not. */
  readonly inDays: boolean;
}

/** Reads "20m", "1h30m", "ten minutes" or "half an hour". */
export function readDuration(text: string): Duration | undefined {
  const digits = text
    .replace(/^half (?:an? )?/, "0.5 ")
    .replace(/^\d+h\d\d$/, "$&m")
    .replace(/\b([a-z]+ty)[ -]([a-z]+)/g, (words, tens: string, ones: string) => {
      const [high, low] = [AMOUNTS.get(tens), NUMBERS.indexOf(ones)];
      return high && low > 0 && low < 10 ? String(high + low) : words;
    })
    .replace(/\b[a-z]+(?= )/g, (word) => String(AMOUNTS.get(word) ?? word))
    .replace(/^(\d+) (?:(hour|minute)s? and 1 half|and 1 half (hour|minute)s)$/, "$1.5 $2$3");
  const terms = [...digits.matchAll(TERM)];
  if (terms.length === 0 || terms.map(([term]) => term).join("") !== digits) return undefined;
  const sizeOf = (unit: string): number => Object.entries(UNITS).find(([name]) => name[0] === unit[0])?.[1] ?? 0;
  const seconds = terms.reduce((sum, [, amount, unit = ""]) => sum + (Number(amount) * sizeOf(unit)) / 1_000, 0);
  const ms = Math.round(seconds) * 1_000;
  return { ms, inDays: ms % UNITS.day === 0 && terms.every(([, , unit = ""]) => sizeOf(unit) >= UNITS.day) };
}

/** Reads "9am", "9:30 pm", "13:00" or "noon and 5pm" as ascending milliseconds from midnight. */
export function readTimes(text: string): number[] | undefined {
  return readList(text.replace(/ (?=[ap]m\b)|\bat /g, ""), (word) => {
    if (word === "noon" || word === "midnight") return [word === "noon" ? 12 * HOUR : 0];
    const [, digits, minutes, half] = /^(\d\d?)(?::([0-5]\d)(?::00)?)?([ap]m)?$/.exec(word) ?? [];
    const hour = Number(digits);
    const isValid = half ? hour >= 1 && hour <= 12 : minutes !== undefined && hour < 24;
    if (!isValid) return undefined;
    return [(half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour) * HOUR + Number(minutes ?? 0) * MINUTE];
  });
}

/** Reads "monday and thursday", "mon-fri", "weekdays" or "day" as ascending numbers, with Sunday as 0. */
export function readWeekdays(text: string): number[] | undefined {
  return readList(text.replace(/ (?:to|through|-) /g, "-"), (word) => {
    const range = word
      .replace(/^day$/, "sun-sat")
      .replace(/^(?:week|work)days?$/, "mon-fri")
      .replace(/^weekends?$/, "sat-sun");
    const ends = range.split("-").map((name) => indexOfName(WEEKDAYS, name.replace(/days$/, "day")));
    const [first = -1, last = first] = ends;
    if (ends.length > 2 || ends.includes(-1)) return undefined;
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7);
  });
}

/** Reads "2027-01-03", "jan 3" or "3rd january 2027". The date may be one that does not exist. January is 0. */
export function readDate(text: string): { year: number | undefined; month: number; day: number } | undefined {
  const iso = /^(\d{4})-(\d\d)-(\d\d)$/.exec(text);
  if (iso) return { year: Number(iso[1]), month: Number(iso[2]) - 1, day: Number(iso[3]) };
  const monthFirst = text.replace(/^(\d\w*) (?:of )?([a-z]+)/, "$2 $1");
  const [, name = "", day, year] = /^([a-z]+) (\d\d?)(?:st|nd|rd|th)?(?: (\d{4}))?$/.exec(monthFirst) ?? [];
  const month = indexOfName(MONTHS, name);
  return month < 0 ? undefined : { year: year ? Number(year) : undefined, month, day: Number(day) };
}

/** A name may be cut to three letters or more. */
export function indexOfName(names: readonly string[], word: string): number {
  return word.length < 3 ? -1 : names.findIndex((name) => name.toLowerCase().startsWith(word));
}

function readList(text: string, readItem: (word: string) => number[] | undefined): number[] | undefined {
  const items = text.split(/ (?:and |& )?/).map(readItem);
  return items.every((item) => item !== undefined) ? [...new Set(items.flat())].sort((a, b) => a - b) : undefined;
}
