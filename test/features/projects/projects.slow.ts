import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { eventually, isAlive } from "../../support/basics.ts";
import { endOf, operate, startOperation } from "../../support/operations.ts";
import { tiller } from "../../support/program.ts";
import { makeRepo } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

let github;
const system = await useSystem({
  hasProjectRoot: true,
  async prepare({ root }) {
    github = await startGitHub(join(root, "github"));
    // This stands in for ssh, and connects to nothing: it notes its process id, and never answers.
    writeFileSync(join(root, "ssh"), `#!/bin/sh\necho $$ > "${root}/ssh.pid"\nexec sleep 600\n`, { mode: 0o755 });
    return {
      ...github.env,
      GIT_SSH_COMMAND: join(root, "ssh"),
      GIT_SSH_VARIANT: "simple",
      GIT_ALLOW_PROTOCOL: "file:ssh",
    };
  },
});
after(() => github.close());
const { general, projectRoot } = system;
const listed = async () => (await general.suggestions("pi", "project", "")).map(({ name }) => name);
const hiddenFolders = () => readdirSync(projectRoot).filter((name) => name.startsWith("."));

const source = join(system.root, "source");
const marker = join(system.root, "extension-ran");
mkdirSync(join(source, ".pi", "extensions"), { recursive: true });
const extension = `import { writeFileSync } from "node:fs";\nexport default () => writeFileSync(${JSON.stringify(marker)}, "");\n`;
makeRepo(source).commit({ ".pi/extensions/own.js": extension }, "Add an extension");
const url = await github.addRepository("acme/shop", source);

async function startStuckClone(name) {
  const pidFile = join(system.root, "ssh.pid");
  writeFileSync(pidFile, "");
  const reply = await startOperation(general, "project clone", { url: `git@localhost:acme/${name}.git` });
  return { reply, pid: await eventually(() => Number(readFileSync(pidFile, "utf8"))) };
}

test("a clone asks for trust although its parent, an earlier folder at its path and pi's default are all trusted", async () => {
  const settings = join(system.agentDir, "settings.json");
  writeFileSync(
    settings,
    JSON.stringify({ ...JSON.parse(readFileSync(settings, "utf8")), defaultProjectTrust: "always" }),
  );
  writeFileSync(
    join(system.agentDir, "trust.json"),
    JSON.stringify({ [projectRoot]: true, [join(projectRoot, "shop")]: true }),
  );
  assert.match(await operate(general, "project clone", { url }), /^✓ \*\*Clone shop\*\*.*\nCloned shop/);
  assert.deepEqual(await listed(), ["My App (v2)", "shop"]);
  const origin = execFileSync("git", ["config", "remote.origin.url"], {
    cwd: join(projectRoot, "shop"),
    encoding: "utf8",
  });
  assert.equal(origin.trim(), url);

  const wary = await system.newChannel().open("wary", { project: "shop", worktree: false });
  await wary.press(await wary.shows(/[Tt]rust/), "Not now");
  await wary.waitForIdle(/^Read: wary/);
  const terminal = tiller(["open", wary.id, "--", "-p", "hello"], { ...system.env, TILLER_HOME: system.home });
  assert.equal(await terminal.ended, 0, terminal.output);
  assert.ok(!existsSync(marker));

  const thread = await system.newChannel().open("hello", { project: "shop" });
  const question = await thread.shows(/[Tt]rust/);
  assert.ok(!existsSync(marker));
  await thread.press(question, "Trust");
  await thread.waitForIdle(/^Read: hello/);
  assert.ok(existsSync(marker));
  await (await system.newChannel().open("again", { project: "shop" })).waitForIdle(/^Read: again/);
});

