// Migrations of the home, on real folders. Crashes are real too: a child process is killed with SIGKILL.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { readSettings } from "../../../src/cli/settings.ts";
import { readFork, writeFork } from "../../../src/features/history/worker/copies.ts";
import { requestHandoff } from "../../../src/host/handoff.ts";
import { openHome } from "../../../src/host/home.ts";
import { takeLock } from "../../../src/host/lock.ts";
import { listRecords, readRecord, writeRecord } from "../../../src/host/workspace-records.ts";
import { SetupError } from "../../../src/protocol/settings.ts";
import { COMPILE_CACHE } from "../../support/cache.ts";

const FORMAT_1 = { "settings.json": "{}", "sessions/1-0.jsonl": "history\n", "threads/1.json": "record" };
const FORMAT_3 = { "settings.json": "{}", "sessions/1-0.jsonl": "history\nmigrated\n", "records/1.json": "record!" };
const NOT_BACKED_UP = { "worktrees/1/work.txt": "work", "files/1/image.png": "image" };

/** None of these is safe to run twice, or on a half-migrated home. */
const migrationsWith = ({ renameSync, appendFileSync }) => [
  (root) => {
    renameSync(`${root}/threads`, `${root}/records`);
    appendFileSync(`${root}/sessions/1-0.jsonl`, "migrated\n");
  },
  (root) => appendFileSync(`${root}/records/1.json`, "!"),
];
const MIGRATIONS = migrationsWith(fs);

function scratch(t) {
  const folder = fs.mkdtempSync(join(tmpdir(), "tiller-home-"));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  return join(folder, "home");
}

function oldHome(t) {
  const { root } = openHome(scratch(t), []);
  for (const [name, text] of Object.entries({ ...FORMAT_1, ...NOT_BACKED_UP })) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true });
    fs.writeFileSync(join(root, name), text, { mode: 0o600 });
  }
  return root;
}

/** The text of each file, apart from backups, locks, and the temporary file that a killed write leaves behind. */
function contents(root) {
  const names = fs
    .readdirSync(root, { recursive: true })
    .filter((name) => !/^(backups|running)\/|\.lock|^format\./.test(name) && fs.statSync(join(root, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, fs.readFileSync(join(root, name), "utf8")]));
}

function assertMigrated(root) {
  assert.deepEqual(contents(root), { format: "3\n", ...FORMAT_3, ...NOT_BACKED_UP });
  assert.deepEqual(contents(join(root, "backups", "format-1")), FORMAT_1);
}

function assertUnchanged(root) {
  assert.deepEqual(contents(root), { format: "1\n", ...FORMAT_1, ...NOT_BACKED_UP });
}

function assertRefused(open, message) {
  assert.throws(open, (error) => error instanceof SetupError && message.test(error.message));
}

