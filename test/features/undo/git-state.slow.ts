// With the default settings, an undo restores all of a worktree's state, and leaves other people's work.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { askToUndo, numberedLines, pressAndRestore, run, undo, useDefaultProjects } from "../../support/projects.ts";
import { repoAt } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const inFolder = { files, worktree: false };
const { system, repos, start } = await useDefaultProjects(
  {
    app: { files },
    team: { files },
    busy: inFolder,
  },
  {
    prepare({ team }, { root }) {
      team.git("clone", "-q", "--bare", ".", join(root, "team.git"));
      team.git("remote", "add", "origin", join(root, "team.git"));
      team.git("fetch", "-q");
    },
  },
);
const remote = repoAt(join(system.root, "team.git"));

function addHook(repo, name, body) {
  repo.write(name, `#!/bin/sh\n${body}\n`);
  chmodSync(join(repo.folder, name), 0o755);
}

function commitOnRemote(branch, name) {
  const clone = repoAt(join(system.root, `colleague-${name}`));
  remote.git(
    "clone",
    "-q",
    "-b",
    branch,
    "-c",
    "user.name=colleague",
    "-c",
    "user.email=c@example.invalid",
    ".",
    clone.folder,
  );
  clone.commit({ [name]: "theirs\n" });
  clone.git("push", "-q");
}

test(
  "undo restores the branch, the index, the stash and the modes, and names what it cannot",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("team", "echo key > private; chmod 600 private; echo staged >> b.txt; git add b.txt");
    const state =
      "git status --short --branch; git log --format=%s; git stash list; git branch; ls -l private | cut -c1-10";
    const before = await run(thread, state);
    commitOnRemote("main", "pulled.txt");
    await run(
      thread,
      "rm private; git stash -q; git pull -q origin main; git switch -qc side; git mv a.txt c.txt; git commit -qm Mine; git add -f $(mkdir out; touch out/x; echo out/x); touch out/y",
    );
    const undone = await undo(thread);
    assert.match(
      undone.content,
      /Branch: tiller\/\d+, at \w+, without 2 commits\n[^]*side\nStash: restored\nIndex: restored[^]*not taken back[^\n]*out\/y/,
    );
    assert.equal(await run(thread, state), before);
    await pressAndRestore(thread, undone, "Redo");
    assert.equal(
      await run(
        thread,
        "git log -1 --format=%s; git branch --show-current; git stash list | wc -l | tr -d ' '; cat pulled.txt",
      ),
      "Mine\nside\n1\ntheirs",
    );
  },
);

test("undo names what was pushed, and the next Push asks before it replaces that", NEEDS_SANDBOX, async () => {
  const thread = await start("team", "echo wrong > b.txt; git commit -qam Wrong");
  const summary = await thread.diff();
  assert.match(summary.content, /Not pushed yet: 1 commit, “Wrong”/);
  await thread.pressDiffButton(summary, "Push");
  assert.match((await undo(thread)).content, /Already pushed, and still on the remote: origin\/tiller/);
  assert.equal(repos.team.git("log", "-1", "--format=%s", `tiller/${thread.id}`), "First");
  await run(thread, "echo right > b.txt; git commit -qam Right");
  const { original } = await thread.press(await thread.diff(), "Push");
  await thread.press(
    await thread.until(() => thread.channel.messages.find((each) => buttonsOf(each).includes("Cancel"))),
    "Push",
  );
  assert.match(await thread.settled(original), /^✓ Pushed/);
  assert.equal(remote.git("log", "--format=%s", `tiller/${thread.id}`), "Right\nFirst");

  commitOnRemote(`tiller/${thread.id}`, "added.txt");
  await run(thread, "git commit -q --amend -m Amended");
  assert.equal(await thread.pressDiffButton(await thread.diff(), "Push"), "⚠ Not pushed");
  await thread.shows(/has commits that this branch lacks.*never replaces someone else's commits/);
  addHook(remote, "hooks/pre-receive", "echo Commits need a ticket number; exit 1");
  const refused = await start("team", "git commit -q --allow-empty -m Work");
  assert.match(
    await refused.pressDiffButton(await refused.diff(), "Push"),
    /origin refused .*hook declined.*need a ticket number/,
  );
});

test("undo leaves a copy of a file that no snapshot holds, and asks where it cannot tell", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "head -c 12000000 /dev/zero > data.bin; mkdir out; echo 1 > out/results.csv");
  await run(thread, "gzip data.bin");
  assert.match((await undo(thread)).content, /Gone, and in no snapshot: data\.bin[^]*only copy of that: data\.bin\.gz/);
  await run(thread, "tar cf backup.tar out; rm -r out");
  const plan = await askToUndo(thread);
  assert.deepEqual(buttonsOf(plan), ["Undo", "Undo, and delete those too"]);
  await pressAndRestore(thread, plan, "Undo");
  assert.equal(await run(thread, "ls *.tar *.gz"), "backup.tar\ndata.bin.gz");
});

test(
  "in the project's folder, undo shows its plan, and leaves another thread's file and a pull",
  NEEDS_SANDBOX,
  async () => {
    const { busy } = repos;
    const first = await system
      .newChannel()
      .open(`$ echo mine >> a.txt; while [ ! -e go ]; do sleep 0.05; done; rm go`, { project: "busy" });
    await eventually(() => busy.read("a.txt").endsWith("mine\n"));
    await (await start("busy", "echo theirs > second.txt")).shows(/\n-# Changed 1 file/);
    busy.commit({ "b.txt": "committed meanwhile\n" });
    busy.write("go", "");
    await first.shows(/\n-# Changed 1 file/);
    const plan = await askToUndo(first);
    assert.match(
      plan.content,
      /^\*\*Undo 1 message and 1 file\?[^]*`a.txt` to restore[^]*another thread[^\n]*second\.txt[^]*stays in: b\.txt/,
    );
    busy.write("a.txt", `by hand\n${busy.read("a.txt")}`);
    const newer = await pressAndRestore(first, plan, "Undo");
    assert.match(newer.content, /no longer holds/);
    await pressAndRestore(first, newer, "Undo");
    assert.deepEqual(
      [busy.read("a.txt"), busy.git("status", "--short")],
      [`by hand\n${numberedLines(20)}`, " M a.txt\n?? second.txt"],
    );
  },
);
