import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { TurnLog } from "../../../src/features/snapshots/worker/turn-log.ts";
import { nameFor, openHome } from "../../../src/host/home.ts";
import { repoAt } from "../../support/repo.ts";
import { repos, sharedThread, system, worktreeOf } from "../system.ts";

test("a run's files are kept as they were before and after it", async () => {
  const { thread } = await sharedThread();
  worktreeOf(thread).write("kept.txt", "before\n");
  await thread.ask("$ echo after > kept.txt");
  await thread.diff();
  const { before, after } = new TurnLog(openHome(system.home), thread.id).segments.at(-1);
  const store = repoAt(join(system.home, "snapshots", nameFor(repos.app.folder)));
  assert.deepEqual(
    [before, after].map(({ tree }) => store.git("show", `${tree}:kept.txt`)),
    ["before", "after"],
  );
});
