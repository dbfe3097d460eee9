// node test/simulation/replay.ts NAME
// Plants that fault, runs its stored schedule, and prints the trace that ends in the violation.
import "../support/cache.ts";
import { plant } from "./plant.ts";
import { storedSchedules } from "./stored-schedules.ts";

const [fault] = process.argv.slice(2);
plant(fault);
const { traceOf } = await import("./schedule.ts");
console.log(traceOf(storedSchedules()[fault]) ?? "There was no violation.");
