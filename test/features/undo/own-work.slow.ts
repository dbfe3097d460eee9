// Undo, Revert file, Commit and Clean up never lose the user's own work, and never take it for the thread's.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { writeFiles } from "../../support/repo.ts";
import { pressAndRestore, review, undo, useProjects } from "../../support/projects.ts";

const files = { "a.txt": "a\n", "dir/x": "x\n", "local.ini": "committed\n", ".gitignore": ".env\n*.key\n" };
const NAMES = ["unseen", "unpacked", "wiped", "exposed", "redone", "twice", "replaced", "returned"];
const { repos, start, worktreeOf } = await useProjects({
  ...Object.fromEntries(NAMES.map((name) => [name, { files }])),
  split: { files, worktree: true },
  outer: { files: { ...files, "new-package/old.js": "" }, within: "new-package" },
});

test("undo keeps a file that was there before the turn, although no snapshot had it", async () => {
  const repo = repos.unseen;
  const mine = { ".env": "1\n", "my.key": "2\n", "notes.md": "3\n", "nested/work": "4\n" };
  writeFiles(repo.folder, { ...mine, ".git/info/exclude": "notes.md\n", "../logo.svg": "5\n" });
  repo.git("init", "-q", "nested");
  const thread = await start(
    "unseen",
    "echo pi >> .env; git add -f .env; mv my.key key.txt; rm -r .git/info/exclude nested/.git; mv ../logo.svg .; echo > new",
  );
  assert.match((await undo(thread)).content, /1 file\*\*[^]*`new` deleted[^]*Left as they are/);
  assert.deepEqual([".env", "key.txt", "notes.md", "nested/work", "logo.svg"].map(repo.read), [
    "1\npi\n",
    "2\n",
    "3\n",
    "4\n",
    "5\n",
  ]);
});

test("undo still deletes what the turn unpacked with an old date, or moved within the repository", async () => {
  const thread = await start("unpacked", "echo new > b; touch -d 2001-01-01 b; mv dir moved; mv a.txt c; echo 2 >> c");
  await undo(thread);
  assert.equal(repos.unpacked.git("status", "--porcelain"), "");
});

test("a file that no earlier snapshot had is not the thread's to commit, and outlasts an undo of several turns", async () => {
  repos.twice.write("my.key", "mine\n");
  const thread = await start("twice", "mv my.key first");
  assert.deepEqual(buttonsOf(await thread.diff()), []);
  await thread.ask("$ cp first second; rm first");
  await undo(thread, { to: "mv my.key" });
  assert.equal(repos.twice.git("status", "--porcelain"), "?? first");
});

test("undo keeps an ignored file that the turn replaced and added to git", async () => {
  repos.replaced.write(".env", "mine\n");
  await undo(await start("replaced", "cp .env copy; mv copy .env; git add -f .env"));
  assert.equal(repos.replaced.read(".env"), "mine\n");
});

test("the user's edits that Redo brings back are not the thread's to commit", async () => {
  const thread = await start("returned", "echo pi > a.txt");
  await thread.shows(/\n-# Changed/);
  repos.returned.write("a.txt", "mine\n");
  const overwritten = await pressAndRestore(thread, await undo(thread), "Overwrite");
  await pressAndRestore(thread, overwritten, "Redo");
  assert.equal(repos.returned.read("a.txt"), "mine\n");
  assert.deepEqual(buttonsOf(await thread.diff()), []);
});

test("the user's edits that undo brings back are not the thread's to commit", async () => {
  const repo = repos.wiped;
  writeFiles(repo.folder, { "a.txt": "mine\n", "draft.md": "mine too\n" });
  const thread = await start("wiped", "git checkout a.txt; rm draft.md");
  await undo(thread);
  assert.deepEqual(["a.txt", "draft.md"].map(repo.read), ["mine\n", "mine too\n"]);
  assert.deepEqual(buttonsOf(await thread.diff()), []);
});

test("a file that undo stops ignoring is not the thread's to commit", async () => {
  const thread = await start("exposed", "echo token.txt >> .gitignore");
  await thread.shows(/\n-# Changed/);
  repos.exposed.write("token.txt", "mine\n");
  await undo(thread);
  assert.deepEqual(buttonsOf(await thread.diff()), []);
});

test("Redo deletes again a file that the turn had deleted and ignored", async () => {
  const thread = await start("redone", "rm local.ini; echo local.ini >> .gitignore");
  await pressAndRestore(thread, await undo(thread), "Redo");
  assert.equal(repos.redone.git("status", "--porcelain"), " M .gitignore\n D local.ini");
});

test("Revert file does not overwrite a file that is ignored now", async () => {
  const thread = await start("split", "git rm -q --cached local.ini; echo local.ini >> .gitignore");
  const worktree = worktreeOf(thread);
  worktree.write("local.ini", "mine\n");
  const { page } = await review(thread);
  await thread.press(page, "Next");
  await thread.becomes(page, /^`local.ini` deleted/);
  assert.match((await pressAndRestore(thread, page, "Revert file")).content, /Failed: .*in the way/);
  assert.equal(worktree.read("local.ini"), "mine\n");
});

test("undo leaves the project's own folder when it deletes the last file in it", async () => {
  const thread = await start("new-package", "echo > index.js");
  await thread.shows(/\n-# Changed/);
  rmSync(join(repos.outer.folder, "new-package/old.js"));
  await undo(thread);
  assert.ok(!existsSync(join(repos.outer.folder, "new-package/index.js")));
  assert.equal(await thread.ask("$ echo still here"), "Output: still here");
});
