import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { sharedByFolder } from "../../src/worker/git/shared-calls.ts";

function looks() {
  const started = [];
  const look = sharedByFolder((folder) => new Promise((resolve, reject) => started.push({ folder, resolve, reject })));
  return { started, look };
}

test("those who ask during a look share the next one, and another folder does not wait", async () => {
  const { started, look } = looks();
  const first = look("a");
  await turn();
  const later = [look("a"), look("a")];
  void look("b");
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

test("a look that fails does not fail the next", async () => {
  const { started, look } = looks();
  const first = look("a");
  await turn();
  const second = look("a");
  started[0].reject(new Error("locked"));
  await assert.rejects(first, /locked/);
  await turn();
  started[1].resolve("fine");
  assert.equal(await second, "fine");
});
