// With the default settings, a button lands only what its message showed.
import assert from "node:assert/strict";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { numberedLines, review, run, thenShows, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const inFolder = { files, worktree: false };
const { repos, start, worktreeOf } = await useDefaultProjects({ app: { files }, hooked: inFolder });
const SUMMARY = /^\*\*\d+ files? changed/;

function addHook(repo, name, body) {
  repo.write(name, `#!/bin/sh\n${body}\n`);
  chmodSync(join(repo.folder, name), 0o755);
}

test("an old button shows the new diff, and a turn's Review lands no other turn", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "echo one > one.txt");
  const old = await thread.diff();
  await run(thread, "echo two > two.txt");
  const { summary: ofTurn } = await review(thread, { turn: true });
  assert.deepEqual(buttonsOf(ofTurn), ["All changes"]);
  const current = await thenShows(thread, () => thread.pressDiffButton(old, "Commit", "Unseen"), SUMMARY);
  assert.equal(worktreeOf(thread).git("log", "--format=%s"), "First");
  assert.match(await thread.pressDiffButton(current, "Commit", "Both"), /^✓ Committed 2 files/);

  await run(thread, "echo bad > bad.txt; git add -A; git commit -qm Bad; git revert --no-edit HEAD > /dev/null");
  assert.match(await thread.pressDiffButton(current, "Merge"), /^✓ Nothing was done/);
  assert.equal(repos.app.git("log", "--format=%s"), "First");
  const all = await thenShows(thread, () => thread.press(ofTurn, "All changes"), SUMMARY);
  assert.equal(await thread.pressDiffButton(all, "Merge"), "✓ Merged into `main` on the machine");
  assert.match(await thread.pressDiffButton(all, "Merge"), /^✓ Already merged/);
});

test(
  "hooks cannot add the user's edit to a commit, and a formatter's fix stays the thread's",
  NEEDS_SANDBOX,
  async () => {
    const { hooked } = repos;
    addHook(
      hooked,
      ".git/hooks/pre-commit",
      "if grep -q ugly new.txt; then echo pretty > new.txt; exit 1; fi; git add -A",
    );
    hooked.write("a.txt", "unfinished\n");
    const thread = await start("hooked", "echo ugly > new.txt; echo pi > b.txt");
    assert.match(await thread.pressDiffButton(await thread.diff(), "Commit", "Work"), /^⚠ Failed/);
    assert.match(
      await thread.pressDiffButton(await thread.diff(), "Commit", "Work"),
      /^✓ Committed 2 files.*Left alone: 1 file/,
    );
    assert.deepEqual([hooked.git("show", "HEAD:new.txt"), hooked.git("status", "--short")], ["pretty", " M a.txt"]);
    assert.ok(!existsSync(join(hooked.folder, ".git/tiller-hooks")));
  },
);
