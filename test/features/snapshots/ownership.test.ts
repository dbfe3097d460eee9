// Which changed files are the thread's own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ownFiles } from "../../../src/features/snapshots/worker/ownership.ts";

test("a file is the thread's only while nobody else has changed it", () => {
  const own = { kept: "1", editedByHand: "1", editedByBoth: "1", editedAgain: "1" };
  const before = { kept: "1", editedByHand: "2", editedByBoth: "2", editedAgain: "1", theirs: "4", gone: "" };
  const now = { kept: "1", editedByHand: "2", editedByBoth: "3", editedAgain: "5", theirs: "6", created: "1" };
  assert.deepEqual(ownFiles(own, before, now), { kept: "1", editedAgain: "5", created: "1" });
  assert.deepEqual(ownFiles(own, before, { renamed: "4", deleted: "" }), { deleted: "" });
  assert.deepEqual(ownFiles(own, null, now), { kept: "1" });
});
