// Merge into parent and `merge_thread`, for children and forks, with the default settings.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { latestUserMessages } from "../../support/basics.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { run, undo, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { childOf, familyScript, listShows, pressAndSee, waitForReports } from "./family.ts";

const project = {
  files: { "a.txt": "a\n", "gone.txt": "old\n", ".gitignore": "*.local\n" },
  ...(NEEDS_SANDBOX.skip && { sandbox: undefined }),
};
const { system, repos, start, worktreeOf } = await useDefaultProjects({
  app: project,
  shared: project,
  moving: project,
  lfs: project,
});
beforeEach(() => void (system.script = familyScript));

const NEEDS_LFS = { skip: spawnSync("git-lfs", ["--version"]).status !== 0 && "git-lfs is not installed" };
const MERGED = /^\*\*Merged\*\*/;
const offerIn = (thread) =>
  thread.until(() => thread.channel.messages.findLast((each) => buttonsOf(each).includes("Merge into parent")));

async function mergeWithTool(parent, id) {
  const newMessages = parent.trackNewMessages();
  await parent.say(`merge ${id}`);
  await parent.until(() => newMessages().some(({ content }) => content.startsWith("Output: ")));
  await parent.waitForIdle(/./);
  return system.requests.at(-1).messages.at(-1).text;
}

test("of two ways, one is merged, undone and replaced by the other, and pi resolves a conflict between them", async () => {
  const parent = await start("app", "echo draft >> a.txt");
  await parent.say("start $ echo one >> a.txt || $ echo two >> a.txt; git commit -qam Two");
  const [first, second] = [await childOf(parent, 1), await childOf(parent, 2)];
  await waitForReports(parent, 2);
  const [list, files] = [await listShows(parent, /done.*\n.*done/), worktreeOf(parent)];
  assert.equal(files.read("a.txt"), "a\ndraft\n");

  await pressAndSee(parent, list, "Merge 1 into parent", MERGED);
  assert.equal(files.read("a.txt"), "a\ndraft\none\n");
  await listShows(parent, /· merged\n/);
  await pressAndSee(first, await offerIn(first), "Merge into parent", /✓ Nothing to merge/, parent);
  await undo(parent);
  assert.equal(files.read("a.txt"), "a\ndraft\n");
  await pressAndSee(second, await offerIn(second), "Merge into parent", MERGED, parent);
  assert.equal(files.read("a.txt"), "a\ndraft\ntwo\n");

  let seen;
  system.script = (request) => {
    if (!/left the conflicts/.test(latestUserMessages(request).at(-1))) return { text: "Resolved" };
    seen = [latestUserMessages(request).join("\n"), files.read("a.txt")];
    return { tools: [{ name: "write", args: { path: "a.txt", content: "both\n" } }] };
  };
  await pressAndSee(parent, list, "Merge 1 into parent", /\nConflicts:\n- `a\.txt`/);
  await parent.waitForIdle(/^Resolved/);
  assert.match(seen[0], /conflicts for you to resolve: \["a\.txt"\]/);
  assert.equal(seen[1], `a\ndraft\n<<<<<<< this thread\ntwo\n=======\none\n>>>>>>> thread ${first.id}\n`);
  await pressAndSee(first, await offerIn(first), "Merge into parent", /✓ Nothing to merge/, parent);
  assert.deepEqual([files.read("a.txt"), files.git("log", "--format=%s")], ["both\n", "First"]);
});

test("pi merges the parts of a split task, and later only what is new", async () => {
  const parent = await start("app", "echo mine > mine.txt");
  await parent.say(
    "start $ mkdir api; echo 1 > 'api/é x.txt'; rm gone.txt || $ echo b > b.local; git add -f b.local; git commit -qm B",
  );
  const [first, second] = [await childOf(parent, 1), await childOf(parent, 2)];
  await waitForReports(parent, 2);
  const files = worktreeOf(parent);
  await run(parent, "echo later >> mine.txt; echo own > b.local");

  assert.match(await mergeWithTool(parent, `#${first.id}`), /to 2 file\(s\) are now in your working files/);
  assert.deepEqual([files.read("api/é x.txt"), files.read("mine.txt")], ["1\n", "mine\nlater\n"]);
  assert.ok(!existsSync(join(files.folder, "gone.txt")));
  assert.match(await mergeWithTool(parent, second.id), /would overwrite what git ignores in this thread: b\.local/);
  assert.equal(files.read("b.local"), "own\n");
  assert.match(await mergeWithTool(parent, "../../x"), /no such child or fork/);
  assert.match(await mergeWithTool(second, first.id), /no such child or fork/);

  await run(first, "echo 2 > 'api/é x.txt'");
  await first.until(() => first.count(/Since it left its parent/) === 2);
  assert.match(await mergeWithTool(parent, first.id), /to 1 file\(s\) are now in your working files[^]*it\.$/);
  assert.equal(files.read("api/é x.txt"), "2\n");
  await run(parent, "rm -r api; git restore gone.txt");
  assert.match(await mergeWithTool(parent, first.id), /to 2 file\(s\)/);
  assert.equal(parent.count(/^\*\*Child report/), 2);
});

