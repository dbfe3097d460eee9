// /diff and its buttons in each state that a repository can be in.
import assert from "node:assert/strict";
import { chmodSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { TurnLog } from "../../../src/features/snapshots/worker/turn-log.ts";
import { openHome } from "../../../src/host/home.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { makeRepo, repoAt, writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const repos = {};
const system = await useSystem({
  withHooks: false,
  projectsIn({ root, agentDir }) {
    const command = `module.exports = (pi) => pi.registerCommand("gen", { handler: async () => require("fs").writeFileSync("gen.txt", "x") });`;
    const endless = `module.exports = (pi) => pi.registerCommand("wait", { handler: (_, { ui }) => new Promise(() => ui.notify("Waiting now")) });`;
    writeFiles(agentDir, { "extensions/gen.js": command, "extensions/wait.js": endless });
    const files = { "a.txt": "a\n", "b.txt": "b\n", ".gitignore": ".env\nout/\n" };
    repos.outer = makeRepo(join(root, "outer"), { ...files, "inner/c.txt": "c\n" });
    const projects = ["shared", "odd", "split", "kinds"].map((name) => ({
      folder: (repos[name] = makeRepo(join(root, name), files)).folder,
      worktree: name === "split",
    }));
    return [...projects, { folder: join(repos.outer.folder, "inner"), worktree: false }];
  },
});
const { shared, odd, split, kinds, outer } = repos;

async function start(project, command) {
  const thread = await system.newChannel().open(`$ ${command}`, { project });
  await thread.waitForIdle(/^\*\*Done/);
  return thread;
}
const commit = async (thread) => thread.pressDiffButton(await thread.diff(), "Commit", "By the button");
const lastFiles = (repo) => repo.git("show", "--name-only", "--format=").split("\n");
function addHook(repo, name, body) {
  repo.write(`.git/hooks/${name}`, `#!/bin/sh\n${body}\n`);
  chmodSync(join(repo.folder, ".git/hooks", name), 0o755);
  return () => rmSync(join(repo.folder, ".git/hooks", name));
}

test("Commit takes the thread's own changes, those of its commands and of its parent, and never a hand edit", async () => {
  const thread = await start("shared", "echo pi >> a.txt; echo secret > .env; head -c 11000000 /dev/zero > big.bin");
  await commit(thread);
  assert.deepEqual(lastFiles(shared), ["a.txt", "big.bin"]);
  shared.write("a.txt", "by hand\n");
  await thread.ask("$ echo pi >> b.txt; echo pi > c.txt");
  await thread.outcome("run", { command: "gen" });
  await thread.diff();
  shared.write("c.txt", "by hand too\n");
  await thread.command("fork");
  const fork = await thread.threadOf({ id: /<#(\d+)>/.exec((await thread.shows(/^Forked into/)).content)[1] });
  assert.match(await commit(fork), /Committed 2 files.*Left alone: 2 files/);
  assert.deepEqual([lastFiles(shared), shared.git("status", "--short")], [["b.txt", "gen.txt"], " M a.txt\n?? c.txt"]);

  const [name] = readdirSync(join(system.home, "snapshots"));
  const store = repoAt(join(system.home, "snapshots", name));
  const [firstRun] = new TurnLog(openHome(system.home), thread.id).segments;
  const [before, after] = [firstRun.before, firstRun.after].map(({ tree }) => `refs/threads/${thread.id}/${tree}`);
  assert.deepEqual(
    [store.git("show", `${before}:a.txt`), store.git("ls-tree", "--name-only", after)],
    ["a", ".gitignore\na.txt\nb.txt"],
  );
  assert.equal(shared.git("for-each-ref", "--format=%(refname)"), "refs/heads/main");
});

test("Push says what it left out, and when it had nothing to push", async () => {
  shared.git("init", "-q", "--bare", join(system.root, "remote.git"));
  shared.git("remote", "add", "origin", join(system.root, "remote.git"));
  const thread = await start("shared", "touch x y");
  const summary = await thread.diff();
  const { original } = await thread.press(summary, "Push");
  await thread.press(await thread.shows(/default branch/), "Push");
  assert.match(await thread.settled(original), /^✓ Pushed.*Left out: 2 uncommitted files$/);
  assert.deepEqual(buttonsOf(await thread.shows(/The push left out 2/)), ["Commit", "Push"]);
  assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Nothing to push/);
});

test("a rename, a name that is not UTF-8, a nested repository and a submodule are shown, and a failed Commit changes nothing", async () => {
  odd.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", split.folder, "sub");
  odd.git("commit", "-qm", "Submodule");
  odd.write("b.txt", "staged by hand\n");
  odd.git("add", "b.txt");
  const thread = await start(
    "odd",
    String.raw`mv a.txt "ä *.txt"; echo x > $'caf\xe9'; git init -q nested; touch nested/f; echo x >> sub/a.txt`,
  );
  const { content } = await thread.diff();
  assert.match(content, /`ä \*\.txt` renamed from `a\.txt`/);
  assert.match(content, /Not included: the changes inside sub, nested\//);
  const [index, removeHook] = [odd.git("ls-files", "--stage"), addHook(odd, "pre-commit", "echo no; exit 1")];
  assert.match(await commit(thread), /^⚠ Failed/);
  assert.equal(odd.git("ls-files", "--stage"), index);
  removeHook();
  assert.match(await commit(thread), /^✓ Committed 2 files/);
  assert.equal(odd.git("status", "--short"), "M  b.txt\n m sub\n?? nested/");
});

test("a conflict can be aborted, or committed once its markers are gone, and a second Merge has no second result", async () => {
  const thread = await start("split", "echo mine > a.txt; git commit -qam Mine");
  split.commit({ "a.txt": "theirs\n" });
  const conflict = async (count) => {
    assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /Not merged yet/);
    await thread.until(() => thread.count(/^Read: Merging/) === count);
    return thread.diff();
  };
  const summary = await conflict(1);
  assert.match(await thread.pressDiffButton(summary, "Commit", "Too early"), /markers are left in a\.txt/);
  assert.match(await thread.pressDiffButton(summary, "Abort merge"), /^✓ Aborted/);
  await conflict(2);
  await thread.ask("$ echo both > a.txt");
  assert.match(await commit(thread), /^✓ Committed/);

  const resolved = await thread.diff();
  const [first, second] = [await thread.press(resolved, "Merge"), await thread.press(resolved, "Merge")];
  assert.match(await thread.settled(first.original), /^✓ Merged/);
  await thread.becomes(second.original, /already under way|✓ Already merged/);
  assert.equal(split.read("a.txt"), "both\n");
});

test("a failing post-checkout hook gives its cause and a clean retry, and /diff works without the base branch", async () => {
  split.git("switch", "-qc", "temporary");
  const removeHook = addHook(split, "post-checkout", "echo broken hook; exit 1");
  const thread = await system
    .newChannel()
    .open("$ echo new > new.txt; git add -A; git commit -qm New", { project: "split" });
  const failed = await thread.shows(/Failed: .*post-checkout hook failed, fix that.*broken hook/);
  removeHook();
  await thread.press(failed, "Run");
  await thread.waitForIdle(/^\*\*Done/);
  assert.equal(thread.count(/record on the machine/), 0);
  split.git("switch", "-q", "main");
  split.git("branch", "-D", "temporary");
  assert.match((await thread.diff()).content, /^\*\*1 file changed[^]*base branch temporary is gone/);
});

test("Commit works when a file, a folder and a link have replaced each other", async () => {
  kinds.commit({ file: "f\n", "folder/x": "x\n", "linked/x": "x\n", "target/x": "x\n", "moved/x": "x\n" });
  const thread = await start(
    "kinds",
    "rm -r file folder linked; mkdir file; touch file/x folder; ln -s target linked; git rm -qr moved; touch moved; git add moved",
  );
  assert.match(await commit(thread), /^✓ Committed/);
  await thread.ask("$ rm -r target; touch target; git add -A; rm target; mkdir target; touch target/y");
  assert.match(await commit(thread), /^✓ Committed/);
  assert.deepEqual([kinds.git("status", "--short"), thread.count(/No snapshot/)], ["", 0]);
});

test("Commit works on a detached HEAD and on a branch with no commit, in a subfolder of the repository", async () => {
  outer.git("switch", "-q", "--detach");
  outer.write("a.txt", "by hand\n");
  const thread = await start("inner", "echo pi > new.txt");
  assert.match(await commit(thread), /^✓ Committed 1 file/);
  assert.deepEqual([lastFiles(outer), outer.git("status", "--short")], [["inner/new.txt"], " M a.txt"]);
  outer.git("rm", "-q", "inner/new.txt");
  outer.git("checkout", "-q", "--orphan", "unborn");
  await thread.ask("$ echo pi > first.txt");
  assert.match(await commit(thread), /^✓ Committed 1 file/);
  assert.deepEqual(lastFiles(outer), ["inner/first.txt"]);
});

test("a hand edit is not committed after a stopped command, nor in a file that pi has renamed", async () => {
  const thread = await start("kinds", "echo pi >> b.txt");
  const { original } = await thread.command("run", { command: "wait" });
  await thread.shows(/Waiting now/);
  await thread.command("stop");
  assert.match(await thread.settled(original), /Stopped/);
  await thread.diff();
  kinds.write("a.txt", "by hand\n");
  await thread.ask("$ mv a.txt renamed.txt");
  await commit(thread);
  assert.deepEqual(lastFiles(kinds), ["b.txt"]);
});

test("a hand edit is not committed in a file that pi has both renamed and edited", async () => {
  const lines = Array.from({ length: 40 }, (_, index) => `line ${index}\n`).join("");
  kinds.commit({ "theirs é.txt": lines, "clean.txt": lines.toUpperCase() });
  kinds.write("theirs é.txt", `${lines}by hand\n`);
  const thread = await start(
    "kinds",
    "mv theirs*.txt new.txt; mv clean.txt mine.txt; echo pi | tee -a new.txt mine.txt",
  );
  await commit(thread);
  assert.deepEqual(
    [kinds.git("ls-files", "new.txt", "mine.txt", "clean.txt"), thread.count(/No snapshot/)],
    ["mine.txt", 0],
  );
});
