// schedules.json holds, for each fault, a schedule that catches it. A seed would not do: it stands for a different
// schedule whenever the generator changes.
import { readFileSync, writeFileSync } from "node:fs";

const FILE = new URL("schedules.json", import.meta.url);

export function storedSchedules() {
  return JSON.parse(readFileSync(FILE, "utf8"));
}

export async function saveSchedule(fault, schedule) {
  const { format } = await import("prettier");
  const json = JSON.stringify({ ...storedSchedules(), [fault]: schedule }, null, 2);
  // Prettier keeps an array on one line if it fits, which makes one line for each action.
  writeFileSync(FILE, await format(json, { parser: "json", printWidth: 120 }));
}
