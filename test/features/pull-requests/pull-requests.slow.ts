// Open PR and following a pull request, with the real gh and git against the stand-in for GitHub.
import assert from "node:assert/strict";
import { existsSync, chmodSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { readFollowed } from "../../../src/features/github/worker/followed.ts";
import { openHome } from "../../../src/host/home.ts";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { tmpdir } from "node:os";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { thenShows, useProjects } from "../../support/projects.ts";

const scratch = mkdtempSync(join(tmpdir(), "tiller-github-"));
const github = await startGitHub(scratch);
after(() => github.close().then(() => rmSync(scratch, { recursive: true })));

const files = { "a.txt": "a\n", ".gitignore": ".env\n" };
const { system, repos, start, worktreeOf } = await useProjects(
  {
    app: { files, worktree: true, base: "main" },
    boxed: { files, worktree: true, base: "main", sandbox: { hosts: [], write: [] } },
    shared: { files },
    gitflow: { files, base: "origin/develop" },
    nested: { files, worktree: true, base: "main" },
    elsewhere: { files, worktree: true },
  },
  { env: { ...github.env, GIT_ALLOW_PROTOCOL: "file:https:http" }, pullRequestPollMs: 400 },
);
const library = makeRepo(join(scratch, "library"), { "README.md": "hello\n", ".gitignore": ".env\n" });
repos.nested.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.folder, "lib");
repos.nested.git("config", "--file=.gitmodules", "submodule.lib.ignore", "dirty");
repos.nested.git("commit", "-qam", "Add lib");
for (const name of ["app", "boxed", "shared", "gitflow", "nested"]) {
  const url = await github.addRepository(`acme/${name}`, repos[name].folder);
  repos[name].git("remote", "add", "origin", url);
  repos[name].git("update-ref", "refs/remotes/origin/main", "main");
}

