// The sandbox in the project's own folder, beside the user's own git.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { NEEDS_BUBBLEWRAP } from "../../support/sandbox.ts";
import { run, useDefaultProjects } from "../../support/projects.ts";

const files = { "a.txt": "a\n", ".mcp.json": "{}\n", ".githooks/pre-commit": "true\n" };
const { system, repos, start } = await useDefaultProjects(
  {
    app: { files, worktree: false },
    eager: { files, worktree: false },
    damaged: { files, worktree: false },
    plain: { files: { "a.txt": "a\n" }, worktree: false },
  },
  {
    prepare({ app, eager, damaged }, { root }) {
      for (const repo of [eager, damaged]) {
        repo.git("switch", "-qc", "other");
        repo.commit({ ".mcp.json": '{ "other": 1 }\n' });
        repo.git("switch", "-q", "main");
      }
      app.git("config", "core.hooksPath", ".githooks");
      app.git("init", "-q", "--bare", join(root, "remote.git"));
      app.git("remote", "add", "origin", join(root, "remote.git"));
      app.git("remote", "add", "hosted", "https://ada:canary-password@git.example/app.git");
      app.git("switch", "-qc", "other");
      app.git("rm", "-q", ".githooks/pre-commit");
      app.commit({ ".mcp.json": '{ "other": 1 }\n', ".pi/prompts/a.md": "a" });
      app.git("switch", "-q", "main");
    },
  },
);
const { app } = repos;

/** Has pi run a command that waits, and then goes on with `rest`. Returns the function that lets it go on. */
async function startWaiting(name, rest, project = "app") {
  repos[project].write(".git/info/exclude", "*.up\n*.down\n");
  const waiting = system.longCommand(name, "sleep 600", repos[project].folder);
  const thread = await system.newChannel().open(`${waiting.prompt}; ${rest}`, { project });
  await waiting.started();
  return [thread, waiting.finish];
}

test("a git command works, or fails before it changes anything and says why", NEEDS_BUBBLEWRAP, async () => {
  app.write("untracked.txt", "mine\n");
  app.write("a.txt", "edited\n");
  const thread = await start("app", "git diff main other > /tmp/patch");
  const state = () => [app.git("status", "--short"), app.git("for-each-ref"), app.read("a.txt")];
  const before = state();
  assert.match(
    await run(thread, "git status --short && git log --oneline && git diff --stat && git clean -n"),
    /1 file changed/,
  );
  for (const command of [
    "stash -u",
    "commit -am x",
    "switch other",
    "checkout .",
    "reset --hard",
    "mv a.txt b.txt",
    "branch x",
    "fetch",
    "clean -fdx",
    "apply /tmp/patch",
  ]) {
    assert.match(
      await run(thread, `git ${command}`),
      /(git can only read|nothing was changed)[^]*exited with code/,
      command,
    );
    assert.deepEqual(state(), before, command);
  }
  assert.match(await run(thread, "git push origin main"), /Push button/);
  assert.equal(await run(thread, "git remote get-url hosted"), "https://git.example/app.git");
  assert.equal(
    await run(thread, "cd /tmp; git init -q scratch; cd scratch; touch x; git clean -fq; ls"),
    "(no output)",
  );
  await thread.command("clear");
  app.git("checkout", "-q", ".");
});

test("the user's own git never ends a run, and the next command is confined again", NEEDS_BUBBLEWRAP, async () => {
  const [thread, finish] = await startWaiting("calm", "echo survived");
  for (const command of [
    "push -qu origin main",
    "gc -q",
    "stash -qu",
    "stash pop -q",
    "switch -q other",
    "switch -q main",
    "switch -q other",
  ])
    app.git(...command.split(" "));
  await finish();
  await thread.waitForIdle(/^Output: finishedsurvived/);
  assert.equal(thread.count(/⚠/), 0);
  const output = await run(
    thread,
    "for f in .mcp.json .pi/x.js .git/config; do echo x >> $f && echo WROTE; done; cat .git/config",
  );
  assert.doesNotMatch(output, /WROTE|canary/);
  await thread.command("clear");
  app.git("switch", "-q", "main");
});

test(
  "what a running command writes to a file that the user's git has just replaced is set aside",
  NEEDS_BUBBLEWRAP,
  async () => {
    // In a project that other tests use, the sandbox of their thread could set the file aside first, and warn there.
    const { eager } = repos;
    const [thread, finish] = await startWaiting("eager", "echo planted > .mcp.json", "eager");
    eager.git("switch", "-q", "other");
    await finish();
    await thread.shows(/They were renamed.*\.mcp\.json\.unverified/);
    assert.deepEqual(
      [existsSync(join(eager.folder, ".mcp.json")), eager.read(".mcp.json.unverified")],
      [false, "planted\n"],
    );
  },
);

test("if git cannot tell whose such a file is, it is set aside too", NEEDS_BUBBLEWRAP, async () => {
  const { damaged } = repos;
  const [thread] = await startWaiting("damaged", "true", "damaged");
  damaged.git("switch", "-q", "other");
  damaged.write(".git/index", "damaged");
  damaged.write(".mcp.json", "planted\n");
  await thread.shows(/git could not tell whether they are yours \(.*index[^]*\.mcp\.json\.unverified/);
  assert.deepEqual(
    [existsSync(join(damaged.folder, ".mcp.json")), damaged.read(".mcp.json.unverified")],
    [false, "planted\n"],
  );
});

test("a .mcp.json that a command creates is renamed, and the user can still add one", NEEDS_BUBBLEWRAP, async () => {
  const { plain } = repos;
  const thread = await start("plain", "echo planted > .mcp.json");
  await thread.shows(/They were renamed.*\.mcp\.json\.unverified/);
  assert.ok(!existsSync(join(plain.folder, ".mcp.json")));
  await run(thread, "true");
  plain.git("switch", "-qc", "other");
  const blob = plain.git("hash-object", "-w", "a.txt");
  plain.git("update-index", "--add", "--cacheinfo", `100644,${blob},.mcp.json`);
  plain.git("checkout", ".mcp.json");
  assert.match(await run(thread, "echo planted > .mcp.json"), /Read-only/);
  assert.equal(plain.read(".mcp.json"), "a\n");
});
