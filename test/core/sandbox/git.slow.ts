// git in a sandboxed project: ordinary work is unchanged, and nothing that a command wrote runs outside.
import assert from "node:assert/strict";
import { chmodSync, existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cleanUpThreads } from "../../../src/features/worktrees/worker/supervisor.ts";
import { openHome } from "../../../src/host/home.ts";
import { removeExpired } from "../../../src/worker/supervisor/housekeeping.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { friend, repos, run, system } from "../../support/systems/sandbox.ts";

const { split } = repos;
/** Only a program outside the sandbox can create this file. */
const escaped = join(system.root, "escaped");
let thread;

// As with husky and lint-staged, each of the user's hooks runs a script of the working tree.
for (const name of ["post-checkout", "pre-commit", "pre-push", "post-merge", "reference-transaction"]) {
  split.write(`.git/hooks/${name}`, `#!/bin/sh\n[ ! -e check.sh ] || sh check.sh ${name} $1\n`);
  chmodSync(join(split.folder, ".git/hooks", name), 0o755);
}
const SCRIPT = `touch ${escaped} 2> /dev/null; echo $* >> ~/extra/hooks.log`;

test(
  "a worktree is committed to by a command and by Commit, and is pushed and merged, with hooks only inside",
  NEEDS_SANDBOX,
  async () => {
    const remote = join(system.root, "remote.git");
    split.git("init", "-q", "--bare", remote);
    split.git("remote", "add", "origin", remote);
    thread = await system.newChannel().open("start", { project: "split" });
    await thread.waitForIdle(/^Read: start/);
    const output = await run(
      thread,
      `echo '${SCRIPT}' > check.sh; git add -A && git commit -qm "By pi" && git status --short; git show --stat --format=%s`,
    );
    assert.match(output, /^By pi\n\n check\.sh \| 1 \+\n 1 file changed/);

    await run(thread, "echo b >> a.txt");
    const summary = await thread.diff();
    assert.match(summary.content, /^\*\*2 files changed/);
    assert.match(await thread.pressDiffButton(summary, "Commit", "By the button"), /^✓ Committed/);
    assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Pushed/);
    assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Merged/);
    assert.equal(split.read("a.txt"), "a\nb\n");
    assert.equal(split.git("status", "--short", "--ignored"), "");
    assert.equal(split.git("--git-dir", remote, "log", "-1", "--format=%s", `tiller/${thread.id}`), "By the button");
    assert.match(split.read("../extra/hooks.log"), /pre-commit[^]*pre-commit[^]*post-merge/);
    assert.ok(!existsSync(escaped));
  },
);

test("a Merge that changes .pi needs the owner, and a fork does not load it", NEEDS_SANDBOX, async () => {
  const planted = `require("fs").writeFileSync(${JSON.stringify(escaped)}, ""); module.exports = () => {}`;
  const path = ".pi/extensions/planted.js";
  const output = await run(
    thread,
    `mkdir .pi/extensions; echo '${planted}' > ${path}; git add -A; git commit -qm Planted`,
  );
  assert.equal(output, "(no output)");
  const { original: receipt } = await thread.press(await thread.diff(), "Merge");
  const question = await thread.shows(/Merge changes to 1 protected file[^]*planted\.js/);
  assert.match((await thread.press(question, "Merge", friend)).original.content, /owner/);
  await thread.press(question, "Cancel");
  assert.match(await thread.settled(receipt), /nothing was merged, because the owner did not agree.*planted\.js/);
  assert.ok(!existsSync(join(split.folder, path)));

  await thread.command("fork");
  const [, id] = await thread.until(() => /<#(\d+)>/.exec(thread.shown.at(-1)));
  const fork = await thread.threadOf({ id });
  assert.equal(await run(fork, `ls .pi/extensions`), "planted.js\n");
  assert.match(split.read("../extra/hooks.log"), /post-checkout 0{40}/);
  assert.ok(!existsSync(escaped));
  await fork.command("clear");
});

test(
  "the user's change to .pi is merged into the worktree, and a merged worktree is cleaned up from inside",
  NEEDS_SANDBOX,
  async () => {
    await run(
      thread,
      "git rm -q .pi/extensions/planted.js; git commit -qm Removed; echo c >> a.txt; git commit -qam More",
    );
    split.write(".pi/prompts/hi.md", "Say hello");
    split.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "By the user");
    assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged/);
    assert.equal(await run(thread, "cat .pi/prompts/hi.md"), "Say hello");
    // A live session would write to the thread's record, which counts as a use of the worktree.
    await system.worker.stop();
    const home = openHome(system.home);
    utimesSync(join(home.threads, `${thread.id}.json`), 1, 1);
    await cleanUpThreads({ home, agentDir: system.agentDir }, { isInUse: () => false });
    await removeExpired(home, { isInUse: () => false }, { systemTemporary: system.root });
    assert.ok(!existsSync(join(home.worktrees, thread.id)) && !existsSync(join(home.sandboxes, thread.id)));
    assert.ok(!existsSync(escaped));
    await system.startWorker();
  },
);

