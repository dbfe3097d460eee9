// A new worktree: its base, submodules, included files and setup.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { makeRepo } from "../../support/repo.ts";
import { friend, thenShows, useProjects } from "../../support/projects.ts";

const LOCKED = {
  "package.json": JSON.stringify({ name: "x", scripts: { postinstall: "echo yes > installed" } }),
  "package-lock.json": JSON.stringify({ name: "x", lockfileVersion: 3, packages: { "": { name: "x" } } }),
};
const README = { "README.md": "old\n" };
let upstream;
const { system, repos, start, worktreeOf } = await useProjects(
  {
    based: { files: README, worktree: true },
    pinned: { files: README, worktree: true, base: "main" },
    included: {
      files: { ".gitignore": ".env*\nlocal/\ncache\n", ".worktreeinclude": "\uFEFF.env*\r\nlocal/\r\nplain\r\n" },
      worktree: true,
    },
    monorepo: { files: { ".gitignore": ".env\n", "web/.worktreeinclude": "/.env\n" }, within: "web", worktree: true },
    flaky: { files: README, worktree: true, setup: "echo trying; test -e ../../ready && echo done > built" },
    slow: { files: README, worktree: true, setup: "echo started-$((6*7)); cat ../../gate; echo yes > built" },
    locked: { files: LOCKED, worktree: true },
    refused: { files: LOCKED, worktree: true },
    nested: { files: README, worktree: true },
    plain: { files: null },
  },
  {
    env: {
      GIT_ALLOW_PROTOCOL: "file",
      npm_config_offline: "true",
      npm_config_update_notifier: "false",
      npm_config_audit: "false",
    },
    prepare({ based, pinned, nested }, { root, agentDir, model }) {
      model.configure(agentDir, {}, [{ id: "other-model" }]);
      upstream = makeRepo(join(root, "upstream"), README);
      for (const repo of [based, pinned]) {
        repo.git("remote", "add", "origin", upstream.folder);
        repo.git("fetch", "-q");
        repo.git("reset", "-q", "--hard", "origin/main");
      }
      upstream.git("branch", "release");
      upstream.commit({ "README.md": "new\n" });
      nested.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", upstream.folder, "lib");
      nested.git("commit", "-qm", "Add lib");
    },
  },
);
const open = (project, prompt, more) => system.newChannel().open(prompt, { project, ...more });

test("a worktree says where it starts, and warns of a branch that is behind or not the default", async () => {
  const behind = await start("based", "cat README.md");
  await behind.shows(/in a worktree on `tiller\/\d+`, from `main`\.$/);
  await behind.shows(/main, which is behind origin/);
  await behind.shows(/^Output: old/);
  repos.based.git("switch", "-qc", "wip");
  await (await start("based", "true")).shows(/starts from wip, which is not the default branch/);
  repos.based.git("switch", "-q", "main");
});

test("base: and the project's base are freshly fetched, and their commits are not the thread's changes", async () => {
  for (const [project, more] of [
    ["based", { base: "origin/main" }],
    ["pinned", {}],
  ]) {
    const thread = await start(project, "cat README.md", more);
    await thread.shows(/from `origin\/main`\.$/);
    await thread.shows(/^Output: new/);
    assert.match((await thread.diff()).content, /^\*\*No changes/);
    assert.equal(thread.count(/⚠/), 0);
    assert.equal(repos[project].read("README.md"), "old\n");
  }
  const release = await start("based", "cat README.md", { base: "release" });
  await release.shows(/starts from release, which is not the default/);
  for (const base of ["main", "release"])
    assert.match(await release.outcome("pi", { prompt: "x", base }), /only chooses where a new thread starts/);
  // A thread fetches into a store of its own, and the list has the branches that the user's repository knows.
  repos.based.git("fetch", "-q", "origin");
  assert.deepEqual(await release.suggestions("pi", "base", "rel"), [{ name: "release", value: "release" }]);
});

test("a mistyped base or model fails with the fix, and the thread can be started again", async () => {
  const thread = await open("based", "hello", { base: "mian" });
  await thread.shows(/Failed: .*there is no branch "mian"/);
  assert.match(await thread.outcome("pi", { prompt: "x", base: "--upload-pack=x" }), /there is no branch/);
  assert.match(await thread.outcome("pi", { prompt: "x", base: "main", model: "nope" }), /no model is called that/);
  assert.equal(await thread.outcome("pi", { prompt: "hello", base: "main", model: "other" }), "✓ Read by pi");
  await thread.waitForIdle(/^Read: hello$/);
  assert.equal(JSON.parse(system.requests.at(-1).raw).model, "other-model");
  await (await open("plain", "hello", { base: "main" })).shows(/not a git repository/);
  const { original } = await system.newChannel().command("pi", { prompt: "my words", base: "main", worktree: false });
  assert.match(original.content, /cannot go with[^]*> my words/);
});

test(".worktreeinclude copies what is both named and ignored, and follows no link", async () => {
  const repo = repos.included;
  for (const path of [".env", "local/deep/é.json", "cache", "plain"]) repo.write(path, path);
  symlinkSync(join(repo.folder, "cache"), join(repo.folder, ".env.link"));
  symlinkSync(upstream.folder, join(repo.folder, "local/out"));
  const thread = await start("included", "find . -name .git -prune -o ! -type d -print | LC_ALL=C sort | xargs");
  await thread.shows(/^Output: .\/.env .\/.gitignore .\/.worktreeinclude .\/local\/deep\/é.json$/);
  await thread.shows(/symbolic link is never followed: .env.link, local\/out/);
});

