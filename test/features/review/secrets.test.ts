// No part of a secret is in the result of /diff.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FILE_PIECE_BYTES } from "../../../src/protocol/events.ts";
import { assertNoSecret, KEY, openThread } from "../../support/secret-session.ts";

test("/diff hides secrets in the branch, the paths, the patch and its copy on disk", async (t) => {
  const { folder, run } = await openThread(t, "1");
  // Many lines of the secret, so that one of them lies across the border between two pieces of the upload.
  writeFileSync(join(folder, `${KEY}.env`), `${KEY}\n`.repeat(FILE_PIECE_BYTES / 8));
  const { result, upload } = await run({ kind: "diff" });
  assert.deepEqual([result.branch, result.files[0].path], ["fix-[hidden]", "[hidden].env"]);
  assert.deepEqual([result.upload.size, result.upload.pieces], [upload.length, 2]);
  assert.match(String(upload), /^\+\[hidden\] ⚠$/m);
  assertNoSecret(String(upload));
  assert.deepEqual(readFileSync(result.upload.path), upload);
});
