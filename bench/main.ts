/** `npm run bench [-- MEASURE…]`. docs/internals/performance.md describes the method. */
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import type { Row } from "./figures.ts";
import type { Measure } from "./measure.ts";
import { cost } from "./measures/cost.ts";
import { feltTimes } from "./measures/distant-discord.ts";
import { deletedThreads, longThread, restingThreads, threadList } from "./measures/growth.ts";
import { sessionProcess, spinningSession } from "./measures/isolation.ts";
import { firstAnswer, warm } from "./measures/latency.ts";
import { load } from "./measures/load.ts";
import { loudTool, manyTurns } from "./measures/memory.ts";
import { moments } from "./measures/moments.ts";
import { newWorktree } from "./measures/new-worktree.ts";
import { sandbox } from "./measures/sandbox.ts";
import { search } from "./measures/search.ts";
import { secrets } from "./measures/secrets.ts";
import { starting } from "./measures/starting.ts";
import { largeExport, largeRepository, manyMessages, manyNewFiles } from "./measures/tenfold.ts";
import { evicted } from "./measures/waking.ts";
import { plot, tables } from "./report.ts";
import { startHarness } from "./harness.ts";
import { largeReview, snapshots } from "./measures/large-repository.ts";

const MEASURES = {
  firstAnswer,
  warm,
  newWorktree,
  feltTimes,
  evicted,
  sessionProcess,
  spinningSession,
  sandbox,
  snapshots,
  largeReview,
  secrets,
  longThread,
  restingThreads,
  threadList,
  search,
  deletedThreads,
  largeExport,
  largeRepository,
  manyNewFiles,
  manyMessages,
  load,
  manyTurns,
  loudTool,
  cost,
  starting,
  moments,
};

const program = new Command("bench")
  .addArgument(new Argument("[measures...]", "default: all").choices(Object.keys(MEASURES)))
  .option("--quick", "a tenth of every count, to try the benchmark itself")
  .option("--out <folder>", "where results.json, results.md and plot.svg go", "bench/out")
  .parse();
const { quick, out } = program.opts<{ quick?: true; out: string }>();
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
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  console.error(`${new Date().toLocaleTimeString()} ${name}`);
  rows.push(...(await run(measure)));
  writeFileSync(join(out, "results.json"), `${JSON.stringify({ machine, isQuick: quick ?? false, rows }, null, 2)}\n`);
  writeFileSync(join(out, "results.md"), `${tables(rows)}\n`);
  writeFileSync(join(out, "plot.svg"), plot(rows));
}
console.log(tables(rows));
