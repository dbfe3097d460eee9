// What a worktree gets of the user's uncommitted and ignored files, and its install.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { listen } from "../../../src/playground/loopback.ts";
import {
  DEFAULTS,
  friend,
  notesOf,
  numberedLines,
  run,
  thenShows,
  useDefaultProjects,
} from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const TOKEN = "token-of-the-private-registry";
let tarball;
const registry = await listen(({ headers }) =>
  headers.get("authorization") === `Bearer ${TOKEN}` ? new Response(tarball) : new Response("{}", { status: 401 }),
);
after(() => registry.stop());
const { host } = new URL(registry.url);

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", "gone.txt": "gone\n" };
const ignoring = { ".gitignore": ".env*\nnode_modules\n", "web/index.js": "" };
function npmProject(manifest, packages = {}) {
  const lock = { name: "x", lockfileVersion: 3, packages: { "": { name: "x", ...manifest }, ...packages } };
  return {
    ...ignoring,
    "package.json": JSON.stringify({ name: "x", ...manifest }),
    "package-lock.json": JSON.stringify(lock),
  };
}
const { system, repos, start, worktreeOf } = await useDefaultProjects(
  {
    solo: { files },
    edited: { files },
    slow: { files },
    env: { files: ignoring },
    declined: { files: ignoring },
    installs: { files: npmProject({ scripts: { postinstall: "echo yes > node_modules.txt" } }) },
    broken: { files: npmProject({ scripts: { postinstall: "echo no-compiler; exit 3" } }) },
    private: {
      files: npmProject(
        { dependencies: { tiny: "1.0.0" } },
        { "node_modules/tiny": { version: "1.0.0", resolved: `${registry.url}/tiny.tgz` } },
      ),
      sandbox: { ...DEFAULTS.sandbox, hosts: [host] },
    },
  },
  {
    env: { npm_config_update_notifier: "false", npm_config_audit: "false", npm_config_fund: "false" },
    prepare(_repos, { root }) {
      writeFiles(root, {
        "tarball/package/package.json": '{"name":"tiny","version":"1.0.0"}',
        ".npmrc": `registry=${registry.url}/\n//${host}/:_authToken=${TOKEN}\n//other.example/:_authToken=another-token\n`,
      });
      tarball = execFileSync("tar", ["cz", "package"], { cwd: join(root, "tarball") });
    },
  },
);
const OFFER = /^\*\*The project's folder has uncommitted changes/;
const bring = async (thread, offer) => thread.settled((await thread.press(offer, "Bring my changes")).original);

test("uncommitted changes are named, brought, and accepted by Merge", NEEDS_SANDBOX, async () => {
  const { solo } = repos;
  solo.write("a.txt", solo.read("a.txt").replace("line 1\n", "mine\n"));
  solo.write("new é.bin", Buffer.from([0, 255, 1]));
  solo.git("rm", "-q", "gone.txt");
  const status = solo.git("status", "--short");
  const thread = await start("solo", "sed -i.bak 's/line 20/pi/' a.txt; rm a.txt.bak");
  assert.match(notesOf(system), /uncommitted changes.*\["a\.txt","gone\.txt","new é\.bin"\]/);
  const offer = await thread.shows(OFFER);
  assert.match(await bring(thread, offer), /^✓ Brought your changes to 3 files/);
  assert.match(await bring(thread, offer), /^✓ Nothing to bring/);
  assert.equal(solo.git("status", "--short"), status);

  solo.write("a.txt", solo.read("a.txt").replace("mine", "mine, again"));
  assert.match(await bring(thread, offer), /^✓ Brought your changes to 1 file/);
  const both = numberedLines(20).replace("line 1\n", "mine, again\n").replace("line 20", "pi");
  assert.equal(worktreeOf(thread).read("a.txt"), both);
  await run(thread, "true");
  assert.match(notesOf(system), /has brought their uncommitted changes/);

  solo.write("b.txt", "not brought\n");
  const summary = await thread.diff();
  await thread.pressDiffButton(summary, "Commit", "Both");
  assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Merged into `main`/);
  assert.deepEqual([solo.read("a.txt"), solo.git("status", "--short")], [both, " M b.txt"]);
  assert.equal(solo.git("ls-files", "gone.txt", "*.bin"), '"new \\303\\251.bin"');
});

test("an old offer shows the new list, a conflict is named, and a later edit stops Merge", NEEDS_SANDBOX, async () => {
  const { edited } = repos;
  edited.write("b.txt", "mine\n");
  const thread = await start("edited", "echo pi > b.txt");
  const old = await thread.shows(OFFER);
  edited.write("c.txt", "c\n");
  const offer = await thenShows(
    thread,
    async () => assert.match(await bring(thread, old), /nothing was brought/),
    OFFER,
  );
  assert.ok(offer.content.includes("c.txt") && !existsSync(join(worktreeOf(thread).folder, "c.txt")));
  await bring(thread, offer);
  await thread.shows(/Your changes conflict[^]*b\.txt/);
  assert.match(worktreeOf(thread).read("b.txt"), /^<{7}.*\npi\n={7}\nmine\n/);

  await run(thread, "echo both > b.txt; git add -A; git commit -qm Both");
  edited.write("c.txt", "edited since\n");
  const summary = await thread.diff();
  assert.match(await thread.pressDiffButton(summary, "Merge"), /^⚠.*work may be in the way/);
  assert.deepEqual(
    [edited.read("b.txt"), edited.read("c.txt"), edited.git("status", "--short")],
    ["mine\n", "edited since\n", " M b.txt\n?? c.txt"],
  );
});