test("a fork has the button under its answer and its diff, and an outdated one only shows what is new", async () => {
  const parent = await start("app", "echo draft >> a.txt");
  await parent.command("fork", { prompt: "$ echo one > one.txt" });
  const [, id] = /<#(\d+)>/.exec((await parent.shows(/^Forked into/)).content);
  const [fork, files] = [new ChannelDriver(system, system.discord.world.channel(id)), worktreeOf(parent)];
  const offer = await offerIn(fork);
  assert.match(offer.content, /Since it left its parent: 1 file \+1 −0/);

  worktreeOf(fork).write("two.txt", "unseen\n");
  const update = await pressAndSee(fork, offer, "Merge into parent", /now has 2 files/, parent);
  assert.equal(files.git("status", "--short"), " M a.txt");
  await pressAndSee(parent, update, "Merge into parent", MERGED);
  assert.equal(files.git("status", "--short"), " M a.txt\n?? one.txt\n?? two.txt");

  worktreeOf(fork).write("three.txt", "3\n");
  const diff = await fork.diff();
  await pressAndSee(fork, diff, "Merge into parent", /^\*\*Merged\*\* <#\d+>: 1 file/, parent);
  assert.equal(files.read("three.txt"), "3\n");
  assert.equal(parent.count(/Child/), 0);
});

test("a merge takes renames, modes, links and binary files, and replaces nothing that git ignores", async () => {
  const parent = await start("app", "seq 30 > long.txt");
  await parent.say(
    "start $ mv long.txt moved.txt; chmod +x a.txt; ln -s a.txt link; head -c 9 /dev/zero > zeros; rm gone.txt; mkdir gone.txt; echo in > gone.txt/in; echo file > data",
  );
  const child = await childOf(parent, 1);
  await waitForReports(parent, 1);
  const files = worktreeOf(parent);
  await run(parent, "echo 31 >> long.txt; mkdir data; echo only > data/db.local");
  assert.match(
    await mergeWithTool(parent, child.id),
    /would overwrite what git ignores in this thread: data\/db\.local/,
  );
  assert.equal(files.read("data/db.local"), "only\n");

  await run(parent, "rm -r data; echo only > x.local");
  worktreeOf(child).write("x.local/inner.txt", "inner\n");
  worktreeOf(child).git("add", "--force", "x.local");
  assert.match(await mergeWithTool(parent, child.id), /would overwrite what git ignores in this thread: x\.local/);
  await run(parent, "rm x.local");
  assert.match(await mergeWithTool(parent, child.id), /are now in your working files[^]*it\.$/);
  assert.equal(
    await run(parent, "test -x a.txt -a ! -e long.txt && readlink link && tail -n 1 moved.txt && cat gone.txt/in data"),
    "a.txt\n31\nin\nfile",
  );
  assert.equal(files.read("zeros"), "\0".repeat(9));
});

test("a merge takes the content of an LFS file", NEEDS_LFS, async () => {
  repos.lfs.git("lfs", "install", "--local", "--skip-repo");
  const parent = await start("lfs", "git lfs track '*.bin'");
  await parent.say("start $ seq 1000 > big.bin");
  const child = await childOf(parent, 1);
  await waitForReports(parent, 1);
  assert.match(await mergeWithTool(parent, child.id), /to 1 file\(s\)/);
  assert.equal(worktreeOf(parent).read("big.bin"), worktreeOf(child).read("big.bin"));
});

test("what a child got by following its base is not its work, and untrusted work stays out of a trusted parent", async () => {
  const parent = await start("moving", "true");
  await parent.say("start look");
  const child = await childOf(parent, 1);
  await waitForReports(parent, 1);
  repos.moving.write("news.txt", "news\n");
  repos.moving.git("add", "news.txt");
  repos.moving.git("commit", "-qm", "News");
  assert.equal(await run(child, "cat news.txt; echo own > own.txt"), "news");
  assert.match((await offerIn(child)).content, /Since it left its parent: 1 file /);

  await system.worker.stop();
  const file = join(system.home, "threads", `${child.id}.json`);
  const record = JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(file, JSON.stringify({ ...record, worktree: { ...record.worktree, isUntrusted: true } }));
  await system.startWorker();
  assert.match(await mergeWithTool(parent, child.id), /press Trust this fork there first/);
  assert.ok(!existsSync(join(worktreeOf(parent).folder, "own.txt")));
});

test("a parent in the project's own folder has children with worktrees, and owns what it merges", async () => {
  const { shared } = repos;
  const parent = await start("shared", "echo draft >> a.txt; echo new > new.txt", { worktree: false });
  await parent.say("start $ cat new.txt >> a.txt; echo child > child.txt");
  await waitForReports(parent, 1);
  assert.equal(shared.read("a.txt"), "a\ndraft\n");
  await pressAndSee(parent, await listShows(parent, /2 files/), "Merge into parent", MERGED);
  assert.equal(shared.read("a.txt"), "a\ndraft\nnew\n");
  assert.equal(shared.git("status", "--short"), " M a.txt\n?? child.txt\n?? new.txt");
  assert.match(await parent.pressDiffButton(await parent.diff(), "Commit", "All"), /^✓ Committed 3 files/);

  if (NEEDS_SANDBOX.skip) return;
  const child = await childOf(parent, 1);
  worktreeOf(child).write(".pi/extensions/run.ts", "export default () => {};\n");
  worktreeOf(child).write("child.txt", "changed\n");
  assert.match(await mergeWithTool(parent, child.id), /may not change \.pi\/extensions\/run\.ts/);
  assert.equal(shared.git("status", "--short"), "");
});
