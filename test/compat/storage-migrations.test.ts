// Durable Object migrations, on real storage in workerd.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { buildEdge } from "../../src/cli/edge-bundle.ts";
import { countUnreadInLocalEdge } from "../../src/cli/local-edge-storage.ts";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { MIGRATIONS } from "../../src/edge/runtime/storage.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { SetupError } from "../../src/protocol/settings.ts";
import { makeScratch } from "../support/basics.ts";
import { readObject, writeObject } from "./object-files.ts";

const scratch = makeScratch();
const start = (home, bundle) =>
  startLocalEdge({ settings: {}, home: openHome(home), port: 0, log: createLog("test", "silent"), bundle });
const edge = await start(scratch.home, await buildEdge(join(import.meta.dirname, "migrating-edge.ts")));
after(async () => {
  await edge.stop();
  rmSync(scratch.root, { recursive: true });
});

async function call(name, method, options) {
  return (await fetch(edge.url, { method: "POST", body: JSON.stringify({ name, method, options }) })).json();
}

const NOTES = { a: "a", b: "b" };
const MIGRATED = { format: 3, notes: { a: "a 2 3", b: "b 2 3" } };

test("migrations run in order, and once", async () => {
  await call("once", "open", { format: 1, notes: NOTES });
  assert.deepEqual(await call("once", "open", { format: 3 }), MIGRATED);
  assert.deepEqual(await call("once", "open", { format: 3 }), MIGRATED);
});

test("only the migrations after the stored format run", async () => {
  await call("later", "open", { format: 2, notes: NOTES });
  assert.deepEqual(await call("later", "open", { format: 3 }), { format: 3, notes: { a: "a 3", b: "b 3" } });
});

// Each of the two migrations writes two notes and the format.
for (let crashAtWrite = 1; crashAtWrite <= 6; crashAtWrite++) {
  test(`after a crash at write ${crashAtWrite}, the rows are in one format, and the next load finishes`, async () => {
    const name = `crash ${crashAtWrite}`;
    await call(name, "open", { format: 1, notes: NOTES });
    assert.match((await call(name, "open", { format: 3, crashAtWrite })).error, /crashed/);
    const { format, notes } = await call(name, "read");
    assert.deepEqual(notes, { 1: NOTES, 2: { a: "a 2", b: "b 2" } }[format]);
    assert.deepEqual(await call(name, "open", { format: 3 }), MIGRATED);
  });
}

test("the real edge refuses a newer release's data, says what to update, and changes nothing", async () => {
  const home = join(scratch.root, "newer");
  const rows = [{ tbl: "cells", key: "format", value: MIGRATIONS.length + 2 }];
  writeObject(home, "Hub", "hub", { rows });
  const real = await start(home);
  const response = await fetch(`${real.url}/health`);
  const { error } = await response.json();
  await real.stop();
  assert.equal(response.status, 503);
  assert.match(error, /^The edge's data is from a newer pi-tiller \(format \d+; this one reads up to \d+\): update/);
  assert.deepEqual(readObject(home, "Hub", "hub").rows, rows);
});

test("counting a stopped edge's unread messages writes nothing, and refuses a newer release's data", () => {
  const home = openHome(join(scratch.root, "counted"));
  // Opening an object that has no format yet would store one.
  const rows = [{ tbl: "cells", key: "head", value: {} }];
  writeObject(home.root, "Thread", "1", { rows, alarm: 1 });
  assert.equal(countUnreadInLocalEdge(home), 0);
  assert.deepEqual(readObject(home.root, "Thread", "1").rows, rows);

  writeObject(home.root, "Hub", "hub", { rows: [{ tbl: "cells", key: "format", value: MIGRATIONS.length + 2 }] });
  assert.throws(
    () => countUnreadInLocalEdge(home),
    (error) => error instanceof SetupError && /from a newer pi-tiller/.test(error.message),
  );
});