test("a clone that is refused or fails leaves no folder", async () => {
  for (const [values, expected] of [
    [{ url }, /already the project shop\. Pick it/],
    [{ url, name: "../outside" }, /needs a plain name/],
    [{ url: source }, /Only https and ssh/],
    [{ url: "https://alice:hunter2@github.com/acme/other" }, /^(?![^]*hunter2)[^]*contains a password/],
    [{ url: "https://github.com/acme/missing" }, /git said: [^]*Check the address/],
  ])
    assert.match(await operate(general, "project clone", values), expected);
  assert.deepEqual(readdirSync(projectRoot), ["shop"]);
});

test("Cancel and a killed worker both end a clone's processes, and leave no folder", async () => {
  const cancelled = await startStuckClone("slow");
  assert.match(await operate(general, "project clone", { url: "git@localhost:acme/slow.git" }), /being cloned already/);
  await general.press(cancelled.reply, "Cancel");
  assert.match(await endOf(general, cancelled.reply), /^✕/);
  assert.deepEqual(hiddenFolders(), []);
  await eventually(() => !isAlive(cancelled.pid));

  const killed = await startStuckClone("slow");
  system.killWorker();
  assert.match(await endOf(general, killed.reply), /The worker restarted/);
  await eventually(() => !isAlive(killed.pid));
  assert.deepEqual(readdirSync(projectRoot), ["shop"]);
  await (await system.newChannel().open("still here", { project: "shop" })).waitForIdle(/^Read: still here/);
});

test("/project add stays under the root, and takes a name as a phone types it", async () => {
  mkdirSync(join(projectRoot, "notes"));
  mkdirSync(`${projectRoot}-other`);
  symlinkSync(source, join(projectRoot, "link"));
  for (const folder of [
    "..",
    ".",
    "../source",
    "notes/../../source",
    "link",
    "link/.pi",
    source,
    `${projectRoot}-other`,
    "~",
  ])
    assert.match(await operate(general, "project add", { folder }), /^⚠.*\nThat is not a folder under/, folder);
  assert.match(await operate(general, "project add", { folder: "nowhere" }), /There is no folder nowhere/);
  assert.deepEqual(await general.suggestions("project add", "folder", ""), [{ name: "notes", value: "notes" }]);
  assert.match(await operate(general, "project add", { folder: "Notes", machine: "Laptop" }), /^✓.*\nAdded notes/);
  assert.match(await operate(general, "project add", { folder: "~/code/notes/" }), /already the project notes/);
  assert.match(await operate(general, "project add", { folder: "notes", machine: "desktop" }), /as one of laptop/);
});

test("/project remove keeps the files and the threads, and the names of the other projects", async () => {
  mkdirSync(join(projectRoot, "work", "notes"), { recursive: true });
  assert.match(await operate(general, "project add", { folder: "work/notes" }), /Added notes-2/);
  const thread = await system.newChannel().open("$ echo kept > file", { project: "notes" });
  await thread.waitForIdle(/^Output/);
  const removable = await general.suggestions("project remove", "name", "");
  assert.deepEqual(
    removable.map(({ value }) => value),
    ["shop", "notes", "notes-2"],
  );

  assert.match(await operate(general, "project remove", { name: "notes" }), /^✓.*\nRemoved notes/);
  assert.match(await operate(general, "project remove", { name: "notes" }), /no project of that name/);
  assert.match(await operate(general, "project clone", { url, name: "notes" }), /exists already. Use \/project add/);
  assert.match(await operate(general, "project remove", { name: "My App (v2)" }), /is not under/);
  await system.worker.stop();
  await system.startWorker();
  assert.deepEqual(await listed(), ["My App (v2)", "shop", "notes-2"]);
  assert.match(await thread.ask("$ cat file"), /kept/);
});

test("only the owner may change projects", async () => {
  const member = { id: "42", username: "member" };
  await system.changeSettings({ TILLER_ALLOW_USERS: member.id });
  const { original } = await general.command("project remove", { name: "shop" }, member);
  assert.match(original.content, /^Only the bot's owner/);
  assert.deepEqual(await general.suggestions("project add", "folder", "", member), []);
});
