import assert from "node:assert/strict";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { run } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { repos, start, system, worktreeOf } from "../system.ts";

const { library } = repos;
let opened;
const libraryThread = () => (opened ??= start("library", "echo pi > a.txt; git commit -qam 'By pi'"));

test("pi works in a repository of its own, and the user's changes only by Merge", NEEDS_SANDBOX, async () => {
  const thread = await libraryThread();
  assert.match(await run(thread, `cat "${library.folder}/a.txt"`), /No such file/);
  assert.deepEqual([library.read("a.txt"), library.git("show", `tiller/${thread.id}:a.txt`)], ["a\n", "pi"]);
  assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged/);
  assert.deepEqual([library.read("a.txt"), library.git("status", "--short")], ["pi\n", ""]);
});

test("Commit and Push send the thread's files to the remote, and the user's hook runs only in the sandbox", async () => {
  const [remote, escaped] = [join(system.root, "library.git"), join(system.root, "escaped")];
  library.git("init", "-q", "--bare", remote);
  library.git("remote", "add", "origin", remote);
  library.write(".git/hooks/pre-commit", `#!/bin/sh\ntouch "${escaped}"; echo checked > built\n`);
  chmodSync(join(library.folder, ".git/hooks/pre-commit"), 0o755);
  const thread = await libraryThread();
  await run(thread, "echo pi > b.txt");
  const summary = await thread.diff();
  assert.match(await thread.pressDiffButton(summary, "Commit", "Add b"), /^✓ Committed 1 file/);
  assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Pushed/);
  assert.equal(library.git("--git-dir", remote, "show", `tiller/${thread.id}:b.txt`), "pi");
  assert.deepEqual([worktreeOf(thread).read("built"), existsSync(escaped)], ["checked\n", Boolean(NEEDS_SANDBOX.skip)]);
});
