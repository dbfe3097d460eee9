import { readZone } from "../protocol/zones.ts";

/** The machine's time zone, or UTC if that has no name. */
export function localZone(): string {
  return readZone(new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "") ?? "UTC";
}
