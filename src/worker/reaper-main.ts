/** The entry point of the process that cleans up after a supervisor has ended: see supervisor/reaper.ts. */
import { killFamilies } from "../host/process-family.ts";

const [familiesFolder, workerId] = process.argv.slice(2);
if (familiesFolder && workerId) await killFamilies(familiesFolder, workerId);
