// Packing a repository of snapshots, whose failures nobody is told about.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PACKED_FROM_BYTES, packSnapshots } from "../../../src/features/snapshots/worker/pruning.ts";
import { makeScratch } from "../../support/basics.ts";
import { makeRepo } from "../../support/repo.ts";

test("loose objects are packed once they are large, and a snapshot that is being taken loses none", async (t) => {
  const { root, folder } = makeScratch();
  t.after(() => rmSync(root, { recursive: true }));
  const repo = makeRepo(folder);
  const countLoose = () => Number.parseInt(repo.git("count-objects"));
  await packSnapshots(join(folder, ".git"));
  assert.equal(countLoose(), 3);

  repo.commit({ large: randomBytes(PACKED_FROM_BYTES) });
  repo.write("unreferenced", "text");
  const id = repo.git("hash-object", "-w", "unreferenced");
  await packSnapshots(join(folder, ".git"));
  assert.ok(countLoose() <= 1);
  assert.equal(repo.git("cat-file", "blob", id), "text");
});
