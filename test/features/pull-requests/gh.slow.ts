/** Runs the first gh on the PATH, and the real git, against the stand-in for GitHub. */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, beforeEach, describe, test } from "node:test";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { readNews } from "../../../src/features/github/worker/news.ts";
import { createPullRequest, mergePullRequest } from "../../../src/features/pull-requests/worker/pull-requests.ts";
import { findOnGitHub, isOnGitHub, parseRemoteUrl } from "../../../src/features/github/worker/repository.ts";
import { makeRepo, repoAt, writeFiles } from "../../support/repo.ts";

const root = mkdtempSync(join(tmpdir(), "tiller-test-"));
const github = await startGitHub(join(root, "My Forge (v2)"));
const source = makeRepo(join(root, "source"));
const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: "1", ...github.env };
const { signal } = new AbortController();
writeFileSync(join(root, ".gitconfig"), "[user]\nname = test\nemail = test@example.invalid\n");

after(async () => {
  await github.close();
  rmSync(root, { recursive: true, force: true });
});

const git = (cwd, ...args) => execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();

let projects = 0;

/** A clone of a new repository, on the branch "fix". With `forkOwner`, it pushes to a fork. */
async function newProject(forkOwner) {
  const name = `app${++projects}`;
  const url = await github.addRepository(`acme/${name}`, source.folder);
  const pushUrl = forkOwner ? await github.addRepository(`${forkOwner}/${name}`, source.folder) : url;
  const folder = join(root, name);
  git(root, "clone", url, folder);
  git(folder, "switch", "-c", "fix");
  const request = {
    repository: parseRemoteUrl(url),
    headRepository: parseRemoteUrl(pushUrl),
    base: "main",
    branch: "fix",
  };
  return {
    name,
    folder,
    /** Commits the files, pushes the current branch, and returns the commit. */
    push(files) {
      for (const [path, text] of Object.entries(files)) repoAt(folder).write(path, text);
      git(folder, "add", ".");
      git(folder, "commit", "-m", "Change");
      git(folder, "push", pushUrl, "HEAD");
      return git(folder, "rev-parse", "HEAD");
    },
    create: (fields) => createPullRequest({ ...request, title: "Fix it", body: "", ...fields }, signal),
    mainLog() {
      git(folder, "fetch", "origin");
      return git(folder, "log", "--format=%s", "--topo-order", "origin/main").split("\n");
    },
  };
}

/** `poll` returns the news since its last call. */
async function newPullRequest(forkOwner) {
  const project = await newProject(forkOwner);
  const head = project.push({ "README.md": "fixed\n" });
  const { url, number } = await project.create();
  const seen = new Set();
  const poll = async () => {
    const { news } = await readNews(url, seen, signal);
    for (const { key } of news) seen.add(key);
    return news.map(({ kind, title, text }) => [kind, title, text]);
  };
  return { ...project, head, url, number, poll };
}

