// npm run soak -- [--minutes N] [--seed N] [--samples FILE]
import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "60" },
    seed: { type: "string", default: "1" },
    samples: { type: "string" },
  },
});
const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
if (!(minutes >= 1) || !Number.isInteger(seed) || process.platform !== "linux") {
  console.error("Give --minutes a number from 1 up, and --seed a whole number. The soak test needs Linux.");
  process.exit(2);
}

// A wait can span a restart. The modules below read these variables as they load.
process.env.TILLER_TEST_TIMEOUT ??= "180";
process.env.TILLER_TEST_SANDBOX = "required";
await import("../support/sandbox.ts");
const { runSoak } = await import("./soak.ts");
const { formatReport } = await import("./report.ts");

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interruption.abort());
const result = await runSoak({
  minutes,
  seed,
  signal: interruption.signal,
  log: (line) => console.error(`${new Date().toISOString().slice(11, 19)} ${line}`),
  onSample: (sample) => values.samples && appendFileSync(values.samples, `${JSON.stringify(sample)}\n`),
});
console.log(formatReport(result));
process.exit(result.problems.length > 0 ? 1 : 0);
