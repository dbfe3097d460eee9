import assert from "node:assert/strict";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cleanUpThreads } from "../../../src/features/worktrees/worker/supervisor.ts";
import { openHome } from "../../../src/host/home.ts";
import { repos, runInProject, system, worktreeOf } from "../../support/systems/projects.ts";

test("clean-up removes only an old worktree that holds nothing, and its thread goes on", async () => {
  const commands = ["true", "touch uncommitted", "git commit -q --allow-empty -m Unmerged", "touch .env", "true"];
  repos.split.write(".git/info/exclude", ".env\n");
  const threads = [];
  for (const command of commands) threads.push(await runInProject("split", command));
  for (const { id } of threads.slice(0, -1)) utimesSync(join(system.home, "threads", `${id}.json`), 1, 1);
  await system.worker.stop();
  await cleanUpThreads({ home: openHome(system.home), agentDir: system.agentDir }, { isInUse: () => false });
  assert.deepEqual(
    threads.map((thread) => existsSync(worktreeOf(thread).folder)),
    [false, true, true, true, true],
  );
  await system.startWorker();
  assert.equal(await threads[0].ask("$ cat b.txt"), "Output: b");
});
