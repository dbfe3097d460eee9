// With the default settings, a button lands only what its message showed, and an undo restores all of a worktree's state.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filesUnder } from "../../../src/host/paths.ts";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import {
  askToUndo,
  numberedLines,
  pressAndRestore,
  review,
  run,
  thenShows,
  undo,
  useDefaultProjects,
} from "../../support/projects.ts";
import { repoAt, writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const inFolder = { files, worktree: false };
const { system, repos, start, worktreeOf, hasWorktree } = await useDefaultProjects(
  {
    app: { files },
    team: { files },
    busy: inFolder,
    hooked: inFolder,
    large: inFolder,
    mono: { ...inFolder, files: { "api/a.txt": "a\n", "web/w.txt": "w\n" }, within: "api" },
    dotfiles: { files, within: "notes" },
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
const sizeOf = (folder) =>
  filesUnder(folder).reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
const SUMMARY = /^\*\*\d+ files? changed/;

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
  assert.match(
    await thread.pressDiffButton(await thread.diff(), "Push"),
    /has commits that this branch lacks\. Ask pi to run .*git pull/,
  );
  addHook(remote, "hooks/pre-receive", "echo Commits need a ticket number; exit 1");
  const refused = await start("team", "git commit -q --allow-empty -m Work");
  assert.match(
    await refused.pressDiffButton(await refused.diff(), "Push"),
    /origin refused .*hook declined.*need a ticket number/,
  );
});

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

test("Back and Next keep their places, in a row with nothing else", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "echo 1 > x; echo 2 > y");
  const { page } = await review(thread);
  const layout = () => page.components.map((row) => row.components.map(({ label }) => label ?? "menu"));
  const expected = [["Comment", "Revert file"], ["menu"], ["Back", "Next"]];
  assert.deepEqual(layout(), expected);
  await thread.press(page, "Next");
  await thread.becomes(page, /File 2 of 2/);
  assert.deepEqual([layout(), buttonsOf(page).at(-1)], [expected, "Back"]);
});

test("a second Clean up makes no new worktree", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const { client, world } = system.discord;
  const cleanUp = async () => {
    const press = client.component(world.owner, thread.channel.messages.at(-1), {
      custom_id: "clean-up:",
      component_type: 2,
    });
    return thread.settled((await client.send(press)).original);
  };
  assert.match(await cleanUp(), /^✓ Removed/);
  assert.match(await cleanUp(), /^✓ The worktree was already removed/);
  assert.ok(!hasWorktree(thread));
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
    await (await start("busy", "echo theirs > second.txt")).shows(/^Changed 1 file/);
    busy.commit({ "b.txt": "committed meanwhile\n" });
    busy.write("go", "");
    await first.shows(/^Changed 1 file/);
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

test("a huge file is only named, and small edits to a large one take little room", NEEDS_SANDBOX, async () => {
  const { large } = repos;
  large.write("huge.bin", "");
  truncateSync(join(large.folder, "huge.bin"), 170_000_000);
  const snapshotsBefore = sizeOf(join(system.home, "snapshots"));
  const thread = await start("large", "head -c 9000000 /dev/urandom > data.bin");
  for (let turn = 0; turn < 3; turn++) await run(thread, `printf 'twelve byte${turn}' | dd of=data.bin conv=notrunc`);
  const objects = readdirSync(join(large.folder, ".git/objects"), { recursive: true });
  assert.match((await thread.diff()).content, /`huge.bin` new 1\d\d.*B, too large to show †/);
  assert.deepEqual(readdirSync(join(large.folder, ".git/objects"), { recursive: true }), objects);
  await eventually(() => sizeOf(join(system.home, "snapshots")) - snapshotsBefore < 10_000_000);
});

test(
  "a project in a subfolder has only that folder, and an untracked folder has no repository",
  NEEDS_SANDBOX,
  async () => {
    const { mono, dotfiles } = repos;
    const thread = await system
      .newChannel()
      .open("$ echo pi > a.txt; while [ ! -e go ]; do sleep 0.05; done; rm go", { project: "api" });
    await eventually(() => mono.read("api/a.txt") === "pi\n");
    writeFiles(mono.folder, { "web/new.txt": "mine\n", "api/go": "" });
    mono.git("add", "web");
    await thread.shows(/^Changed 1 file/);
    assert.match((await thread.diff()).content, /^\*\*1 file changed/);
    await undo(thread);
    assert.equal(mono.git("status", "--short"), "A  web/new.txt");

    dotfiles.write(".ssh/id_ed25519", "private\n");
    const notes = await start("notes", "echo note > todo.txt");
    assert.match(await notes.outcome("diff"), /not a git repository/);
    assert.match((await undo(notes)).content, /only the conversation/);
  },
);
