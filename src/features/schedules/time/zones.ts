/**
 * Time zones. An instant is in epoch milliseconds. A local time is what a zone's clocks show, as the epoch milliseconds
 * at which UTC shows the same, so that adding days to it is plain arithmetic.
 */
// This entry point never defers to the runtime's own Temporal, so Node and workerd run the same code.
import { Temporal } from "temporal-polyfill/implementation";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

function inZone(instant: number, zone: string): Temporal.ZonedDateTime {
  return Temporal.Instant.fromEpochMilliseconds(Math.floor(instant)).toZonedDateTimeISO(zone);
}

export function toLocal(instant: number, zone: string): number {
  return instant + inZone(instant, zone).offsetNanoseconds / 1e6;
}

export function startOfDay(local: number): number {
  return Math.floor(local / DAY) * DAY;
}

/**
 * A local time that the clocks skip becomes the end of the gap. One that they repeat becomes its first occurrence.
 * `zone` can also be an offset from UTC, such as `+05:30`, `+0530` or `-08`.
 */
export function toInstant(local: number, zone: string): number {
  return instantsAt(local, zone, false)[0] ?? local;
}

/**
 * Converts ascending times of one local day, in milliseconds from midnight, to ascending instants, as `toInstant` does.
 * With `inRealTime`, a skipped time has no instant and a repeated one has two.
 */
export function instantsOn(day: number, times: readonly number[], zone: string, inRealTime: boolean): number[] {
  const start = toInstant(day, zone);
  // A cron line can name 1,440 times a day, so each is converted by itself only on a day when the clocks change.
  if (toInstant(day + DAY, zone) - start === DAY) return times.map((time) => start + time);
  return times.flatMap((time) => instantsAt(day + time, zone, inRealTime)).sort((a, b) => a - b);
}

function instantsAt(local: number, zone: string, inRealTime: boolean): number[] {
  const clock = inZone(local, "UTC").toPlainDateTime();
  const earlier = clock.toZonedDateTime(zone, { disambiguation: "earlier" });
  // Temporal moves a skipped time to before the gap, so the next transition is the instant at which the gap ends.
  const isSkipped = !earlier.toPlainDateTime().equals(clock);
  if (!inRealTime) {
    const first = isSkipped ? earlier.getTimeZoneTransition("next") : earlier;
    return first ? [first.epochMilliseconds] : [];
  }
  const later = clock.toZonedDateTime(zone, { disambiguation: "later" });
  return isSkipped ? [] : [...new Set([earlier.epochMilliseconds, later.epochMilliseconds])];
}