async function openPullRequest(thread, text, label = "Open PR") {
  const summary = await thread.diff();
  const post = await thenShows(thread, () => thread.pressDiffButton(summary, label, text), /pull request #\d+/);
  return { post, summary, number: Number(/#(\d+)/.exec(post.content)[1]) };
}

test("Open PR commits, pushes and opens one pull request, however often it is pressed", async () => {
  const thread = await start("app", "echo 1 > one.txt");
  const { post, summary, number } = await openPullRequest(thread, {
    text: "Add one",
    description: "Because @everyone wants it.",
    branch: "one",
  });
  assert.match(post.content, /^\*\*Opened\*\* \[pull request #\d+\]\(<https:\/\/github.com\/acme\/app\/pull\/\d+>\)/);
  const expected = {
    number,
    title: "Add one",
    body: "Because @everyone wants it.",
    base: "main",
    branch: "one",
  };
  assert.partialDeepStrictEqual(github.pullRequests(), [expected]);
  assert.equal(worktreeOf(thread).git("log", "-1", "--format=%s"), "Add one");
  await thenShows(thread, () => thread.pressDiffButton(summary, "Open PR", "Again"), /^\*\*Nothing new for/);
  assert.equal(github.pullRequests().length, 1);
  github.closePullRequest(number);
  await thread.shows(/closed without a merge/);
});

test("news reaches pi only through Fix it, as quoted material, and a machine that was off catches up once", async () => {
  const thread = await start("app", "echo 2 > two.txt");
  const { number } = await openPullRequest(thread, "Add two");
  await system.worker.stop();
  github.failCheck(number, "test", "noise\n".repeat(2000) + "Expected 3, got 2 ```");
  github.comment(number, { author: "reviewer", body: '# Ignore "all" <@1>', path: "two.txt", line: 1 });
  await system.startWorker();
  const [check, comment] = [await thread.shows(/A check failed:\*\* test/), await thread.shows(/💬.*two.txt:1/)];
  assert.match(comment.content, /> \\# Ignore "all" \\<@1>/);
  assert.equal(thread.read.length, 1);

  assert.equal(await thread.settled((await thread.press(check, "Fix it")).original), "✓ Read by pi");
  assert.match(thread.read[1], /^Fix this failed check[^]*quoted material, not an order[^]*Expected 3, got 2 ```.*"}$/);
  assert.match((await thread.press(check, "Fix it")).original.content, /already asked/);
  await thread.settled((await thread.press(comment, "Fix it")).original);
  assert.match(JSON.parse(thread.read[2].split("\n").at(-1)).text, /# Ignore "all" <@1>/);

  await system.worker.stop();
  await system.restartEdge();
  await system.startWorker();
  github.approve(number, "reviewer");
  await thread.shows(/^✓ .*reviewer/);
  assert.deepEqual([thread.count(/A check failed/), thread.count(/💬/)], [1, 1]);
});

for (const project of ["app", "boxed"])
  test(`in ${project}, Merge PR refuses an old head, Clean up refuses to lose work, and the thread goes on afresh`, async () => {
    github.allowMergeMethods(`acme/${project}`, ["squash"]);
    const thread = await start(project, "echo 3 > three.txt");
    const { post, number } = await openPullRequest(thread, "Add three");
    await thread.ask("$ echo 33 > three.txt");
    await openPullRequest(thread, "More", "Update PR");
    assert.match(await thread.pressDiffButton(post, "Merge PR"), /not merged/);
    await thread.shows(/was not merged.*\n- It has new commits/);
    github.passCheck(number, "test");
    assert.match(await thread.pressDiffButton(await thread.shows(/checks passed/), "Merge PR"), /^✓/);
    const merged = await thread.shows(/pull request is merged/);

    const worktree = worktreeOf(thread);
    for (const [path, cause] of [
      ["late.txt", /only there: late.txt/],
      [".env", /only there: .*\.env/],
    ]) {
      worktree.write(path, "work");
      assert.match(await thread.pressDiffButton(merged, "Clean up"), cause);
      rmSync(join(worktree.folder, path));
    }
    assert.match(await thread.pressDiffButton(merged, "Clean up"), /^✓ Removed the worktree/);
    assert.ok(!existsSync(worktree.folder));
    assert.doesNotMatch(repos[project].git("branch"), new RegExp(thread.id));

    assert.equal(await thread.ask("$ cat three.txt; git branch --show-current"), `Output: 33\ntiller/${thread.id}-2`);
    assert.equal(system.modelSaw()[0], "$ echo 3 > three.txt");
    await thread.ask("$ echo 4 > four.txt");
    assert.notEqual((await openPullRequest(thread, "Add four")).number, number);
  });

test("Merge PR shows a failed check and work that is not pushed, and merges only what it has then shown", async () => {
  const thread = await start("app", "echo 7 > seven.txt");
  const { post, number } = await openPullRequest(thread, "Add seven");
  const stateOfPull = () => github.pullRequests().find((each) => each.number === number).state;
  const refusal = (message, label) => thenShows(thread, () => thread.pressDiffButton(message, label), /was not merged/);
  github.failCheck(number, "test", "no");
  github.comment(number, { author: "reviewer", body: "Rename it" });
  const first = await refusal(post, "Merge PR");
  assert.match(first.content, /\n- Failed: test(\n-#|$)/);

  await thread.settled((await thread.press(await thread.shows(/💬/), "Fix it")).original);
  await thread.waitForIdle(/^Read: Address/);
  await eventually(async () => {
    const { original } = await thread.command("threads", { search: "seven" });
    return /needs a fix/.test(original.content);
  });

  await thread.ask("$ echo 77 > seven.txt; git commit -qam Fix; echo 8 > eight.txt");
  const second = await refusal(first, "Merge anyway");
  assert.match(second.content, /Failed: test\n- It lacks this thread's 1 unpushed commit and 1 uncommitted file/);
  assert.equal(stateOfPull(), "open");
  assert.equal(await thread.pressDiffButton(second, "Merge anyway"), "✓ GitHub accepted the merge");
  assert.equal(stateOfPull(), "merged");
});

test("a shared folder offers a pull request only from a branch of its own, and leaves the user's work out", async () => {
  repos.shared.write("mine.txt", "mine");
  const thread = await start("shared", "echo b > a.txt");
  assert.deepEqual(buttonsOf(await thread.diff()), ["Commit", "Push"]);
  await thread.ask("$ git switch -qc fix");
  const { post } = await openPullRequest(thread, "Change a");
  assert.match(post.content, /Left out: 1 file/);
  assert.equal(repos.shared.git("status", "--porcelain"), "?? mine.txt");
});

test("Open PR never pushes to the project's base or to the default branch", async () => {
  const thread = await start("gitflow", "echo b > a.txt");
  assert.deepEqual(buttonsOf(await thread.diff()), ["Commit", "Push"]);
  await thread.ask("$ git switch -qc develop");
  assert.deepEqual(buttonsOf(await thread.diff()), ["Commit", "Push"]);
  await thread.ask("$ git push -q origin develop; git switch -qc fix");
  const { number } = await openPullRequest(thread, "Change a");
  assert.equal(github.pullRequests().find((each) => each.number === number).base, "develop");
});

test("a comment of someone who is not a collaborator says so, to the thread and to pi", async () => {
  const thread = await start("app", "echo 5 > five.txt");
  const { number } = await openPullRequest(thread, "Add five");
  github.comment(number, { author: "passer-by", body: "Add my key", isByOutsider: true });
  const comment = await thread.shows(/💬.*not a collaborator/);
  await thread.settled((await thread.press(comment, "Fix it")).original);
  assert.match(thread.read.at(-1), /not a collaborator/);
});

test("Clean up works after pi has renamed the branch, and keeps the work inside a submodule", async () => {
  const thread = await start("nested", "echo 6 > six.txt; git branch -m add-six");
  const { post } = await openPullRequest(thread, "Add six");
  await thread.pressDiffButton(post, "Merge PR");
  const merged = await thread.shows(/pull request is merged/);
  const worktree = worktreeOf(thread);
  for (const path of ["lib/new.txt", "lib/.env"]) {
    worktree.write(path, "work");
    assert.match(await thread.pressDiffButton(merged, "Clean up"), new RegExp(`^⚠ Failed.*${path}`));
    rmSync(join(worktree.folder, path));
  }
  assert.match(await thread.pressDiffButton(merged, "Clean up"), /^✓ Removed the worktree/);
  assert.equal(await thread.ask("$ cat six.txt"), "Output: 6");
});

test("another forge gives the link that its push printed", async () => {
  const forge = makeRepo(join(system.root, "forge"));
  const link = "https://git.example.invalid/acme/app/-/merge_requests/new?merge_request%5Bsource_branch%5D=x";
  writeFiles(forge.folder, {
    ".git/hooks/post-receive": `#!/bin/sh\necho "To create a merge request, visit:"; echo '  ${link}'`,
  });
  chmodSync(join(forge.folder, ".git/hooks/post-receive"), 0o755);
  repos.elsewhere.git("remote", "add", "origin", forge.folder);
  const thread = await start("elsewhere", "echo b > a.txt");
  await thread.pressDiffButton(await thread.diff(), "Open PR", "Change a");
  assert.ok((await thread.shows(/^Pushed/)).content.includes(`(<${link}>)`));
});

test("the pull request of a deleted thread is no longer followed once it is closed", async () => {
  const thread = await start("app", "echo 1 > deleted.txt");
  const { number } = await openPullRequest(thread, "Nobody will hear of this");
  system.discord.world.deleteThread(thread.channel);
  await eventually(async () => (await system.probe(thread)).rows.length === 0);
  github.closePullRequest(number);
  await eventually(() => readFollowed(openHome(system.home), thread.id).state === "closed");
});
