import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { coalesceByFolder } from "../../../src/worker/git/shared-calls.ts";

function controlledReads() {
  const started = [];
  const read = coalesceByFolder(
    (folder) => new Promise((resolve, reject) => started.push({ folder, resolve, reject })),
  );
  return { started, read };
}

test("callers that arrive during a read share the next one, and another folder does not wait", async () => {
  const { started, read } = controlledReads();
  const first = read("a");
  await turn();
  const later = [read("a"), read("a")];
  void read("b");
  await turn();
  assert.deepEqual(
    started.map(({ folder }) => folder),
    ["a", "b"],
  );
  started[0].resolve("old");
  await turn();
  started[2].resolve("new");
  assert.deepEqual(await Promise.all([first, ...later]), ["old", "new", "new"]);
  assert.equal(started.length, 3);
});

test("a read that fails does not fail the next", async () => {
  const { started, read } = controlledReads();
  const first = read("a");
  await turn();
  const second = read("a");
  started[0].reject(new Error("locked"));
  await assert.rejects(first, /locked/);
  await turn();
  started[1].resolve("fine");
  assert.equal(await second, "fine");
});
