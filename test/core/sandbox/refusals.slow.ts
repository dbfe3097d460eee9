// A sandbox that cannot start: nothing runs until it is fixed, or the owner agrees to do without.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { openHome } from "../../../src/host/home.ts";
import { Grants } from "../../../src/worker/sandbox/grants.ts";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { makeRepo } from "../../support/repo.ts";
import { NEEDS_BUBBLEWRAP } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";

const PATH = mkdtempSync(join(tmpdir(), "tiller-path-"));
const install = (name) => symlinkSync(execFileSync("which", [name], { encoding: "utf8" }).trim(), join(PATH, name));
for (const name of "ps git touch sleep sh mktemp mkdir tee grep cp rm".split(" ")) install(name);
after(() => rmSync(PATH, { recursive: true }));

const friend = { id: "42", username: "friend" };
const required = { hosts: [], write: [] };
const byDefault = { ...required, isDefault: true };
const system = await useSystem({
  env: { PATH },
  settings: { TILLER_ALLOW_USERS: friend.id },
  projectsIn: ({ root }) => [
    { sandbox: required },
    { name: "home", folder: root, sandbox: required },
    ...["one", "two"].map((name) => ({
      folder: makeRepo(join(root, name)).folder,
      worktree: true,
      sandbox: byDefault,
    })),
  ],
});
const thread = system.newThread();
const ran = join(system.folder, "ran");
const open = (project, prompt) => system.newChannel().open(prompt, { project });
/** Only a command outside the sandbox can see this folder. */
const WHERE = `$ test -e "${system.folder}" && echo outside || echo inside`;

test(
  "by default, messages wait for the owner, whose answer holds for that project only",
  NEEDS_BUBBLEWRAP,
  async () => {
    const [first, second] = [await open("one", WHERE), await open("one", WHERE)];
    const question = await first.shows(/The sandbox cannot start for one[^]*bubblewrap is not installed.*apt install/);
    await second.shows(/The sandbox cannot start for one/);
    assert.deepEqual(buttonsOf(question), ["Try again", "Run without the sandbox"]);
    assert.match((await first.press(question, "Run without the sandbox", friend)).original.content, /owner/);
    assert.deepEqual(system.requests, []);
    await first.press(question, "Run without the sandbox");
    await first.waitForIdle(/^Output: outside/);
    await second.waitForIdle(/^Output: outside/);
    assert.match(await first.status(), /Sandbox: .*unavailable/);
    const third = await open("one", WHERE);
    await third.waitForIdle(/^Output: outside/);
    assert.equal(third.count(/cannot start/), 0);

    const other = await open("two", WHERE);
    const asked = await other.shows(/The sandbox cannot start for two/);
    await other.command("stop");
    await other.becomes(asked, /Closed by Stop/);
  },
);

test(
  "a setting that asks for the sandbox is never overridden, and the message goes on once it works",
  NEEDS_BUBBLEWRAP,
  async () => {
    const receipt = await thread.say("$ touch ran");
    const question = await thread.shows(/bubblewrap is not installed/);
    assert.deepEqual(buttonsOf(question), ["Try again"]);
    const refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    writeFileSync(join(PATH, "bwrap"), refusal, { mode: 0o755 });
    await thread.press(question, "Try again");
    await thread.shows(/(kernel setting|create namespaces).*uid map/);
    // The owner's earlier answer was about another cause.
    const waived = await open("one", WHERE);
    await waived.shows(/cannot start for one[^]*uid map/);
    assert.ok(!existsSync(ran));

    rmSync(join(PATH, "bwrap"));
    install("bwrap");
    assert.equal(await thread.settled(receipt), "✓ Read by pi");
    await thread.waitForIdle(/^Output/);
    assert.ok(existsSync(ran));
    await waived.waitForIdle(/^Output: inside/);
    assert.match(await waived.status(), /Sandbox: on/);
    assert.deepEqual(new Grants(openHome(system.home), join(system.root, "one")).list("no-sandbox"), []);
  },
);

test("a command runs after another has killed the sandbox", NEEDS_BUBBLEWRAP, async () => {
  assert.match(await thread.ask("$ kill -9 -1"), /The sandbox ended because a command ended it/);
  assert.match(await thread.ask("$ echo again"), /^Output: again\n[^]*The sandbox was restarted/);
});

test("after kill -9 of the worker, no sandboxed process and no placeholder is left", NEEDS_BUBBLEWRAP, async () => {
  const mark = `sleep 600.${process.pid}`;
  await thread.ask(`$ ${mark} > /dev/null &`);
  assert.ok(existsSync(join(system.folder, ".pi")));
  system.killWorker();
  await eventually(() => !execFileSync("ps", ["axww"], { encoding: "utf8" }).includes(mark));
  await eventually(() => !existsSync(join(system.folder, ".pi")));
});

test("the user's home folder is refused as a project, and so is a .pi that is a link", NEEDS_BUBBLEWRAP, async () => {
  const inHome = await system.newChannel().open("$ touch ran", { project: "home" });
  await inHome.shows(/cannot start for home[^]*contains your home folder/);
  mkdirSync(join(system.folder, "settings"));
  symlinkSync("settings", join(system.folder, ".pi"));
  const linked = system.newThread();
  await linked.say("hello");
  await linked.shows(/\.pi is a symbolic link/);
});