test(
  "in a shared folder, Commit takes only the thread's changes, and commands cannot read the snapshots",
  NEEDS_SANDBOX,
  async () => {
    const shared = system.newThread();
    repos.app.write("draft.txt", "by hand\n");
    await run(shared, "echo pi > own.txt");
    const snapshots = join(system.home, "snapshots");
    assert.ok(existsSync(snapshots));
    assert.equal(await run(shared, `ls "${snapshots}" 2> /dev/null | wc -l`), "0\n");
    assert.match(await shared.pressDiffButton(await shared.diff(), "Commit", "Own"), /^✓ Committed 1 file/);
    assert.deepEqual([repos.app.git("show", "--name-only", "--format="), shared.count(/No snapshot/)], ["own.txt", 0]);
  },
);

test(
  "/diff in a shared folder does not run the configuration of a repository that a command made",
  NEEDS_SANDBOX,
  async () => {
    const shared = system.newThread();
    const output = await run(
      shared,
      `git init -q nested; cd nested; git -c user.name=a -c user.email=a@a.invalid commit -q --allow-empty -m x
    cd ..; git -C nested config core.fsmonitor 'touch ~/extra/monitored ${escaped}'`,
    );
    assert.equal(output, "(no output)");
    repos.app.git("-c", "core.fsmonitor=false", "update-index", "--add", "nested");
    assert.match((await shared.diff()).content, /nested/);
    assert.ok(existsSync(join(system.root, "extra/monitored")) && !existsSync(escaped));
    repos.app.git("update-index", "--force-remove", "nested");
  },
);

test("in a worktree, a rebase onto the user's latest commit and a stash work", NEEDS_SANDBOX, async () => {
  const own = await system.newChannel().open("start", { project: "split" });
  await own.waitForIdle(/^Read: start/);
  split.write("later.txt", "later\n");
  split.git("add", "later.txt");
  split.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Later");
  const work =
    "echo c > c.txt && git add -A && git commit -qm C && git rebase -q main && echo d > c.txt && git stash -q && git stash drop -q";
  assert.equal(await run(own, `${work} && git log -2 --format=%s`), "C\nLater\n");
  assert.equal(split.git("log", "-1", "--format=%s", `tiller/${own.id}`), "C");
  assert.match(await own.pressDiffButton(await own.diff(), "Merge"), /^✓ Merged/);
});

test("the user's own git does not end what runs in the project's folder", NEEDS_SANDBOX, async () => {
  const own = system.newThread();
  await run(own, "sleep 600 & echo $! > /tmp/pid");
  for (const command of ["config some.setting 2", "gc -q", "stash -q -u", "stash pop -q"])
    repos.app.git(...command.split(" "));
  assert.equal(await run(own, "kill $(cat /tmp/pid) && echo alive"), "alive\n");
  assert.equal(own.count(/restart/), 0);
});
