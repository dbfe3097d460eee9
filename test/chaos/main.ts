// npm run chaos -- [--messages N] [--threads N] [--fault-every N] [--seed N]
import { parseArgs } from "node:util";
import { runChaos } from "./chaos.ts";

const number = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({
  options: { messages: number(10_000), threads: number(50), "fault-every": number(200), seed: number(1) },
});
const startedAt = performance.now();
const result = await runChaos({
  messages: Number(values.messages),
  threads: Number(values.threads),
  faultEvery: Number(values["fault-every"]),
  seed: Number(values.seed),
  log: console.error,
});
console.log({ ...result, seconds: Math.round((performance.now() - startedAt) / 1000) });
process.exitCode = result.lost + result.doubled + result.reordered + result.refusedByDiscord.length > 0 ? 1 : 0;
