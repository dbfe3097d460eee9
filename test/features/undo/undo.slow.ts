// /undo and Redo, with real git and real pi.
import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { askToUndo, numberedLines, pressAndRestore, undo, useProjects } from "../../support/projects.ts";

const FILES = { "a.txt": numberedLines(20), "b.txt": "b\n", "old name.txt": "old\n", ".gitignore": ".env\n" };
const NAMES = ["all", "merge", "conflict", "back", "running", "ignored", "crash", "commit", "many", "shapes"];
const { system, repos, start, worktreeOf } = await useProjects({
  ...Object.fromEntries(NAMES.map((name) => [name, { files: FILES }])),
  spelling: { files: { "it’s.txt": "one\n" } },
  plain: { files: null },
  split: { files: FILES, worktree: true },
});
const has = (repo, path) => existsSync(join(repo.folder, path));

test("undo takes back what a command created, deleted and renamed, with the conversation, and Redo brings both back", async () => {
  const repo = repos.all;
  const thread = await start("all", "echo first");
  const command =
    "$ echo more >> a.txt; rm b.txt; mv 'old name.txt' 'nëw.txt'; mkdir -p d/e; echo x > d/e/f; chmod +x a.txt";
  await thread.ask(command);
  await thread.shows(/\n-# Changed 4 files: \+2 −1$/);
  const changed = repo.git("status", "--porcelain");

  const undone = await undo(thread);
  assert.match(undone.content, /^\*\*Undid 1 message and 5 files\*\*/);
  for (const line of [
    "`a.txt` restored",
    "`b.txt` restored",
    "`d/e/f` deleted",
    "`nëw.txt` deleted",
    "`old name.txt` restored",
  ])
    assert.ok(undone.content.includes(line), line);
  assert.match(undone.content, /Nothing outside the folder is taken back/);
  assert.equal(repo.git("status", "--porcelain"), "");
  assert.equal(has(repo, "d"), false);

  assert.match((await pressAndRestore(thread, undone, "Redo")).content, /^\*\*Brought back 1 message and 5 files/);
  assert.equal(repo.git("status", "--porcelain"), changed);
  assert.match((await pressAndRestore(thread, undone, "Redo")).content, /already taken back/);
  await thread.ask("and now?");
  assert.deepEqual(system.modelSaw(), ["$ echo first", command, "and now?"]);
  assert.deepEqual(buttonsOf(await thread.diff()), ["Commit"]);
});

test("undo takes back an edit of a file that pi found under another spelling of its name", async () => {
  const thread = await start("spelling", "true");
  const args = { path: "it's.txt", edits: [{ oldText: "one", newText: "two" }] };
  const replies = [{ tools: [{ name: "edit", args }] }, { text: "Output: done" }];
  system.script = () => replies.shift();
  await thread.ask("edit it");
  system.script = echoScript;
  assert.equal(repos.spelling.read("it’s.txt"), "two\n");
  assert.match((await undo(thread)).content, /^\*\*Undid 1 message and 1 file\*\*/);
  assert.equal(repos.spelling.read("it’s.txt"), "one\n");
});

test("an undo holds across a restart, and Redo after a new message brings back only the files", async () => {
  const thread = await start("split", "echo one > b.txt");
  await thread.ask("$ echo two > b.txt");
  const undone = await undo(thread);
  await system.worker.stop();
  await system.startWorker();
  await thread.ask("hello");
  assert.deepEqual(system.modelSaw(), ["$ echo one > b.txt", "hello"]);
  assert.equal(worktreeOf(thread).read("b.txt"), "one\n");

  assert.match((await pressAndRestore(thread, undone, "Redo")).content, /1 file\*\*[^]*only the files/);
  assert.equal(worktreeOf(thread).read("b.txt"), "two\n");
  await thread.ask("again");
  assert.match(system.modelSaw().join(), /restored earlier versions of \["b.txt"\]/);
});

test("hand edits before and after a turn are kept, even in the same file", async () => {
  const repo = repos.merge;
  repo.write("a.txt", repo.read("a.txt").replace("line 1\n", "mine before\n"));
  const thread = await start("merge", "sed -i 's/line 10/pi/' a.txt");
  await thread.shows(/\n-# Changed 1 file/);
  repo.write("a.txt", repo.read("a.txt").replace("line 20", "mine after"));
  repo.write("notes.txt", "mine too\n");
  assert.match((await undo(thread)).content, /1 file\*\*[^]*`a.txt` restored, with later edits kept/);
  assert.equal(
    repo.read("a.txt"),
    numberedLines(20).replace("line 1\n", "mine before\n").replace("line 20", "mine after"),
  );
  assert.equal(repo.read("notes.txt"), "mine too\n");
  assert.deepEqual(buttonsOf(await thread.diff()), []);
  assert.match((await undo(thread)).content, /no turn left to undo/);
});

test("on a conflict nothing changes, and either way out can be taken back", async () => {
  const repo = repos.conflict;
  const thread = await start("conflict", "echo pi > a.txt; echo pi > b.txt");
  await thread.shows(/\n-# Changed 2 files/);
  repo.write("b.txt", "mine\n");
  const state = () => [repo.read("a.txt"), repo.read("b.txt")];
  const conflict = await undo(thread);
  assert.match(conflict.content, /^⚠ \*\*Nothing was changed.\*\* 1 file[^]*`b.txt`/);
  assert.deepEqual(state(), ["pi\n", "mine\n"]);

  const kept = await pressAndRestore(thread, conflict, "Keep the edits");
  assert.deepEqual(state(), [numberedLines(20), "mine\n"]);
  assert.match((await pressAndRestore(thread, conflict, "Overwrite")).content, /already undone/);
  await pressAndRestore(thread, kept, "Redo");
  const overwritten = await pressAndRestore(thread, conflict, "Overwrite");
  assert.deepEqual(state(), [numberedLines(20), "b\n"]);
  await pressAndRestore(thread, overwritten, "Redo");
  assert.deepEqual(state(), ["pi\n", "mine\n"]);
});

test("to: goes further back, and keeps what was edited between the turns", async () => {
  const repo = repos.back;
  const thread = await start("back", "echo 1 > one");
  await thread.ask("$ sed -i 's/line 2$/two/' a.txt");
  await thread.until(() => thread.count(/\n-# Changed/) === 2);
  repo.write("a.txt", repo.read("a.txt").replace("line 10", "mine"));
  await thread.ask("$ sed -i 's/line 19/three/' a.txt; rm one");
  const [{ value }] = await thread.suggestions("undo", "to", "two");
  assert.match((await undo(thread, { to: value })).content, /^\*\*Undid 2 messages and 2 files/);
  assert.equal(repo.read("a.txt"), numberedLines(20).replace("line 10", "mine"));
  assert.equal(repo.read("one"), "1\n");
  assert.match((await undo(thread, { to: "nothing like it" })).content, /no message of this session is called that/);
});

test("undo stops a run, and a steer belongs to the turn that it steered", async () => {
  const thread = await start("running", "true");
  const [first, second] = [system.longCommand("first"), system.longCommand("second")];
  await thread.say(first.prompt.replace("$ ", "$ echo 1 > one; "));
  await first.started();
  await thread.becomes(await thread.say(second.prompt.replace("$ ", "$ echo 2 > two; ")), /current step/);
  await first.finish();
  await second.started();
  const unread = await thread.say("never read");
  assert.match((await undo(thread)).content, /^\*\*Undid 2 messages and 2 files/);
  assert.match(await thread.settled(unread), /Returned unread/);
  assert.equal(repos.running.git("status", "--porcelain"), "");
});

test("undo never deletes or overwrites a file that is or was ignored", async () => {
  const repo = repos.ignored;
  repo.write(".env", "SECRET=1\n");
  repo.write("scratch.txt", "mine\n");
  const thread = await start("ignored", "echo scratch.txt > .gitignore; echo pi >> scratch.txt");
  assert.match((await undo(thread)).content, /1 file\*\*[^]*Left as they are[^\n]*\.env, scratch.txt/);
  assert.deepEqual([".gitignore", ".env", "scratch.txt"].map(repo.read), [".env\n", "SECRET=1\n", "mine\npi\n"]);
});

test("links, binaries, a folder that became a file, and a file that grew too large", async () => {
  const repo = repos.shapes;
  repo.commit({ "dir/x": "x\n", "data.bin": "\0\x01" });
  const command =
    "rm -r dir; echo > dir; ln -sf a.txt b.txt; printf '\\0\\2' > data.bin; truncate -s 11M 'old name.txt'";
  const thread = await start("shapes", command);
  assert.match((await undo(thread)).content, /Left as they are[^\n]*old name.txt/);
  assert.equal(repo.git("status", "--porcelain"), ' M "old name.txt"');
  assert.ok(lstatSync(join(repo.folder, "b.txt")).isFile());
});

test("a commit stays, and undo says so", async () => {
  const thread = await start("commit", "echo pi > b.txt; git commit -qam Mine");
  assert.match((await undo(thread)).content, /The branch stays at/);
  assert.deepEqual([repos.commit.read("b.txt"), repos.commit.git("log", "-1", "--format=%s")], ["b\n", "Mine"]);
});

test("a long list of files is attached whole", async () => {
  const undone = await undo(await start("many", "for n in $(seq 40); do echo > f$n; done"));
  assert.match(undone.content, /and 25 more/);
  assert.equal(
    Buffer.from(undone.files[0].bytes)
      .toString()
      .match(/^deleted f\d+$/gm).length,
    40,
  );
});

test("outside git, only the conversation is undone", async () => {
  const thread = await start("plain", "echo pi > notes.txt");
  assert.match((await undo(thread)).content, /^\*\*Undid 1 message\*\*[^]*not a git repository/);
  assert.equal(repos.plain.read("notes.txt"), "pi\n");
  await thread.ask("hello");
  assert.deepEqual(system.modelSaw(), ["hello"]);
});

test("a crash between the files and the conversation ends with all of the undo, or after a Stop with none", async () => {
  const repo = repos.crash;
  const thread = await start("crash", "echo pi > b.txt; echo pi > c.txt");
  const crashDuringUndo = async () => {
    const gate = thread.hold("session_before_tree");
    await thread.press(await askToUndo(thread), "Undo");
    await gate.reached();
    assert.equal(repo.git("status", "--porcelain"), "");
    await system.worker.stop();
  };
  await crashDuringUndo();
  await thread.command("stop");
  await system.startWorker();
  await thread.ask("hello");
  assert.deepEqual(system.modelSaw(), ["$ echo pi > b.txt; echo pi > c.txt", "hello"]);
  assert.deepEqual(["b.txt", "c.txt"].map(repo.read), ["pi\n", "pi\n"]);

  await undo(thread);
  await crashDuringUndo();
  await system.startWorker();
  await thread.shows(/^\*\*Undid 1 message and 2 files/);
  assert.equal(repo.git("status", "--porcelain"), "");
  await thread.ask("from the start");
  assert.deepEqual(system.modelSaw(), ["from the start"]);
});

test("a fork from an earlier message gets the files of that time, and can undo its copied turns", async () => {
  const thread = await start("split", "echo one > b.txt; echo new > untracked; rm a.txt");
  await thread.ask("$ echo two > b.txt; rm untracked; git add -A; git commit -qm Two");
  await thread.command("fork", {
    from: "echo two",
    prompt: "$ cat b.txt untracked; ls a.txt 2>&1; git log --format=%s",
  });
  const [, id] = /<#(\d+)>/.exec((await thread.shows(/<#\d+>/)).content);
  const fork = await thread.threadOf({ id });
  await fork.waitForIdle(/^Output: one\nnew\n.*No such file.*\nFirst/);
  await undo(fork, { to: "echo one" });
  assert.equal(worktreeOf(fork).git("status", "--porcelain"), "");
  assert.equal(worktreeOf(thread).read("b.txt"), "two\n");
});

test("a turn whose snapshots were pruned says that its files stay", async () => {
  const thread = await start("split", "echo one > b.txt");
  await thread.shows(/\n-# Changed/);
  await system.worker.stop();
  const file = join(system.home, "turns", `${thread.id}.json`);
  writeFileSync(file, readFileSync(file, "utf8").replace(/"at":\d+/g, '"at":1'));
  rmSync(join(system.home, "snapshots"), { recursive: true });
  await system.startWorker();
  assert.match((await undo(thread)).content, /^\*\*Undid 1 message\*\*[^]*no snapshot/);
});
