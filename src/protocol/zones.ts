/**
 * Time zones. An instant is in epoch milliseconds. A local time is what a zone's clocks show, as the epoch milliseconds
 * at which UTC shows the same, so that adding days to it is plain arithmetic.
 */

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Intl still reports these zones by names that IANA has replaced. */
const RENAMED: Readonly<Record<string, string>> = {
  "America/Buenos_Aires": "America/Argentina/Buenos_Aires",
  "America/Godthab": "America/Nuuk",
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Europe/Kiev": "Europe/Kyiv",
};

/** Returns the zone's IANA name. Abbreviations are refused, because CST, for one, names zones on three continents. */
export function readZone(text: string): string | undefined {
  const name = text.trim().replace(/\s+/g, "_");
  if (/^(?:etc\/)?(?:utc|gmt)$/i.test(name)) return "UTC";
  if (!name.includes("/")) return undefined;
  try {
    const { timeZone } = new Intl.DateTimeFormat("en-US", { timeZone: name }).resolvedOptions();
    return RENAMED[timeZone] ?? timeZone;
  } catch {
    return undefined;
  }
}

/** Making a format takes far longer than using one. */
const formats = new Map<string, Intl.DateTimeFormat>();

function offsetAt(instant: number, zone: string): number {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  return readOffset(format.format(instant));
}

/** Returns, in milliseconds, the offset from UTC with which the text ends: `+05:30`, `+0530` or `-08`. Otherwise 0. */
export function readOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?$/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

export function toLocal(instant: number, zone: string): number {
  return instant + offsetAt(instant, zone);
}

export function startOfDay(local: number): number {
  return Math.floor(local / DAY) * DAY;
}

/** A local time that the clocks skip becomes the end of the gap. One that they repeat becomes its first occurrence. */
export function toInstant(local: number, zone: string): number {
  return instantsOn(startOfDay(local), [local - startOfDay(local)], zone, false)[0] ?? local;
}

/**
 * Converts ascending times of one local day, in milliseconds from midnight, to ascending instants, as `toInstant` does.
 * With `inRealTime`, a skipped time has no instant and a repeated one has two.
 */
export function instantsOn(day: number, times: readonly number[], zone: string, inRealTime: boolean): number[] {
  let [before, change] = [day - DAY, day + 2 * DAY];
  const [oldOffset, newOffset] = [offsetAt(before, zone), offsetAt(change, zone)];
  if (oldOffset === newOffset) return times.map((time) => day + time - oldOffset);

  // Intl does not say when the clocks change, so the instant is found by bisection.
  while (change - before > 1) {
    const middle = Math.floor((before + change) / 2);
    if (offsetAt(middle, zone) === oldOffset) before = middle;
    else change = middle;
  }
  return times
    .flatMap((time) => {
      const [early, late] = [day + time - oldOffset, day + time - newOffset];
      const instants = [...(early < change ? [early] : []), ...(late >= change ? [late] : [])];
      return inRealTime ? instants : [instants[0] ?? change];
    })
    .sort((a, b) => a - b);
}
