/** `npm run bench [-- MEASURE…]`. docs/internals/performance.md describes the method. */
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import type { Row } from "./figures.ts";
import type { Measure } from "./measure.ts";
import { startHarness } from "./harness.ts";
import { cost } from "./measures/cost.ts";
import { diff } from "./measures/diff.ts";
import { featureGrowth } from "./measures/feature-growth.ts";
import { longThread, restingThreads, threadList } from "./measures/growth.ts";
import { idleDisk } from "./measures/idle-disk.ts";
import { spinningSession } from "./measures/isolation.ts";
import { warm } from "./measures/latency.ts";
import { load } from "./measures/load.ts";
import { loudTool, manyTurns, sandboxMemory, sessionMemory } from "./measures/memory.ts";
import { moments } from "./measures/moments.ts";
import { newWorktree } from "./measures/new-worktree.ts";
import { sandbox } from "./measures/sandbox.ts";
import { search } from "./measures/search.ts";
import { largeExport, largeRepository, manyMessages } from "./measures/tenfold.ts";
import { tables } from "./report.ts";

/** What a person waits for, and what a turn costs. */
const USUAL = { newWorktree, sandbox, diff, warm, largeExport, largeRepository, manyMessages, cost };

/** These need thousands of threads or turns, or many installs and repositories. */
const LONG = {
  idleDisk,
  featureGrowth,
  sessionMemory,
  sandboxMemory,
  load,
  manyTurns,
  loudTool,
  spinningSession,
  search,
  longThread,
  restingThreads,
  threadList,
  moments,
};

const MEASURES: Readonly<Record<string, Measure>> = { ...USUAL, ...LONG };

const program = new Command("bench")
  .addArgument(new Argument("[measures...]", `default: ${Object.keys(USUAL).join(" ")}`).choices(Object.keys(MEASURES)))
  .option("--all", "every measure")
  .option("--quick", "a tenth of every count, to try the benchmark itself")
  .option("--out <folder>", "where results.json and results.md go", "bench/out")
  .parse();
const { all, quick, out } = program.opts<{ all?: true; quick?: true; out: string }>();
const chosen = program.args.length > 0 ? program.args : Object.keys(all ? MEASURES : USUAL);
const scaled = (count: number): number => (quick ? Math.ceil(count / 10) : count);

async function run(measure: Measure): Promise<Row[]> {
  const stops: (() => unknown)[] = [];
  try {
    return await measure(await startHarness((stop) => stops.push(stop)), scaled);
  } finally {
    for (const stop of stops.toReversed()) await stop();
  }
}

// Validating each call against Discord's OpenAPI file would add to the measured times.
delete process.env.TILLER_DISCORD_OPENAPI;
const machine = {
  cpu: cpus()[0]?.model,
  cores: cpus().length,
  gib: Math.round(totalmem() / 2 ** 30),
  node: process.version,
};
const rows: Row[] = [];
mkdirSync(out, { recursive: true });
for (const [name, measure] of Object.entries(MEASURES)) {
  if (!chosen.includes(name)) continue;
  console.error(`${new Date().toLocaleTimeString()} ${name}`);
  rows.push(...(await run(measure)));
  writeFileSync(join(out, "results.json"), `${JSON.stringify({ machine, isQuick: quick ?? false, rows }, null, 2)}\n`);
  writeFileSync(join(out, "results.md"), `${tables(rows)}\n`);
}
console.log(tables(rows));
