// What the worker's core promises its features, and the decision whether an undo must be confirmed.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import * as v from "valibot";
import { openHome } from "../../../src/host/home.ts";
import { readRecord } from "../../../src/host/workspace-records.ts";
import { collectSupervisorFeatures, serveRequest } from "../../../src/worker/supervisor/features.ts";
import { RecordPart, RecordStore } from "../../../src/worker/workspace/record.ts";
import { NEW_RECORD } from "../../../src/worker/workspace/workspace.ts";
import { makeScratch } from "../../support/basics.ts";
import { supervisorFeatures } from "../../support/features.ts";

test("a feature's fields of the record have one writer, and survive the core's changes", (t) => {
  const scratch = makeScratch();
  t.after(() => rmSync(scratch.root, { recursive: true, force: true }));
  const home = openHome(scratch.home);
  const project = { name: "app", folder: "/", worktree: false, approvals: false, approvalMinutes: 1, spendCap: 0 };
  const store = new RecordStore(home, "1", { ...NEW_RECORD, title: "", project, folder: "/", worktree: null });
  const part = new RecordPart({ attempts: v.optional(v.number(), 0) });
  store.claim(part)({ attempts: 2 });
  assert.throws(() => store.claim(new RecordPart({ attempts: v.optional(v.string()) })), /"attempts".*two writers/);
  new RecordStore(home, "1", readRecord(home, "1")).spend.setCap(5);
  const record = readRecord(home, "1");
  assert.deepEqual([part.read(record), record.cap], [{ attempts: 2 }, 5]);
  assert.deepEqual(part.read({ ...record, attempts: "damaged" }), { attempts: 0 });
});

test("two features cannot have a job of the same name", () => {
  const contract = supervisorFeatures.contracts.find(({ jobs }) => "undo" in jobs);
  assert.throws(
    () => collectSupervisorFeatures({ a: { contract }, b: { contract } }),
    /Two features use the name "undo"/,
  );
});

test("a request that no feature has, or that does not fit its schema, is answered with a warning", async () => {
  const causeOf = async (name) =>
    (await serveRequest({ name, data: { id: "1" } }, supervisorFeatures, {}, "1"))[0].cause;
  assert.match(await causeOf("added-later"), /has nothing called "added-later"/);
  assert.match(await causeOf("transcribe"), /came without a valid file/);
});