test("a project in a subfolder can have its own .worktreeinclude", async () => {
  for (const path of [".env", "web/.env"]) repos.monorepo.write(path, path);
  await (await start("web", "cat .env ../.env 2>/dev/null; true")).shows(/^Output: web\/.env$/);
});

test("submodules are checked out before pi's first message", async () => {
  const tools = [{ name: "read", args: { path: "lib/README.md" } }];
  system.script = (request) => (latestUserMessages(request).length > 0 ? { tools } : echoScript(request));
  await (await open("nested", "read it")).shows(/^Output: new/);
});

test("a failed setup offers Retry and Go on anyway when a command needs it, and /sh works meanwhile", async () => {
  const skipping = await open("flaky", "$ ls");
  await skipping.press(await skipping.shows(/setup did not finish/), "Go on anyway");
  await skipping.waitForIdle(/^Output: README.md$/);
  assert.equal(await skipping.ask("second"), "Read: second");

  const thread = await open("flaky", "first");
  await thread.waitForIdle(/^Read: first$/);
  await thread.say("$ cat built");
  const question = await thread.shows(/setup did not finish[^]*exit code 1[^]*trying/);
  const again = await thenShows(thread, () => thread.press(question, "Retry"), /setup did not finish/);
  assert.match(await thread.outcome("sh", { command: "touch ../../ready" }), /Exit code 0/);
  await thread.press(again, "Retry");
  await thread.waitForIdle(/^Output: done/);
  await thread.shows(/^\*\*Done[^]*✕ setup[^]*✓ setup[^]*✓ bash/);
  assert.equal(thread.count(/\n-# Changed/), 0);
});

/** The setup of `slow` ends when this is called. */
function holdSetup() {
  const gate = join(system.home, "gate");
  rmSync(gate, { force: true });
  execFileSync("mkfifo", [gate]);
  return () => writeFile(gate, "");
}

test("pi reads and answers while the setup runs, and its writes and a person's commands wait", async () => {
  const endSetup = holdSetup();
  const [read, write] = [
    { name: "read", args: { path: "README.md" } },
    { name: "write", args: { path: "README.md", content: "new\n" } },
  ];
  system.script = (request) => {
    const tool = { read, write }[latestUserMessages(request).at(-1)];
    return tool ? { tools: [tool] } : echoScript(request);
  };
  const thread = await open("slow", "read");
  await thread.waitForIdle(/^Output: old/);
  const sh = (await thread.command("sh", { command: "cat built" })).original;
  await thread.say("write");
  await thread.shows(/^\*\*Working[^]*▸ setup[^]*```\nstarted-42/);
  await thread.becomes(sh, /Waiting for echo started/);
  assert.equal(worktreeOf(thread).read("README.md"), "old\n");
  await endSetup();
  await thread.waitForIdle(/^Output: Successfully wrote[^]*Changed 1 file/);
  assert.match(await thread.settled(sh), /Exit code 0/);
});

test("Stop ends the setup that pi waits for, and the next command asks what to do", async () => {
  holdSetup();
  const thread = await open("slow", "$ touch never");
  const progress = await thread.shows(/^\*\*Working[^]*```\nstarted-42/);
  await thread.press(progress, "Stop");
  await thread.becomes(progress, /^\*\*Stopped/);
  await thread.say("$ ls");
  await thread.press(await thread.shows(/setup did not finish.*was stopped/), "Go on anyway");
  await thread.waitForIdle(/^Output: README.md$/);
});

test("a setup that /clear has ended starts again with no question", async () => {
  const endSetup = holdSetup();
  const thread = await open("slow", "hello");
  await thread.waitForIdle(/^Read: hello$/);
  await thread.command("clear");
  await thread.say("$ cat built");
  await thread.shows(/^\*\*Working[^]*```\nstarted-42/);
  await endSetup();
  await thread.waitForIdle(/^Output: yes/);
});

test("the lockfile's install is offered to the owner, whose answer is remembered", async () => {
  const first = await open("locked", "$ cat installed");
  const question = await first.shows(/\*\*Run\*\* `npm ci`/);
  assert.deepEqual(buttonsOf(question), ["Install", "Never", "Not now"]);
  assert.match((await first.press(question, "Install", friend)).original.content, /Only the bot's owner/);
  await first.press(question, "Install");
  await first.waitForIdle(/^Output: yes/);
  const second = await start("locked", "cat installed");
  assert.deepEqual([second.count(/^Output: yes/), second.count(/Run\*\*/)], [1, 0]);

  for (const answer of ["Not now", "Never"]) {
    const thread = await open("refused", "$ echo hello");
    await thread.press(await thread.shows(/`npm ci`/), answer);
    await thread.waitForIdle(/^Output: hello/);
  }
  const last = await start("refused", "true");
  assert.equal(last.count(/npm ci|setup/), 0);
  assert.ok(!existsSync(join(worktreeOf(last).folder, "installed")));
});
