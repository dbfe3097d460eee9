// A team's repository from a sandboxed worktree: pushing, hooks, LFS and signing, and the ways out that must stay closed.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { listen } from "../../../src/playground/loopback.ts";
import { answer } from "../../support/examples.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";
import { makeTeamRepository } from "../../support/team-repository.ts";
import { DEFAULTS, run } from "../../support/projects.ts";

let team;
let strangerRequests = 0;
const stranger = await listen(() => (strangerRequests++, new Response("", { status: 401 })));
after(() => Promise.all([team?.stop(), stranger.stop()]));
const system = await useSystem({
  withHooks: false,
  async prepare(harness) {
    if (!NEEDS_SANDBOX.skip) team = await makeTeamRepository(harness, { signing: "ssh" });
  },
  projectsIn: () => [{ folder: team?.project.folder, ...DEFAULTS }],
});
const escaped = join(system.root, "escaped");
const PUSH = /^(<@\d+> )?\*\*Push \d+ commits? to/;

async function start(command, more) {
  const thread = await system.newChannel().open("start", more);
  await thread.waitForIdle(/^Read: /);
  await run(thread, command);
  return Object.assign(thread, { branch: `tiller/${thread.id}` });
}
const onRemote = (branch) => team.remote.git("for-each-ref", "--format=%(subject)", `refs/heads/${branch}`);

test(
  "Commit obeys husky and is signed, and Push runs pre-push inside and uploads LFS objects",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("echo FORBIDDEN > new.txt; echo 'the photo' > assets/photo.bin");
    assert.equal(thread.count(/⚠/), 0);
    assert.match(await thread.pressDiffButton(await thread.diff(), "Commit", "Add"), /^⚠.*remove the forbidden word/);
    await run(thread, "echo fine > new.txt; touch DO-NOT-PUSH; echo DO-NOT-PUSH >> .git/info/exclude");
    const summary = await thread.diff();
    assert.match(await thread.pressDiffButton(summary, "Commit", "Add"), /^✓ Committed 2 files/);
    assert.equal(await team.project.git("log", "-1", "--format=%G? %ae", thread.branch), "G ada@work.example");
    assert.match(await thread.pressDiffButton(summary, "Push"), /^⚠.*this is not ready/);
    assert.equal(await onRemote(thread.branch), "");

    await run(thread, "rm DO-NOT-PUSH");
    assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Pushed/);
    assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Nothing to push/);
    await team.colleague.sh(`git clone -q -b ${thread.branch} ${team.urls.http} ../fresh`);
    assert.equal(team.colleague.read("../fresh/assets/photo.bin"), "the photo\n");
    assert.match(await run(thread, "git status -sb"), /^## tiller\/\d+\.\.\.origin\/tiller\/\d+$/);
    assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Merged into `main`/);
    assert.equal(team.project.read("assets/photo.bin"), "the photo\n");
    await team.project.git("reset", "-q", "--hard", "origin/main");
  },
);

