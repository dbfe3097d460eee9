// `tiller start` of the current build, on the linked git worktrees that 8195057 left behind.
import assert from "node:assert/strict";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ChannelDriver } from "../support/channel-driver.ts";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";
import { restoreWorktrees } from "./stored-worktrees.ts";
import { gitLines, readBranches, readWorktreeState } from "./worktree-state.ts";

/** Fails if the repository, or that of one of its submodules, lacks an object that its references or its index name. */
async function fsck(folder, submodules = {}) {
  for (const path of ["", ...Object.keys(submodules)]) await gitLines(join(folder, path), "fsck", "--full");
}

test("the worktrees that 8195057 stored", NEEDS_SANDBOX, async (t) => {
  const { harness, threads, branches, start, dispose } = await restoreWorktrees();
  t.after(dispose);
  const { world } = harness.discord;
  const projects = Object.keys(branches);
  const projectStates = await Promise.all(projects.map(readWorktreeState));
  const all = Object.values(threads);

  await t.test("the fixture is restored as it was recorded", async () => {
    for (const { folder, state } of all) {
      assert.deepEqual(await readWorktreeState(folder), state);
      assert.ok(lstatSync(join(folder, ".git")).isFile());
    }
  });

  await start();

  await t.test("a pending fork opens with the original's history, commits and uncommitted files", async () => {
    const { driver, project, state } = threads.forked;
    const [, id] = /<#(\d+)>/.exec((await driver.shows(/^Forked into/)).content);
    const fork = new ChannelDriver(harness, world.channel(id));
    await fork.waitForIdle(/^Read: [^]*in the fork/);
    assert.deepEqual(fork.read, [...driver.read, "in the fork"]);
    const folder = join(harness.home, "worktrees", id);
    const expected = { ...state, branch: `tiller/${id}` };
    assert.deepEqual(await readWorktreeState(folder), expected);
    all.push({ id, project, folder, state: expected });
  });

  for (const [name, { driver, folder, state }] of Object.entries(threads))
    await t.test(`the thread "${name}" goes on in its worktree, which is as it was`, async () => {
      const answer = await driver.ask("$ pwd && git rev-parse HEAD && git status --porcelain > /dev/null");
      assert.equal(answer, `Output: ${folder}\n${state.head}`);
      assert.equal(harness.modelSaw()[0], `hello ${name}`);
      assert.deepEqual(await readWorktreeState(folder), state);
    });

  await t.test("the projects keep their files and their branches, with the threads' commits", async () => {
    assert.deepEqual(await Promise.all(projects.map(readWorktreeState)), projectStates);
    // This thread has left its own branch, which may therefore follow it.
    const { id, project, state } = threads.switched;
    const branch = `tiller/${id}`;
    const tip = (await readBranches(project))[branch];
    assert.ok([branches[project][branch], state.head].includes(tip));
    const expected = { ...branches, [project]: { ...branches[project], [branch]: tip } };
    for (const folder of projects) assert.partialDeepStrictEqual(await readBranches(folder), expected[folder]);
  });

  await t.test("no worktree loses an object when the user prunes the project", async () => {
    for (const project of projects) {
      await gitLines(project, "gc", "--quiet", "--prune=now");
      await fsck(project);
    }
    for (const { folder, state } of all) {
      await fsck(folder, state.submodules);
      assert.deepEqual(await readWorktreeState(folder), state);
    }
    assert.deepEqual(await gitLines(threads.staged.folder, "show", ":a.txt"), ["only in the index"]);
    assert.deepEqual(await gitLines(threads.merging.folder, "show", "MERGE_HEAD:a.txt"), ["theirs"]);
  });

  await t.test("/undo takes back a turn from before the upgrade", async () => {
    const { driver, folder, state, filesBeforeLastTurn } = threads.undoable;
    // The last turn is the one that this test added, and it changed no file.
    assert.match(await driver.outcome("undo"), /^✓/);
    assert.deepEqual(await readWorktreeState(folder), state);
    assert.match(await driver.outcome("undo"), /^✓/);
    assert.deepEqual((await readWorktreeState(folder)).files, filesBeforeLastTurn);
  });

  await t.test("each worktree is now a repository of its own, which the project does not list", async () => {
    for (const { folder } of all) assert.ok(lstatSync(join(folder, ".git")).isDirectory(), `${folder}/.git is a file`);
    for (const project of projects) {
      const listed = await gitLines(project, "worktree", "list", "--porcelain");
      assert.deepEqual(
        listed.filter((line) => line.startsWith("worktree ")),
        [`worktree ${project}`],
      );
    }
  });

  await t.test("the bot did nothing that Discord refuses", () => assert.deepEqual(world.violations, []));
});
