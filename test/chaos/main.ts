// npm run chaos -- [--messages N] [--threads N] [--fault-every N] [--seed N]
import { parseArgs } from "node:util";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";
import { runChaos } from "./chaos.ts";

const number = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({
  options: { messages: number(10_000), threads: number(50), "fault-every": number(200), seed: number(1) },
});
if (NEEDS_SANDBOX.skip) {
  console.error(NEEDS_SANDBOX.skip);
  process.exit(2);
}
const startedAt = performance.now();
const result = await runChaos({
  messages: Number(values.messages),
  threads: Number(values.threads),
  faultEvery: Number(values["fault-every"]),
  seed: Number(values.seed),
  log: console.error,
});
console.dir({ ...result, seconds: Math.round((performance.now() - startedAt) / 1000) }, { depth: null });
const { lost, doubled, reordered, refusedByDiscord, unsandboxedCommands, changedInProjectFolder } = result;
const problems = [lost, doubled, reordered, refusedByDiscord.length, unsandboxedCommands, changedInProjectFolder];
problems.push(result.moves.faults.length, result.children.faults.length);
process.exitCode = problems.some((count) => count > 0) ? 1 : 0;
