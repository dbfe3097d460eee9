// npm run simulate:folders -- [--sequences N] [--from SEED] [--fault NAME [--replay]] [--keep-going]
// It stops at the first violation, and prints the shortest sequence that still shows it. With --keep-going it lists
// every seed that has one. --fault plants one of faults.ts, and --replay runs that fault's own sequence.
import { parseArgs } from "node:util";
import { plant } from "../simulation/plant.ts";
import { FOLDER_FAULTS } from "./faults.ts";

const { values } = parseArgs({
  options: {
    sequences: { type: "string", default: "10000" },
    from: { type: "string", default: "1" },
    fault: { type: "string" },
    replay: { type: "boolean" },
    "keep-going": { type: "boolean", default: false },
  },
});
if (values.fault) plant(values.fault, FOLDER_FAULTS);
const { runSeed, runSequence } = await import("./sequence.ts");
if (values.replay) {
  const [, , , setup, actions] = FOLDER_FAULTS[values.fault];
  console.log((await runSequence({ setup, actions })).trace ?? "No violation.");
  process.exit();
}
const { NEEDS_SANDBOX } = await import("../support/sandbox.ts");

const [from, startedAt, totals] = [Number(values.from), performance.now(), {}];
let [done, violations] = [0, 0];
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, report);
for (; done < Number(values.sequences) && (violations === 0 || values["keep-going"]); done++) {
  const options = { mayUseSandbox: !NEEDS_SANDBOX.skip, shrinks: !values["keep-going"] };
  const { counts, cause, trace } = await runSeed(from + done, options);
  for (const [name, times] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + times;
  if (cause) console.log(`Seed ${from + done}:\n${trace}\n`);
  if (cause) violations++;
}
report();

function report() {
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  console.log(
    `${done} sequences, ${violations} violations, ${seconds} s.`,
    Object.fromEntries(Object.entries(totals).sort()),
  );
  process.exit(violations > 0 ? 1 : 0);
}