describe("gh", { skip: spawnSync("gh", ["--version"], { env }).status !== 0 && "gh is not installed" }, () => {
  // The worker's gh inherits this process's environment, which must hold no real login.
  beforeEach(() => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
  });

  test("a pull request is created once, with its text unchanged", async () => {
    const project = await newProject();
    project.push({ "a.txt": "a\n" });
    const changes = [];
    const stop = github.onChange((pull) => changes.push(pull));
    const text = { title: "--help $(id) {owner}", body: '@notes.txt\n\n"é" 🙂' };
    const { url, number, existed } = await project.create(text);
    assert.equal(url, `https://github.com/acme/${project.name}/pull/${number}`);
    assert.equal(existed, false);
    assert.deepEqual(await project.create(), { url, number, existed: true, isDraft: false });
    stop();
    assert.deepEqual(changes, [{ number, url, ...text, base: "main", branch: "fix", state: "open", isDraft: false }]);
    assert.deepEqual(github.pullRequests().at(-1), changes[0]);
  });

  test("a branch with special characters finds its existing pull request", async () => {
    const project = await newProject();
    const branch = "repo/a+b&c#{branch}";
    git(project.folder, "switch", "-c", branch);
    project.push({ "a.txt": "a\n" });
    const created = await project.create({ branch });
    assert.deepEqual(await project.create({ branch }), { ...created, existed: true });
  });

  test("a refusal to create a pull request says what is missing", async () => {
    const project = await newProject();
    await assert.rejects(project.create(), /fix is not on github\.com\. Push it first/);
    git(project.folder, "push", `git@github.com:acme/${project.name}`, "fix");
    await assert.rejects(project.create(), /no commits between main and fix/);
    await assert.rejects(project.create({ base: "trunk" }), /has no branch trunk/);
    const repository = parseRemoteUrl("https://github.com/acme/private");
    await assert.rejects(project.create({ repository }), /Not Found.*has access to acme\/private/);
  });

  test("a fork's branch is proposed to the parent, and merged there", async () => {
    const pull = await newPullRequest("ann");
    assert.match(pull.url, /github\.com\/acme\//);
    assert.equal((await pull.create()).existed, true);
    await mergePullRequest(pull.url, pull.head, signal);
    assert.deepEqual(pull.mainLog(), [`Fix it (#${pull.number})`, "Change", "First"]);
  });

  test("a failed check comes with its log when its run has finished, and again after a re-run", async () => {
    const { number, poll } = await newPullRequest();
    github.startCheck(number, "lint");
    github.failCheck(number, "test", "\x1b[31mexpected 2\x1b[0m\n\tat sum.ts:3");
    assert.deepEqual(await poll(), []);
    github.passCheck(number, "lint");
    const log = "Run test\nexpected 2\n\tat sum.ts:3\nProcess completed with exit code 1.";
    assert.deepEqual(await poll(), [["check-failed", "test", log]]);
    assert.deepEqual(await poll(), []);
    github.failCheck(number, "test", "");
    assert.deepEqual(await poll(), [["check-failed", "test", ""]]);
  });

  test("a push clears the checks, and passing is news once for each commit", async () => {
    const { url, number, poll, push } = await newPullRequest();
    github.failCheck(number, "test", "no");
    const head = push({ "a.txt": "a\n" });
    assert.deepEqual(await readNews(url, new Set(), signal), { state: "open", head, news: [] });
    github.passCheck(number, "test");
    assert.deepEqual(await poll(), [["checks-passed", "1 check passed", "test"]]);
    github.passCheck(number, "test");
    assert.deepEqual(await poll(), []);
    push({ "a.txt": "b\n" });
    github.passCheck(number, "test");
    assert.equal((await poll()).length, 1);
  });

  test("a check that was cancelled or failed is reported, and so is the run after it that passes", async () => {
    const { number, poll } = await newPullRequest();
    github.cancelCheck(number, "test");
    assert.deepEqual(await poll(), [["check-cancelled", "test", ""]]);
    for (let round = 0; round < 2; round++) {
      github.rerunWorkflow(number);
      github.failCheck(number, "test", "");
      assert.deepEqual(await poll(), [["check-failed", "test", ""]]);
      github.rerunWorkflow(number);
      github.passCheck(number, "test");
      assert.deepEqual(await poll(), [["checks-passed", "1 check passed", "test"]]);
    }
  });

  test("passing waits for a service that has yet to start its check", async () => {
    const { name, number, poll } = await newPullRequest();
    github.setSlowService(`acme/${name}`, true);
    github.passCheck(number, "test");
    assert.deepEqual(await poll(), []);
    github.setSlowService(`acme/${name}`, false);
    assert.equal((await poll())[0][0], "checks-passed");
  });

  test("a fine-grained token gets the checks from Actions, and the comments whatever else it lacks", async () => {
    const { name, number, poll } = await newPullRequest();
    github.denyPermissions(`acme/${name}`, ["checks"]);
    github.failCheck(number, "test", "expected 2");
    const [warning, failure] = await poll();
    assert.match(warning[1], /cannot read the checks of other apps\. .*gh auth login/);
    assert.deepEqual(failure, ["check-failed", "test", "Run test\nexpected 2\nProcess completed with exit code 1."]);
    github.passCheck(number, "test");
    assert.deepEqual(await poll(), [["checks-passed", "1 check passed", "CI"]]);

    github.denyPermissions(`acme/${name}`, ["checks", "statuses", "actions"]);
    github.comment(number, { author: "bo", body: "Hello" });
    const [wider, comment] = await poll();
    assert.match(wider[1], /cannot read the checks of other apps, commit statuses, or the runs of GitHub Actions/);
    assert.deepEqual(comment, ["comment", "bo commented", "Hello"]);
  });

  test("an ssh alias is resolved through ssh's configuration", async () => {
    const bin = join(root, "bin");
    const ssh = execFileSync("sh", ["-c", "command -v ssh"], { env, encoding: "utf8" }).trim();
    // ssh reads the configuration in the account's real home, whatever HOME says.
    writeFiles(bin, {
      config: "Host github-work github.com-ann\n  HostName ssh.github.com\nHost github.com\n  HostName relay.invalid\n",
      ssh: `#!/bin/sh\nexec ${ssh} -F '${bin}/config' "$@"\n`,
    });
    chmodSync(join(bin, "ssh"), 0o755);
    process.env.PATH = `${bin}:${env.PATH}`;
    for (const [urls, host] of [
      [["git@github-work:acme/app"], "github.com"],
      [["ssh://git@github.com-ann/acme/app.git"], "github.com"],
      [["git@github.com:acme/app"], "github.com"],
      [["short:acme/app", "github-work:acme/app"], "github.com"],
      [["https://github-work/acme/app"], undefined],
      [["git@gitlab.invalid:acme/app", "/srv/app"], undefined],
    ])
      assert.deepEqual(await findOnGitHub(urls, signal), host && { host, owner: "acme", name: "app" }, urls.join());
  });

  test("comments, an approval and the merge arrive in order", async () => {
    const { url, number, poll } = await newPullRequest();
    github.comment(number, { author: "ann", body: "Use tabs\r\nplease", path: "README.md", line: 1 });
    github.comment(number, { author: "bo", body: "Agreed 🙂" });
    github.approve(number, "ann");
    github.merge(number);
    assert.deepEqual(await poll(), [
      ["comment", "ann on README.md:1", "Use tabs\nplease"],
      ["comment", "bo commented", "Agreed 🙂"],
      ["approved", "ann approved", ""],
      ["merged", "Merged", ""],
    ]);
    assert.equal((await readNews(url, new Set(), signal)).state, "merged");
  });

  test("every page of comments and checks is read", async () => {
    const { number, poll } = await newPullRequest();
    const bodies = Array.from({ length: 205 }, (_, index) => `Comment ${index}`);
    for (const body of bodies) github.comment(number, { author: "ann", body });
    for (let index = 0; index < 101; index++) github.passCheck(number, `shard ${index}`);
    const news = await poll();
    assert.deepEqual(news.pop().slice(0, 2), ["checks-passed", "101 checks passed"]);
    assert.deepEqual(
      news.map(([, , text]) => text),
      bodies,
    );
  });

  test("a closed pull request is reported, and cannot be merged", async () => {
    const { url, number, head, poll } = await newPullRequest();
    github.closePullRequest(number);
    assert.deepEqual(await poll(), [["closed", "Closed without merging", ""]]);
    await assert.rejects(mergePullRequest(url, head, signal), /is closed/);
  });

  test("only the expected head is merged, and merging it twice does no harm", async () => {
    const { url, head, push, mainLog } = await newPullRequest();
    const newHead = push({ "a.txt": "a\n" });
    await assert.rejects(mergePullRequest(url, head, signal), /has new commits/);
    assert.deepEqual(mainLog(), ["First"]);
    await mergePullRequest(url, newHead, signal);
    await mergePullRequest(url, newHead, signal);
    assert.equal(mainLog().length, 4);
  });

  test("a merge uses a method that the repository allows", async () => {
    for (const method of ["squash", "rebase"]) {
      const { name, url, number, head, mainLog } = await newPullRequest();
      github.allowMergeMethods(`acme/${name}`, [method]);
      await mergePullRequest(url, head, signal);
      assert.deepEqual(mainLog(), [method === "squash" ? `Fix it (#${number})` : "Change", "First"]);
    }
  });

  test("a conflict stops the merge", async () => {
    const { folder, url, head, push } = await newPullRequest();
    git(folder, "switch", "main");
    push({ "README.md": "other\n" });
    await assert.rejects(mergePullRequest(url, head, signal), /has conflicts with its base/);
    assert.equal(github.pullRequests().at(-1).state, "open");
  });

  test("the user's settings for colour and tracing do not reach gh", async () => {
    Object.assign(process.env, { GH_FORCE_TTY: "80", CLICOLOR_FORCE: "1", GH_DEBUG: "api" });
    const { number, poll } = await newPullRequest();
    github.approve(number, "ann");
    assert.deepEqual(await poll(), [["approved", "ann approved", ""]]);
  });

  test("a missing or rejected login, a missing gh and an abort each have their own error", async () => {
    const read = (abort = signal) => readNews("https://github.com/acme/app/pull/1", new Set(), abort);
    await assert.rejects(read(AbortSignal.abort()), /gh was stopped/);
    process.env.GH_TOKEN = "expired";
    await assert.rejects(read(), /does not accept gh's login\. Run `gh auth login/);
    delete process.env.GH_TOKEN;
    await assert.rejects(read(), /gh is not logged in to github\.com\. Run `gh auth login/);
    process.env.PATH = root;
    await assert.rejects(read(), /gh is not installed/);
  });

  test("a host is GitHub if it is github.com, or gh is logged in to it", async () => {
    const config = join(root, "enterprise");
    cpSync(env.GH_CONFIG_DIR, config, { recursive: true });
    writeFileSync(join(config, "hosts.yml"), "ghe.invalid:\n  user: ann\n  oauth_token: none\n");
    Object.assign(process.env, { GH_CONFIG_DIR: config, GH_ENTERPRISE_TOKEN: "none" });
    const isGitHub = (host) => isOnGitHub({ host, owner: "acme", name: "app" }, signal);
    assert.deepEqual([await isGitHub("ghe.invalid"), await isGitHub("gitlab.invalid")], [true, false]);
    process.env.PATH = root;
    assert.deepEqual([await isGitHub("github.com"), await isGitHub("ghe.invalid")], [true, false]);
  });
});
