// When an undo shows its plan, and the size of its result.
import assert from "node:assert/strict";
import { test } from "node:test";
import { renderRestoration } from "../../../src/features/undo/edge/render.ts";
import { mustShowPlan } from "../../../src/features/undo/worker/restoration.ts";

test("the longest result of an undo fits a message, also with the note that its file was refused", () => {
  const long = "_".repeat(300);
  const { body, file } = renderRestoration(
    {
      kind: "restored",
      id: "1",
      messageCount: 9,
      firstText: long,
      files: Array(15).fill({ path: long, how: "merged" }),
      fileCount: 99,
      gitChanges: Array(5).fill(long),
      notes: Array(8).fill(long),
      upload: { name: "files.txt", size: 1, pieces: 1, path: long },
    },
    "Undid",
    "undo",
  );
  assert.ok(body.content.length < file.fallback.length && file.fallback.length <= 2_000);
});

test("an undo shows its plan first unless it is plain, or exactly that plan was confirmed", () => {
  const request = { target: "turn", shown: "", onConflict: "ask" };
  const facts = { fingerprint: "now", hasChoice: false, isUncertain: false, changesFolder: true };
  for (const [asked, found, expected] of [
    [{}, {}, false],
    [{}, { hasChoice: true }, true],
    [{}, { isUncertain: true }, true],
    [{ needsConfirmation: true }, {}, true],
    [{ needsConfirmation: true }, { changesFolder: false }, false],
    [{ shown: "now", onConflict: "overwrite" }, { hasChoice: true }, false],
    [{ shown: "earlier" }, {}, true],
    [{ onConflict: "overwrite" }, {}, true],
    [{ target: "" }, { isUncertain: true }, false],
  ])
    assert.equal(
      mustShowPlan({ ...request, ...asked }, { ...facts, ...found }),
      expected,
      JSON.stringify([asked, found]),
    );
});
