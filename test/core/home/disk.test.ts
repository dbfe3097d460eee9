// The bounds on what tiller keeps on the disk, and how `tiller status` measures it.
import assert from "node:assert/strict";
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { buildDiskReport, diskRows } from "../../../src/cli/status-report.ts";
import { measureHome } from "../../../src/host/disk-usage.ts";
import { nameFor, openHome } from "../../../src/host/home.ts";
import { writeRecord } from "../../../src/host/workspace-records.ts";
import { takeLock } from "../../../src/host/lock.ts";
import { removeAbandoned } from "../../../src/playground/launcher/scratch.ts";
import { outputFilesIn } from "../../../src/worker/session/output-files.ts";
import { NEW_RECORD } from "../../../src/worker/workspace/workspace.ts";
import { journalOf } from "../../../src/worker/supervisor/session-files.ts";
import { removeExpired, truncateServiceLog } from "../../../src/worker/supervisor/housekeeping.ts";
import { makeScratch } from "../../support/basics.ts";

const DAY_MS = 24 * 60 * 60_000;
const LOG = "pi-bash-0123456789abcdef.log";
const CACHE = `caches/${nameFor("/app")}`;

function makeHome(t) {
  const scratch = makeScratch();
  t.after(() => rmSync(scratch.root, { recursive: true, force: true }));
  const home = openHome(scratch.home);
  const write = (name, content = "content") => {
    const path = join(home.root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  };
  const use = (threadId, usedAt, folder = "/app") => {
    const project = { name: "app", folder, worktree: false, approvals: false, approvalMinutes: 1, spendCap: 0 };
    writeRecord(home, threadId, { ...NEW_RECORD, title: "", project, folder, worktree: null }, usedAt);
  };
  const expire = (days, ports = { isInUse: () => false }, more = {}) =>
    removeExpired(home, ports, { now: Date.now() + days * DAY_MS, systemTemporary: scratch.root, ...more });
  return { home, write, use, expire };
}

for (const [length, chunk] of [7, 10, 11, 20, 21, 30, 47, 200].flatMap((each) =>
  [1, 3, 25].map((size) => [each, size]),
)) {
  test(`an output of ${length} bytes, in pieces of ${chunk}, keeps its first and last 10`, async (t) => {
    const { home } = makeHome(t);
    const text = Array.from({ length }, (_, index) => String.fromCharCode(33 + (index % 89))).join("");
    const stream = outputFilesIn(home.files, { partBytes: 10, threadBytes: 99, threadFiles: 9 }).createStream(
      "pi-x",
      ".log",
    );
    for (let at = 0; at < length; at += chunk) stream.write(text.slice(at, at + chunk));
    const saved = readFileSync((await stream.close()).path, "utf8").replace(/\n\[(\d+) B were left out.*\n/, " $1 ");
    assert.equal(saved, length <= 20 ? text : `${text.slice(0, 10)} ${length - 20} ${text.slice(-10)}`);
  });
}

for (const [limit, limits] of Object.entries({ size: { threadBytes: 45 }, number: { threadFiles: 3 } })) {
  test(`beyond the limit in ${limit} the oldest output goes, unless it is still being written`, async (t) => {
    const { home, write } = makeHome(t);
    const attachment = write("files/1/notes.txt", "x".repeat(500));
    const files = outputFilesIn(join(home.files, "1"), { partBytes: 10, threadBytes: 999, threadFiles: 99, ...limits });
    const paths = [];
    for (let time = 1; time <= 6; time++) {
      const stream = files.createStream("pi-bash", ".log");
      stream.write("0123456789");
      if (time > 1) await stream.close();
      utimesSync(stream.result.path, time, time);
      paths.push(stream.result.path);
    }
    assert.deepEqual([attachment, ...paths].map(existsSync), [true, true, false, false, true, true, true]);
  });
}

test("an output that cannot be saved is reported to pi, and nothing throws", async (t) => {
  const stream = outputFilesIn(join(makeHome(t).write("file"), "folder")).createStream("pi-bash", ".log");
  stream.write("text");
  assert.match((await stream.close()).error, /ENOTDIR/);
});

// Thread 1 stays active, thread 2 is idle from today, and thread 3 has no record. Infinity means that the file stays.
for (const [name, days] of Object.entries({
  [`files/1/${LOG}`]: 7,
  "files/1/22/photo.png": 30,
  "reviews/1/5.json": 30,
  "turns/1.json": 30,
  "forks/5.json": 30,
  "pull-requests/1.json": 30,
  "sandboxes/1/build/a.o": 7,
  "sandboxes/1.home/.cache/index": 30,
  "sandboxes/1.tools/git": Infinity,
  "sandboxes/2.home/.cache/index": 7,
  "sandboxes/2.tools/git": 7,
  "sandboxes/3/a.o": 7,
  "sandboxes/probed": Infinity,
  [`${CACHE}/npm/index`]: Infinity,
  [`caches/${nameFor("/other")}/npm/index`]: 30,
  "caches/of-no-thread/npm/index": 30,
  "backups/format-1/settings.json": 30,
  "../tiller-export-a1B2c3/session.html": 1,
  "../tiller-checkout/main.c": Infinity,
  [`../${LOG}`]: Infinity,
  "sessions/2-0.jsonl": Infinity,
  "worktrees/2/notes.txt": Infinity,
  "edge-retired/hub.sqlite": Infinity,
})) {
  test(`${name} ${days === Infinity ? "stays" : `goes after ${days} days`}`, async (t) => {
    const { write, use, expire } = makeHome(t);
    const path = write(name);
    use("2", Date.now(), "/other");
    const existsAfter = async (elapsed) => {
      use("1", Date.now() + elapsed * DAY_MS);
      await expire(elapsed);
      return existsSync(path);
    };
    const limit = Math.min(days, 1_000);
    assert.deepEqual([await existsAfter(limit - 0.1), await existsAfter(limit + 0.1)], [true, days === Infinity]);
  });
}

test("expired files leave no folders, links are not followed, and a read-only folder is no obstacle", async (t) => {
  const { home, write, expire } = makeHome(t);
  const outside = write("../mine/notes.txt");
  for (const name of ["files/1/22/a", "reviews/1/a", "sandboxes/1/a", `${CACHE}/go/mod/a`])
    symlinkSync(dirname(outside), `${write(name)}.link`);
  chmodSync(join(home.root, CACHE, "go/mod"), 0o500);
  await expire(31);
  assert.deepEqual(
    [home.files, home.reviews, home.sandboxes, home.caches].flatMap((each) => readdirSync(each)),
    [],
  );
  assert.ok(existsSync(outside));
});

test("a folder in /tmp stays whole while one of its files is read", async (t) => {
  const { write, use, expire } = makeHome(t);
  const paths = ["read", "unread"].map((name) => write(`sandboxes/1/tool/${name}`));
  const later = Date.now() + 8 * DAY_MS;
  use("1", later);
  utimesSync(paths[0], later / 1000, 1);
  await expire(8);
  assert.deepEqual(paths.map(existsSync), [true, true]);
});

for (const [story, busy, idle, stays] of [
  ["no thread has a session", [], [], false],
  ["a thread of the project is running", ["1"], [], true],
  ["a thread with no record yet is opening", ["3"], [], true],
  ["a thread of another project is running", ["2"], [], false],
  ["a thread of the project has an idle session", [], ["1"], false],
]) {
  test(`a cache over its limit ${stays ? "stays" : "goes"} if ${story}`, async (t) => {
    const { write, use, expire } = makeHome(t);
    const path = write(`${CACHE}/npm/package`, "x".repeat(100_000));
    for (const id of ["1", "2", "3"]) write(`sandboxes/${id}/file`);
    use("1", Date.now());
    use("2", Date.now(), "/other");
    const open = new Set(idle);
    const ports = {
      isInUse: (id) => busy.includes(id) || open.has(id),
      closeIfIdle: async (id) => void open.delete(id),
    };
    await expire(0, ports, { cacheLimitBytes: 50_000 });
    assert.equal(existsSync(path), stays);
  });
}

test("a thread in use keeps its sandbox's folders, and the folder that is mounted in it", async (t) => {
  const { write, expire } = makeHome(t);
  const paths = [write("sandboxes/1/server.log"), dirname(write("files/1/old"))];
  await expire(31, { isInUse: () => true });
  assert.deepEqual(paths.map(existsSync), [true, true]);
});

test("a killed playground's folder goes, unless it has worktrees of the user's projects", (t) => {
  const { home, write } = makeHome(t);
  const folders = {
    sample: ["sample", "home/worktrees/1/a"],
    unused: [],
    own: ["home/worktrees/1/a"],
    running: ["sample"],
  };
  for (const [name, files] of Object.entries(folders))
    for (const file of ["home/edge.lock", ...files]) write(`tmp/tiller-playground-${name}/${file}`, "");
  const parent = join(home.root, "tmp");
  const unlock = takeLock(join(parent, "tiller-playground-running/home/edge.lock"));
  removeAbandoned(parent, Date.now() + DAY_MS);
  unlock();
  assert.deepEqual(readdirSync(parent), ["tiller-playground-own", "tiller-playground-running"]);
});

test("a journal stays short during one long connection, and keeps what counts", (t) => {
  const { home } = makeHome(t);
  const journal = journalOf(home, "1");
  journal.read();
  journal.append({ id: "first", wasRead: true });
  for (let at = 1; at <= 4_500; at++) journal.append({ at, session: 0, position: [0, 0] });
  assert.ok(readFileSync(join(home.journals, "1.jsonl"), "utf8").split("\n").length <= 2_001);
  const { checkpoint, done } = journal.read();
  assert.deepEqual([checkpoint.at, done], [4_500, [{ id: "first", wasRead: true }]]);
});

test("launchd's log is emptied only when it is full", (t) => {
  const { home, write } = makeHome(t);
  const sizeAfter = (bytes) => {
    const path = write("service.log", Buffer.alloc(bytes));
    truncateServiceLog(home);
    return statSync(path).size;
  };
  assert.deepEqual([sizeAfter(100), sizeAfter(6 * 2 ** 20)], [100, 0]);
});

test("each kind is measured by itself, a file with two names counts once, and links inside are not followed", async (t) => {
  const { home, write } = makeHome(t);
  const sized = (name, count) => write(name, "x".repeat(count * 2 ** 18));
  const source = sized("worktrees/1/a", 1);
  linkSync(source, `${source}.again`);
  const moved = dirname(sized("../disk/pack", 5));
  symlinkSync(moved, join(dirname(source), basename(moved)));
  symlinkSync(moved, home.snapshots);
  sized(`files/1/${LOG}`, 2);
  sized("files/1/22/photo.png", 3);
  sized("wrangler/a", 4);
  const sizes = Object.entries((await measureHome(home)).kinds).map(([kind, { bytes }]) => [
    kind,
    Math.round(bytes / 2 ** 18),
  ]);
  assert.deepEqual(Object.fromEntries(sizes.filter(([, size]) => size > 0)), {
    worktrees: 1,
    output: 2,
    files: 3,
    other: 4,
    snapshots: 5,
  });
  const { kinds } = await measureHome(home, AbortSignal.abort());
  assert.deepEqual(
    [kinds.worktrees.isComplete, kinds.output.isComplete, kinds.caches.isComplete],
    [false, false, true],
  );
});

test("a kind that took too long to measure gets the worker's figure, or else a lower bound", () => {
  const usage = (measuredAt, kinds) => ({
    measuredAt,
    kinds: Object.fromEntries(
      Object.entries(kinds).map(([kind, [mib, isComplete = true]]) => [kind, { bytes: mib * 2 ** 20, isComplete }]),
    ),
  });
  const fresh = usage(600_000, { worktrees: [5, false], caches: [9, false], objects: [3, false], logs: [0.5] });
  const stored = usage(0, { worktrees: [2_048], caches: [1], logs: [7] });
  assert.deepEqual(
    diskRows(buildDiskReport(fresh, stored), 600_000).map((row) => row.map((cell) => cell.trim())),
    [
      ["worktrees", "2.0 GiB", "10 minutes ago"],
      ["package caches", "9.0 MiB", "or more"],
      ["git objects", "3.0 MiB", "or more"],
      ["logs", "512 KiB", ""],
      ["in all", "2.0 GiB", "or more"],
    ],
  );
});
