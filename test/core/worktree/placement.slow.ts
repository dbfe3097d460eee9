// Threads that share a folder, and a folder that is no repository.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newChannel, runInProject, system } from "../../support/systems/projects.ts";

test("a second thread in a busy folder gets a warning", async () => {
  const build = system.longCommand("crowd");
  const first = await newChannel().open(build.prompt);
  await build.started();
  await (await newChannel().open("me too")).waitForIdle(new RegExp(`<#${first.id}> is working in the same folder`));
  await build.finish();
  await first.waitForIdle(/^Output/);
});

test("a folder that is no repository works, and says why it has no diff or worktree", async () => {
  const thread = await runInProject("notes", "touch made", { worktree: true });
  await thread.shows(/⚠.*worktree/);
  assert.ok(existsSync(join(system.root, "notes", "made")));
  assert.match(await thread.outcome("diff"), /^⚠.*not a git repository/);
});
