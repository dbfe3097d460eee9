// A linked worktree is converted whole, at whichever step the process dies.
import assert from "node:assert/strict";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { openHome } from "../../src/host/home.ts";
import { readRecord } from "../../src/host/workspace-records.ts";
import { repositoryOf } from "../../src/worker/git/thread-repository.ts";
import { prepareGitFolder } from "../../src/worker/git/worktree.ts";
import { repoAt } from "../support/repo.ts";
import { restoreWorktrees } from "./stored-worktrees.ts";
import { readWorktreeState } from "./worktree-state.ts";

/** Runs `work` until just before its `step`th rename or removal, from where on it can change nothing. Returns whether it ended. */
async function runUntil(t, step, work) {
  let count = 0;
  const mocks = ["renameSync", "rmSync"].map((name) => {
    const real = fs[name];
    return t.mock.method(fs, name, (...args) => {
      if (++count >= step) throw new Error("The process has died.");
      return real(...args);
    });
  });
  syncBuiltinESMExports();
  try {
    await work();
    return true;
  } catch (error) {
    assert.match(error.message, /has died/);
    return false;
  } finally {
    for (const { mock } of mocks) mock.restore();
    syncBuiltinESMExports();
  }
}

for (const name of ["staged", "merging", "submodule"]) {
  test(`the worktree "${name}" is whole after a crash at any step of its conversion`, async (t) => {
    let step = 0;
    for (let hasEnded = false; !hasEnded;) {
      const { harness, threads, dispose } = await restoreWorktrees();
      try {
        const { id: threadId, folder, state } = threads[name];
        const home = openHome(harness.home);
        const repository = repositoryOf({ home, threadId, record: readRecord(home, threadId) });
        hasEnded = await runUntil(t, ++step, () => prepareGitFolder(repository));
        await prepareGitFolder(repository);
        assert.deepEqual(await readWorktreeState(folder), state, `after a crash at step ${step}`);
        assert.ok(fs.statSync(join(folder, ".git")).isDirectory());
        assert.ok(!repoAt(repository.project.root).git("worktree", "list").includes(threadId));
      } finally {
        await dispose();
      }
    }
    assert.ok(step > 8, `The conversion had only ${step} steps.`);
  });
}
