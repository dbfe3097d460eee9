import assert from "node:assert/strict";
import { test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { system } from "../system.ts";

test("a check that fails goes back to pi, and the answer to its fix says that it passed", async () => {
  const fix = { tools: [{ name: "write", args: { path: "a.txt", content: "good\n" } }] };
  system.script = (request) => (/has failed/.test(latestUserMessages(request).at(-1)) ? fix : echoScript(request));
  const thread = await system.newChannel().open("$ echo bad > a.txt", { project: "checked" });
  await thread.shows(/\n-# Changed 1 file: \+1 −1\n-# ✓ Checks passed: `cat a\.txt; grep -q good a\.txt`/);
  assert.match(
    thread.shown.join("\n"),
    /✕ Check failed[^]*\*\*The check failed\.\*\* .* exit code 1\.\n```\nbad\n```\n.*attempt 1 of 3/,
  );
  assert.match(system.modelSaw()[1], /failed with exit code 1[^]*"output":"bad\\n"/);
});
