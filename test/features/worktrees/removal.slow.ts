// When a worktree is removed, and when it is kept.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openHome } from "../../../src/host/home.ts";
import { tidyObjectStores } from "../../../src/worker/git/object-store.ts";
import { eventually } from "../../support/basics.ts";
import { run, thenShows, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { addSchedule, runNow } from "../../support/triggers.ts";

const files = { "a.txt": "a\n", ".gitignore": "out/\ndeps/\ntarget/\n" };
const { system, repos, start, hasWorktree, leaveIdle } = await useDefaultProjects({
  app: { files, setup: "mkdir deps; echo lib > deps/lib.js" },
  lone: { files },
});
const KEPT = /^\*\*This thread's worktree was kept/;
const CACHE =
  "mkdir target; echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG; touch target/app";

test(
  "an idle worktree goes only if it has nothing of its own, and one that is kept is reported once",
  NEEDS_SANDBOX,
  async () => {
    const kept = {
      "mkdir out; echo 1 > out/results.csv": "out/results.csv",
      "echo patched >> deps/lib.js": "deps/lib.js",
      "mkdir target; touch target/CACHEDIR.TAG": "target/CACHEDIR.TAG",
      "echo x > a.txt; git stash -q": "a stash",
      "git switch -qc idea; git commit -q --allow-empty -m Idea; git switch -q -": "the branch idea",
      "git commit -q --allow-empty -m Work; git branch -f main": "commits that are not merged\n- the branch main",
      "git update-index --assume-unchanged a.txt; echo x > a.txt": "a.txt",
    };
    const threads = [];
    for (const command of [...Object.keys(kept), CACHE]) threads.push(await start("app", command));
    const disposable = threads.at(-1);
    await leaveIdle(threads);
    for (const [index, work] of Object.values(kept).entries()) {
      const { content } = await threads[index].shows(KEPT);
      assert.equal(content.split("\n").slice(1, -1).join("\n"), `- ${work}`);
      assert.ok(hasWorktree(threads[index]));
    }
    await eventually(() => !hasWorktree(disposable));

    repos.app.commit({ "a.txt": "newer\n" });
    assert.equal(
      await run(disposable, "cat a.txt deps/lib.js; git branch --show-current"),
      `newer\nlib\ntiller/${disposable.id}`,
    );
    await leaveIdle(threads);
    await eventually(() => !hasWorktree(disposable));
    assert.deepEqual(
      threads.map((thread) => thread.count(KEPT)),
      [...Object.keys(kept).map(() => 1), 0],
    );
  },
);

test(
  "Remove anyway removes only the work that it showed, and unmerged commits stay on the branch",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("app", "git commit -q --allow-empty -m Unmerged; touch draft.txt");
    await leaveIdle([thread]);
    const old = await thread.shows(KEPT);
    await run(thread, "touch later.txt");
    const remove = async (report) => thread.settled((await thread.press(report, "Remove anyway")).original);
    const report = await thenShows(
      thread,
      async () => assert.match(await remove(old), /nothing was removed.*changed since/),
      KEPT,
    );
    assert.match(report.content, /later\.txt/);
    assert.match(await remove(report), /^✓ Removed the worktree\./);
    assert.ok(!hasWorktree(thread));
    assert.equal(repos.app.git("log", "-1", "--format=%s", `tiller/${thread.id}`), "Unmerged");
    assert.equal(await run(thread, "git status --short; git branch --show-current"), `tiller/${thread.id}-2`);
  },
);

test(
  "the worktree of an unattended run goes at once unless it has work, and then its objects go too",
  NEEDS_SANDBOX,
  async () => {
    const channel = system.newChannel();
    const runScheduled = async (command) => {
      const earlier = new Set(system.discord.world.channels.keys());
      // tiller adds its own lines to the prompt.
      const { schedule } = await addSchedule(channel, "every day at 9am", `$ ${command}; exit\n`, { project: "lone" });
      await runNow(channel, schedule);
      const id = await channel.until(() =>
        [...system.discord.world.channels.keys()].find((each) => !earlier.has(each)),
      );
      const thread = await channel.threadOf({ id });
      await thread.shows(/^Output: /);
      return thread;
    };
    const stores = () => readdirSync(join(system.home, "objects")).length;
    const reading = await runScheduled("cat a.txt");
    // A thread borrows from its store until the state beside its worktree has gone too.
    await eventually(() => !hasWorktree(reading) && !existsSync(join(openHome(system.home).worktreeState, reading.id)));
    const count = stores();
    await tidyObjectStores(openHome(system.home));
    assert.equal(stores(), count - 1);

    const writing = await runScheduled("echo report > report.txt");
    await writing.shows(/\n-# Changed 1 file/);
    assert.equal(await run(reading, "cat a.txt"), "a");
    assert.equal(await run(writing, "cat report.txt"), "report");
  },
);