/** Migrates in a child process, which kills itself just before its `killAt`th change to a file. True if it was killed. */
async function migrateInChild(root, killAt = 0) {
  const program = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const { openHome } = await import(${JSON.stringify(import.meta.resolve("../../../src/host/home.ts"))});
    let changes = 0;
    for (const name of ["appendFileSync", "cpSync", "renameSync", "rmSync"]) {
      const real = fs[name];
      fs[name] = (...args) => (++changes === ${killAt} && process.kill(process.pid, "SIGKILL"), real(...args));
    }
    syncBuiltinESMExports();
    openHome(${JSON.stringify(root)}, (${migrationsWith})(fs));`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", program], {
    stdio: "inherit",
    env: { ...process.env, NODE_COMPILE_CACHE: COMPILE_CACHE },
  });
  const [code, signal] = await once(child, "exit");
  assert.ok(code === 0 || signal === "SIGKILL");
  return signal === "SIGKILL";
}

test("a new home is private, starts at the latest format, and needs no migration or backup", (t) => {
  const { root } = openHome(scratch(t), MIGRATIONS);
  assert.deepEqual(fs.readdirSync(root), ["format"]);
  assert.deepEqual(contents(root), { format: "3\n" });
  assert.equal(fs.statSync(root).mode & 0o777, 0o700);
});

test("this release writes format 2, so that a release with linked worktrees refuses the home", (t) => {
  assert.deepEqual(contents(openHome(scratch(t)).root), { format: "2\n" });
});

test("migrations run once and in order, after a private backup that leaves out the large folders", (t) => {
  const root = oldHome(t);
  openHome(root, MIGRATIONS);
  openHome(root, MIGRATIONS);
  assertMigrated(root);
  const modeOf = (name) => fs.statSync(join(root, name)).mode & 0o777;
  assert.deepEqual(
    ["backups", "backups/format-1", "backups/format-1/settings.json"].map(modeOf),
    [0o700, 0o700, 0o600],
  );
});

test("a home gets only the migrations that it lacks", (t) => {
  const root = oldHome(t);
  openHome(root, MIGRATIONS.slice(0, 1));
  openHome(root, MIGRATIONS);
  assertMigrated(root);
  assert.equal(contents(join(root, "backups", "format-2"))["records/1.json"], "record");
});

test("a migration that throws leaves the home as it was, including when each thread was last used", (t) => {
  const root = oldHome(t);
  fs.utimesSync(join(root, "threads/1.json"), 1_000, 1_000);
  const broken = () => assert.fail("the disk is full");
  assertRefused(
    () => openHome(root, [MIGRATIONS[0], broken]),
    /could not be migrated \(the disk is full\), and is unchanged/,
  );
  assertUnchanged(root);
  assert.equal(fs.statSync(join(root, "threads/1.json")).mtimeMs, 1_000_000);
});

test("after a SIGKILL at any step, the next start ends with a whole home, and an older release sees no half", async (t) => {
  const formats = new Set();
  for (let killAt = 1; ; killAt++) {
    const root = oldHome(t);
    const wasKilled = await migrateInChild(root, killAt);
    const { format } = contents(root);
    formats.add(format);
    if (format === "1\n") assertUnchanged(root);
    else assertRefused(() => openHome(root, []), /newer pi-tiller/);
    openHome(root, MIGRATIONS);
    assertMigrated(root);
    if (!wasKilled) break;
  }
  assert.deepEqual([...formats], ["1\n", "migrating 1 to 3\n", "3\n"]);
});

/** Kills one attempt after another, each a step later, until one dies inside a migration. */
async function interruptMigration(root) {
  for (let killAt = 6; !fs.existsSync(join(root, "records")); killAt++) assert.ok(await migrateInChild(root, killAt));
}

test("a SIGKILL at any step of the recovery from an earlier one is survived too", async (t) => {
  const interrupted = oldHome(t);
  await interruptMigration(interrupted);
  for (let killAt = 1, wasKilled = true; wasKilled; killAt++) {
    const root = scratch(t);
    fs.cpSync(interrupted, root, { recursive: true });
    wasKilled = await migrateInChild(root, killAt);
    openHome(root, MIGRATIONS);
    assertMigrated(root);
  }
});

test("if the backup of an interrupted migration is gone, nothing is removed from the home", (t) => {
  const root = oldHome(t);
  fs.writeFileSync(join(root, "format"), "migrating 1 to 3\n");
  const before = contents(root);
  assertRefused(() => openHome(root, MIGRATIONS), /could not be restored from .*format-1/);
  assert.deepEqual(contents(root), before);
});

test("when several processes start at once, the home is migrated once", async (t) => {
  const root = oldHome(t);
  await Promise.all([1, 2, 3].map(() => migrateInChild(root)));
  assertMigrated(root);
});

for (const [user, start] of [
  ["a worker", (home) => takeLock(home.workerLock)],
  ["a local edge", (home) => takeLock(home.edgeLock)],
  ["`tiller open`", (home) => requestHandoff(home, "1", () => {})],
]) {
  test(`a home that ${user} is using is not migrated until that has stopped`, async (t) => {
    const root = oldHome(t);
    const stop = await start(openHome(root, []));
    assertRefused(() => openHome(root, MIGRATIONS), /another tiller is using it: stop that one/);
    assertUnchanged(root);
    stop();
    openHome(root, MIGRATIONS);
    assertMigrated(root);
  });
}

for (const [format, message] of [
  ["4\n", /was written by a newer pi-tiller: update this one/],
  ["migrating 1 to 4\n", /was written by a newer pi-tiller: update this one/],
  ["", /format cannot be read \(it does not hold a format number\)/],
  ["0\n", /format cannot be read/],
  ["one\n", /format cannot be read/],
]) {
  test(`a home whose format file holds ${JSON.stringify(format)} is refused and not touched`, (t) => {
    const root = oldHome(t);
    fs.writeFileSync(join(root, "format"), format);
    const before = [fs.readdirSync(root), contents(root)];
    assertRefused(() => openHome(root, MIGRATIONS), message);
    assert.deepEqual([fs.readdirSync(root), contents(root)], before);
  });
}

function copyOfRelease(t, commit = "52bb2e4") {
  const root = scratch(t);
  fs.cpSync(join(import.meta.dirname, "../../compat/fixtures", commit, "home"), root, { recursive: true });
  return root;
}

const releasedHome = (t) => openHome(copyOfRelease(t));
const readJson = (...path) => JSON.parse(fs.readFileSync(join(...path), "utf8"));

for (const commit of ["52bb2e4", "8195057"]) {
  test(`every record and fork that ${commit} wrote is read whole`, (t) => {
    const home = openHome(copyOfRelease(t, commit));
    const renamed = ({ allowed, before, isWary, touched, ...rest }) => ({
      ...rest,
      approvedTools: allowed,
      changedBeforeRun: before,
      isTrustDeferred: isWary,
      touchedPaths: touched,
    });
    for (const [folder, read, expected] of [
      ["threads", readRecord, renamed],
      ["forks", readFork, (fork) => ({ ...fork, record: renamed(fork.record) })],
    ]) {
      const original = join(home.root, "backups/format-1", folder);
      const names = fs.readdirSync(original);
      assert.ok(names.length > 0);
      for (const name of names)
        assert.deepEqual(read(home, name.replace(".json", "")), expected(readJson(original, name)));
    }
  });
}

test("the migration keeps when a thread was used, pi's entries, the names of files, and a damaged record", (t) => {
  const root = copyOfRelease(t);
  const record = readJson(root, "threads", fs.readdirSync(join(root, "threads"))[0]);
  // This is how format 1 stores a project's file called "before".
  fs.writeFileSync(join(root, "threads/1.json"), JSON.stringify({ ...record, ownContent: { changedBeforeRun: "id" } }));
  fs.utimesSync(join(root, "threads/1.json"), 5, 5);
  fs.writeFileSync(join(root, "threads/2.json"), "{ damaged");
  fs.writeFileSync(join(root, "forks/1.json"), JSON.stringify({ record, entries: [{ before: 1 }] }));
  const home = openHome(root);
  assert.partialDeepStrictEqual(listRecords(home).at(-1), { usedAt: 5_000, record: { ownContent: { before: "id" } } });
  assert.deepEqual(readFork(home, "1").entries, [{ before: 1 }]);
  assert.equal(fs.readFileSync(join(root, "threads/2.json"), "utf8"), "{ damaged");
});

test("a record's fields have their own names in the home, even those that format 1 used for something else", (t) => {
  const home = releasedHome(t);
  const record = { ...listRecords(home)[0].record, ownContent: { before: "id", order: "id" } };
  writeRecord(home, "1", record);
  writeFork(home, "1", { record, entries: [] });
  assert.deepEqual([readJson(home.threads, "1.json"), readJson(home.forks, "1.json").record], [record, record]);
});

test("a record keeps a field that a later release added, and a damaged record affects only its own thread", (t) => {
  const home = releasedHome(t);
  const [{ threadId, record }, ...others] = listRecords(home);
  writeRecord(home, threadId, { ...record, sandbox: true });
  assert.equal(readRecord(home, threadId).sandbox, true);
  writeRecord(home, threadId, { ...record, spent: "much" });
  assertRefused(() => readRecord(home, threadId), /\.json is damaged \(spent: .*\): fix or delete it/);
  assert.deepEqual(listRecords(home), others);
});

test("a newer release's home is refused for its format, and not for a setting that this release lacks", (t) => {
  const root = oldHome(t);
  fs.writeFileSync(join(root, "format"), "99\n");
  fs.writeFileSync(join(root, "settings.json"), '{ "TILLER_ADDED_LATER": "on" }');
  assert.throws(() => readSettings({ TILLER_HOME: root }), /was written by a newer pi-tiller/);
});

test("reading the settings creates no home", (t) => {
  const root = scratch(t);
  readSettings({ TILLER_HOME: root });
  assert.equal(fs.existsSync(root), false);
});