test("a thread with no work of its own hears of changes that the user makes later", NEEDS_SANDBOX, async () => {
  repos.edited.git("checkout", "-q", ".");
  rmSync(join(repos.edited.folder, "c.txt"));
  const thread = await start("edited", "true");
  assert.equal(thread.count(OFFER), 0);
  repos.edited.write("b.txt", "later\n");
  assert.match(await run(thread, "true"), /\[About your working directory: .*uncommitted changes.*\["b\.txt"\]/);
  assert.doesNotMatch(await run(thread, "true"), /uncommitted/);
  assert.equal(thread.count(OFFER), 1);
});

test("messages do not wait while the user's changes are still being listed", NEEDS_SANDBOX, async () => {
  const { slow } = repos;
  const thread = await start("slow", "true");
  slow.write("b.txt", "later\n");
  // git waits at this named pipe until something opens it for writing.
  const [pipe, movedPipe] = [join(slow.folder, "new", ".gitignore"), join(system.root, "pipe")];
  mkdirSync(join(slow.folder, "new"));
  execFileSync("mkfifo", [pipe]);
  try {
    for (const text of ["one", "two", "three"]) assert.match(await thread.ask(text), new RegExp(`^Read: .*${text}`));
    assert.equal(thread.count(OFFER), 0);
  } finally {
    renameSync(pipe, movedPipe);
    closeSync(openSync(movedPipe, "r+"));
  }
  await thread.shows(OFFER);
  await run(thread, "true");
  assert.match(notesOf(system), /uncommitted changes.*\["b\.txt"\]/);
  assert.equal(thread.count(OFFER), 1);
});

test("the owner is asked once about env files, and the task does not wait", NEEDS_SANDBOX, async () => {
  const { env, declined } = repos;
  for (const repo of [env, declined])
    for (const path of [".env", "web/.env.local", "node_modules/x/.env"]) repo.write(path, "A=1\n");
  const list = "find . -name '.env*' | sort | xargs";
  const [first, second] = [await start("env", list), await start("env", "true")];
  const question = await first.shows(/Copy the project's env files[^]*`\.env`\n.*`web\/\.env\.local`\n-#/);
  assert.deepEqual([first.count(/^Output: \.\/\.env/), second.count(/env files/)], [0, 0]);
  assert.match((await first.press(question, "Copy them", friend)).original.content, /owner/);
  assert.match(await first.settled((await first.press(question, "Copy them")).original), /^✓ Copied 2 env files/);
  assert.equal(await run(first, list), "./.env ./web/.env.local");
  await (await start("env", list)).shows(/^Output: \.\/\.env \.\/web\/\.env\.local$/);

  const asked = await start("declined", "true");
  await asked.settled((await asked.press(await asked.shows(/env files/), "Don't copy")).original);
  const later = await start("declined", `${list}; cat "${declined.folder}/.env"`);
  assert.equal(later.count(/A=1|Copy the/), 0);
});

test(
  "the lockfile's install runs without a question, and again when the base changes the lockfile",
  NEEDS_SANDBOX,
  async () => {
    repos.installs.write(".git/info/exclude", "node_modules.txt\n");
    const thread = await start("installs", "cat node_modules.txt");
    await thread.shows(/^Output: yes/);
    repos.installs.commit(npmProject({ version: "2.0.0", scripts: { postinstall: "echo again > node_modules.txt" } }));
    assert.equal(await run(thread, "cat node_modules.txt"), "again");
  },
);

test("a brought manifest is installed, and pi hears of it although its session was closed", NEEDS_SANDBOX, async () => {
  const brought = npmProject({ version: "3.0.0", scripts: { postinstall: "echo brought > node_modules.txt" } });
  writeFiles(repos.installs.folder, brought);
  const thread = await start("installs", "true");
  assert.match(await bring(thread, await thread.shows(OFFER)), /^✓ Brought your changes to 2 files/);
  await system.worker.stop();
  await system.startWorker();
  assert.equal(await run(thread, "cat node_modules.txt"), "brought");
  assert.match(notesOf(system), /has brought their uncommitted changes/);
});

test("if the install fails, pi is told and its command goes on", NEEDS_SANDBOX, async () => {
  const thread = await start("broken", "echo went on");
  await thread.shows(/npm ci ended with exit code 3\. pi is told/);
  assert.match(
    system.requests.at(-1).messages.at(-1).text,
    /^went on[^]*`npm ci`, ended with exit code 3[^]*no-compiler/,
  );
});

test(
  "the credential of a registry that refuses the install is offered once, and only that one is passed in",
  NEEDS_SANDBOX,
  async () => {
    const tokens = 'grep -c authToken "$npm_config_userconfig"';
    const [first, second] = [await start("private", tokens), await start("private", "true")];
    await first.shows(/^Output: 0/);
    const offer = await first.shows(new RegExp(`A registry refused the install.*${host}`));
    assert.equal(second.count(/A registry refused/), 0);
    assert.match(await first.settled((await first.press(offer, "Pass in the credential")).original), /^✓ Passed in/);
    assert.equal(await run(first, `ls node_modules; ${tokens}`), "tiny\n1");
    await (await start("private", "ls node_modules")).shows(/^Output: tiny$/);
  },
);