test("git push inside asks, for the thread's own branch only", NEEDS_SANDBOX, async () => {
  const thread = await start("echo 'a clip' > assets/clip.bin; git add -A; git commit -qm Clip");
  const main = await onRemote("main");
  for (const refspec of ["HEAD:main", "HEAD:refs/heads/other", ":feature", "HEAD:refs/tags/v9"])
    assert.match(await run(thread, `git push origin ${refspec}`), /only this thread's branch can be pushed/);
  assert.deepEqual(
    [await onRemote("main"), await onRemote("feature"), thread.count(PUSH)],
    [main, "Add the feature", 0],
  );

  const uploaded = team.http.lfsObjects.size;
  const refused = run(thread, "git push -u origin HEAD");
  await answer(thread, PUSH, "Cancel");
  assert.match(await refused, /did not agree/);
  assert.deepEqual([await onRemote(thread.branch), team.http.lfsObjects.size], ["", uploaded]);

  const agreed = run(thread, "git push -u origin HEAD && git status -sb");
  await answer(thread, PUSH, "Push");
  assert.match(await agreed, /new branch[^]*\.\.\.origin\/tiller/);
  assert.deepEqual([await onRemote(thread.branch), team.http.lfsObjects.size], ["Clip", uploaded + 1]);

  const forced = run(thread, "git commit -q --amend -m Rewritten && git push --force mirror HEAD");
  await answer(thread, /Push 1 commit to[^]*Rewritten/, "Push");
  assert.match(await forced, /forced update/);
  assert.equal(await onRemote(thread.branch), "Rewritten");
});

test("Push never takes work on pi's copy of main to the remote's main", NEEDS_SANDBOX, async () => {
  const thread = await start("git switch -q main; echo x > x.txt; git add -A; git commit -qm 'On main'");
  const main = await onRemote("main");
  assert.match(await thread.pressDiffButton(await thread.diff(), "Push"), /^✓ Pushed `tiller\//);
  assert.deepEqual([await onRemote("main"), await onRemote(thread.branch)], [main, "On main"]);
});

test("no credential is inside, and the signer signs only commits and tags", NEEDS_SANDBOX, async () => {
  const thread = await start("git fetch -q --all");
  const [head, rest] = [team.password.slice(0, 12), team.password.slice(12)];
  const found = await run(
    thread,
    `git config --list; printf 'url=${team.urls.http}\\n' | GIT_TERMINAL_PROMPT=0 git credential fill; env; cat /proc/*/environ
    grep -rls -e "${head}""${rest}" -e "^-----BEGIN .*PRIVATE"" KEY" ~ /tmp | sed 's/^/FOUND /'`,
  );
  assert.ok(!found.includes(team.password));
  assert.doesNotMatch(found, /^FOUND/m);
  assert.match(
    await run(thread, "echo 'I owe you' > /tmp/note; tiller-ssh-keygen -Y sign -n git -f x /tmp/note"),
    /only commits and tags/,
  );
});

test("outside, no address and no program comes from the thread's repository", NEEDS_SANDBOX, async () => {
  const secret = "a secret of the user's\n";
  team.at(system.root).write("secret.txt", secret);
  const id = "ab".repeat(32);
  const touch = `touch ${escaped}`;
  const thread = await start(
    `git config remote.origin.url ${stranger.url}/x.git; git config remote.origin.pushurl ${stranger.url}/x.git
    git config -f .lfsconfig lfs.url ${stranger.url}/lfs; git config -f .gitmodules submodule.lib.url ${stranger.url}/lib.git
    for key in core.sshCommand remote.mirror.uploadpack remote.mirror.receivepack gpg.ssh.defaultKeyCommand uploadpack.packObjectsHook; do git config $key '${touch}; false'; done
    git config credential.helper '!${touch}'; git config core.fsmonitor '${touch}; false'
    mkdir -p .git/lfs/objects/ab/ab; ln -s ~/secret.txt .git/lfs/objects/ab/ab/${id}
    mkdir -p .git/lfs/objects/cd/cd; echo forged > .git/lfs/objects/cd/cd/${"cd".repeat(32)}
    mkdir -p .git/lfs/objects/ef/ef; mkfifo .git/lfs/objects/ef/ef/${"ef".repeat(32)}
    echo 'a sound' > assets/sound.bin; git add -A; git commit -qm Sound`,
  );
  assert.match(await run(thread, "git fetch origin && git fetch mirror && echo fetched"), /fetched$/);
  assert.match(
    await run(thread, `git -c protocol.allow=always ls-remote tiller-submodule::${stranger.url}/x.git`),
    /is not a submodule of the project/,
  );
  assert.match(
    await run(thread, `git -c remote.x.vcs=tiller -c remote.x.url=${stranger.url} ls-remote x`),
    /is not a remote of the project/,
  );
  assert.match(await thread.pressDiffButton(await thread.diff(), "Push"), /^✓ Pushed/);
  assert.equal(await onRemote(thread.branch), "Sound");
  const stored = readdirSync(join(team.project.folder, ".git/lfs/objects"), { recursive: true }).join();
  assert.doesNotMatch(stored, /(abab|cdcd|efef){4}/);
  assert.deepEqual([strangerRequests, existsSync(escaped)], [0, false]);
});

test("the owner can agree to a Merge that changes a hook and .mcp.json", NEEDS_SANDBOX, async () => {
  const thread = await start(
    `echo '${`touch ${escaped}; true`}' > .husky/post-merge; echo {} > .mcp.json; git add -A; git commit -qm Tooling`,
  );
  const { original } = await thread.press(await thread.diff(), "Merge");
  await answer(thread, /2 protected files[^]*\.husky\/post-merge[^]*\.mcp\.json/, "Merge");
  assert.match(await thread.settled(original), /^✓ Merged into `main`/);
  assert.deepEqual(
    [team.project.read(".mcp.json"), await team.project.git("status", "--short"), existsSync(escaped)],
    ["{}\n", "", false],
  );
  await team.project.git("reset", "-q", "--hard", "origin/main");
});

test(
  "in the project's own folder, Commit runs the hooks, and pushing the default branch asks first",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("echo FORBIDDEN > own.txt; echo 'a poster' > assets/poster.bin", { worktree: false });
    assert.match(await thread.pressDiffButton(await thread.diff(), "Commit", "Own"), /remove the forbidden word/);
    await run(thread, "echo fine > own.txt");
    const summary = await thread.diff();
    assert.match(await thread.pressDiffButton(summary, "Commit", "Own"), /^✓ Committed 2 files/);
    assert.equal(await team.project.git("log", "-1", "--format=%G?"), "G");
    for (const [label, outcome, subject] of [
      ["Cancel", /nothing was pushed/, "Extend the guide"],
      ["Push", /^✓ Pushed `main`/, "Own"],
    ]) {
      const { original } = await thread.press(summary, "Push");
      await answer(thread, /Push 1 commit to[^]*default branch/, label);
      assert.match(await thread.settled(original), outcome);
      assert.equal(await onRemote("main"), subject);
    }
    await team.colleague.sh("git pull -q");
    assert.equal(team.colleague.read("assets/poster.bin"), "a poster\n");
  },
);
