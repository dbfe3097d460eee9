// Runs the edge and the worker of a released commit, and saves what they write as fixtures/COMMIT:
//   node scripts/with-node.js test/compat/recorder/main.ts COMMIT
import { cpSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { execa } from "execa";
import { ROOT } from "../../support/program.ts";
import { writeFiles } from "../../support/repo.ts";
import { pairingCode, startDesktop } from "../desktop.ts";
import { readObject } from "../object-files.ts";
import { startCompatHarness, terminalSessionFolder } from "../projects.ts";
import { startRelay } from "../relay.ts";
import { extractRelease } from "../release.ts";
import { TOUR } from "../tour.ts";
import { dumpDiscord, logUserActions, watchCustomIds } from "./discord.ts";
import { startLaptop } from "./laptop.ts";
import { rowsWithNewShapes } from "./shapes.ts";
import { leaveUnfinishedWork } from "./unfinished-work.ts";

/** The page that /export uploads is hundreds of kilobytes of pi's own script, so only its start is kept. */
const UPLOAD_KEPT = 400;

const [commit] = process.argv.slice(2);
if (!commit) throw new Error("Name the commit to record.");
const release = extractRelease(commit);
cpSync(join(import.meta.dirname, "edge-entry.ts"), join(release.root, "test/compat/recorder/edge-entry.ts"));
const harness = await startCompatHarness();
const { world } = harness.discord;
const startedAt = Date.now();
const customIds = watchCustomIds(harness.discord);
const laptop = await startLaptop(harness, release);
const relay = await startRelay(laptop.edgeUrl, harness.watch.changed);
const code = await pairingCode(harness);
let desktop = await startDesktop(harness, relay.url, code, release.command);

try {
  const stopLogging = logUserActions(harness.discord, relay.log);
  for (const [scenario, run] of Object.entries(TOUR)) {
    relay.log.push({ scenario });
    await run(harness, { relay, desktop });
  }
  process.kill(desktop.worker.pid, "SIGTERM");
  await desktop.worker.ended;
  stopLogging();
  const frames = structuredClone(relay.log);
  for (const event of frames.flatMap(({ frame }) => frame?.events ?? []))
    if (event.kind === "upload") event.base64 = event.base64.slice(0, UPLOAD_KEPT);
  const tourThreads = new Set(frames.map(({ socket }) => socket));

  // A thread that names no project goes to the machine that connected last, which must be the laptop.
  desktop = await startDesktop(harness, relay.url, code, release.command);
  await laptop.startWorker();
  const names = await leaveUnfinishedWork(harness, laptop, { ...desktop, network: relay });
  const written = await (await fetch(`${laptop.edgeUrl}/written`)).json();
  await laptop.stopEdge();

  const channels = [...world.channels.values()].filter(({ id }) => !tourThreads.has(id));
  const starters = channels.flatMap(({ messages }) => messages.map(({ id }) => id));
  const threadIds = new Set([...channels.map(({ id }) => id), ...starters].filter((id) => !tourThreads.has(id)));
  const objects = [["Hub", "hub"], ["Gateway", "gateway"], ...[...threadIds].map((id) => ["Thread", id])].flatMap(
    ([className, name]) => {
      const stored = readObject(harness.home, className, name);
      return stored ? { class: className, name, ...stored } : [];
    },
  );
  const rows = objects.flatMap(({ rows: own, ...object }) =>
    own.map((row) => ({ class: object.class, name: object.name, ...row })),
  );
  const alarms = objects.flatMap(({ class: className, name, alarm }) =>
    alarm ? { class: className, name, alarm } : [],
  );
  const lines = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
  save({
    "recording.json": JSON.stringify({ commit, startedAt, endedAt: Date.now(), desktopToken: relay.token, ...names }),
    "storage.jsonl": lines(rows),
    "alarms.jsonl": lines(alarms),
    "transient-rows.jsonl": lines(rowsWithNewShapes(written, rows)),
    "frames.jsonl": lines(frames),
    "discord.jsonl": lines(dumpDiscord(world, channels)),
    "commands.json": JSON.stringify(laptop.commands),
    "custom-ids.jsonl": lines([...customIds.values()]),
    ...filesIn(harness.home, "home", /^(edge|running|worktrees)|\.lock/),
    ...filesIn(terminalSessionFolder(harness, "notes"), "terminal-sessions"),
  });
  await execa("npx", ["prettier", "--write", "--log-level", "warn", "test/compat/fixtures"], { cwd: ROOT });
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

/** Writes the files, with a placeholder for everything that belongs to this machine or this run. */
function save(files) {
  const placeholders = {
    home: harness.home,
    root: harness.root,
    modules: realpathSync(join(ROOT, "node_modules")),
    discord: new URL(harness.discord.url).host,
    edge: new URL(laptop.edgeUrl).host,
    publicKey: world.publicKey,
  };
  const portable = (text) =>
    Object.entries(placeholders).reduce((result, [name, value]) => result.replaceAll(value, `{{${name}}}`), text);
  const folder = join(import.meta.dirname, "..", "fixtures", commit);
  rmSync(folder, { recursive: true, force: true });
  writeFiles(folder, Object.fromEntries(Object.entries(files).map(([path, text]) => [path, portable(text)])));
}
