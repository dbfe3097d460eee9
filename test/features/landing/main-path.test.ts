// The main job on the default settings. The folder `worktrees` has the longer stories.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { run, useDefaultProjects } from "../../support/projects.ts";

const { repos, start } = await useDefaultProjects({ app: { files: { "a.txt": "a\n" } } });

test("pi works in a repository of its own, and the user's changes only by Merge", NEEDS_SANDBOX, async () => {
  const { app } = repos;
  const thread = await start("app", "echo pi > a.txt; git commit -qam 'By pi'");
  assert.match(await run(thread, `cat "${app.folder}/a.txt"`), /No such file/);
  assert.deepEqual([app.read("a.txt"), app.git("show", `tiller/${thread.id}:a.txt`)], ["a\n", "pi"]);
  assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged/);
  assert.deepEqual([app.read("a.txt"), app.git("status", "--short")], ["pi\n", ""]);
});
