// The clean-up of a worktree whose commits were squashed into the base.
import assert from "node:assert/strict";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cleanUpThreads } from "../../../src/features/worktrees/worker/supervisor.ts";
import { openHome } from "../../../src/host/home.ts";
import { useProjects } from "../../support/projects.ts";

const { system, repos, start } = await useProjects({ split: { files: { ".gitignore": ".env\n" }, worktree: true } });
const { split } = repos;

test("a squash-merged worktree with only a copied file is cleaned up, and one with its own .env is kept", async () => {
  split.write(".env", "A=1\n");
  const work = (env) => `echo s > s.txt; git add -A; git commit -qm S; echo ${env} > .env`;
  const threads = [await start("split", work("A=1")), await start("split", work("A=2"))];
  split.commit({ "s.txt": "s\n" }, "Squashed");
  split.commit({ "s.txt": "changed since\n" });
  await system.worker.stop();
  for (const { id } of threads) utimesSync(join(system.home, "threads", `${id}.json`), 0, 0);
  await cleanUpThreads({ home: openHome(system.home), agentDir: system.agentDir }, { isInUse: () => false });
  assert.deepEqual(
    threads.map(({ id }) => existsSync(join(system.home, "worktrees", id))),
    [false, true],
  );
});
