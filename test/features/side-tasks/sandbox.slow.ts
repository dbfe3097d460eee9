// /sh and /file in a sandboxed project.
import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { thenShows, useProjects } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const sandbox = { hosts: [], write: [] };
const { system, repos, start } = await useProjects(
  { shared: { files: { "a.txt": "a\n" }, sandbox } },
  { prepare: (_, { root }) => writeFiles(root, { ".ssh/id_test": "canary" }) },
);

test("/sh and /file reach no more than pi's own commands do", NEEDS_SANDBOX, async () => {
  const thread = await start("shared", "true");
  await thread.outcome("sh", { command: "cat ~/.ssh/id_test; touch ~/escaped; echo inside > made" });
  assert.equal(repos.shared.read("made"), "inside\n");
  symlinkSync(join(system.root, ".ssh/id_test"), join(repos.shared.folder, "link"));
  assert.match(await thread.outcome("file", { path: "link" }), /leads outside/);
  await thenShows(thread, () => thread.command("file", { path: "made" }), /inside\n```/);
  assert.equal(thread.count(/canary/), 0);
  assert.ok(!existsSync(join(system.root, "escaped")));

  const { original } = await thread.command("sh", { command: "echo up-$((1+1)); sleep 600" });
  await thread.becomes(original, /up-2/);
  await thread.press(original, "Stop");
  assert.equal(await thread.settled(original), "⚠ Stopped");
});
