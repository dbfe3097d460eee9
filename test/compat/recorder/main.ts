// Runs the edge and the worker of a released commit, and saves what they write as fixtures/COMMIT:
//   node scripts/with-node.js test/compat/recorder/main.ts COMMIT
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { pairingCode, startDesktop } from "../desktop.ts";
import { unbuffered } from "../object-files.ts";
import { startCompatHarness, terminalSessionFolder } from "../projects.ts";
import { startRelay } from "../relay.ts";
import { extractRelease } from "../release.ts";
import { TOUR } from "../tour.ts";
import { watchCustomIds } from "./discord.ts";
import { startLaptop } from "./laptop.ts";
import { dumpEdge, saveFixture, toLines } from "./save.ts";
import { rowsWithNewShapes } from "./shapes.ts";
import { leaveUnfinishedWork } from "./unfinished-work.ts";

const [commit] = process.argv.slice(2);
if (!commit) throw new Error("Name the commit to record.");
const release = extractRelease(commit);
cpSync(join(import.meta.dirname, "edge-entry.ts"), join(release.root, "test/compat/recorder/edge-entry.ts"));
const harness = await startCompatHarness();
const startedAt = Date.now();
const customIds = watchCustomIds(harness.discord);
const laptop = await startLaptop(harness, release);
const relay = await startRelay(laptop.edgeUrl, harness.watch.changed);
const code = await pairingCode(harness);
let desktop = await startDesktop(harness, relay.url, code, release.command);

try {
  for (const run of Object.values(TOUR)) await run(harness, { relay, desktop });
  process.kill(desktop.worker.pid, "SIGTERM");
  await desktop.worker.ended;
  const tourThreads = new Set(relay.log.map(({ socket }) => socket));

  // A thread that names no project goes to the machine that connected last, which must be the laptop.
  desktop = await startDesktop(harness, relay.url, code, release.command);
  await laptop.startWorker();
  const names = await leaveUnfinishedWork(harness, laptop, { ...desktop, network: relay });
  const written = await (await fetch(`${laptop.edgeUrl}/written`)).json();
  await laptop.stopEdge();

  const { rows, files: edgeFiles } = dumpEdge(harness, tourThreads);
  const files = {
    "recording.json": JSON.stringify({ commit, startedAt, endedAt: Date.now(), desktopToken: relay.token, ...names }),
    ...edgeFiles,
    "transient-rows.jsonl": toLines(rowsWithNewShapes(written, unbuffered(rows))),
    "commands.json": JSON.stringify(laptop.commands),
    "custom-ids.jsonl": toLines([...customIds.values()]),
    // The snapshots and turn logs belong to the projects' repositories, which only worktrees.ts records.
    ...filesIn(harness.home, "home", /^(edge|running|logs|worktrees|snapshots|turns)|\.lock/),
    ...filesIn(terminalSessionFolder(harness, "notes"), "terminal-sessions"),
  };
  await saveFixture(commit, files, harness, laptop.edgeUrl);
} finally {
  await Promise.all([laptop.stop(), desktop.worker.ctrlC()]);
  await relay.stop();
  await harness.dispose();
  release.remove();
}

function filesIn(folder, prefix, skipped = /^$/) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .filter((path) => !skipped.test(path));
  return Object.fromEntries(paths.map((path) => [join(prefix, path), readFileSync(join(folder, path), "utf8")]));
}
