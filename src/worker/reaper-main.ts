/** The entry point of the process that cleans up after a supervisor has ended: see `startReaper`. */
import { killFamilies } from "../host/processes.ts";
import { removeAbandonedPlaceholders } from "./sandbox/placeholders.ts";

const [familiesFolder, placeholdersFolder, workerId] = process.argv.slice(2);
if (familiesFolder && placeholdersFolder && workerId) {
  await killFamilies(familiesFolder, workerId);
  removeAbandonedPlaceholders(placeholdersFolder);
}
