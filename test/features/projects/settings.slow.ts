// `env` and `/project settings`, with the real `tiller start`, its settings file and its log.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import { join } from "node:path";
import { after, test } from "node:test";
import { MessageFlags } from "discord-api-types/v10";
import { buttonsOf } from "../../support/channel-driver.ts";
import { startHarness } from "../../support/harness.ts";
import { laptopEnvironment } from "../../support/laptop.ts";
import { changeSetting, endOf, filesWith, openSettings } from "../../support/operations.ts";
import { runTiller, spawnTiller } from "../../support/program.ts";
import { friend, run } from "../../support/projects.ts";
import { makeRepo, repoAt, writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const SECRETS = { passedOn: "q7Zk2Lw9Xr4Tb8Nc", written: "h3Vd8Jm1Qs6Yf0Pa5Ge", unnamed: "Zx81kQp2Lm94Ws7Rt3Vb6Ny5" };
const harness = await startHarness({ withHooks: false });
harness.model.configure(harness.agentDir, { cost: { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 } });
const names = ["boxed", "open", "extra"];
const repos = Object.fromEntries(
  names.map((name) => [name, makeRepo(join(harness.root, name), { ".gitignore": "*.out" })]),
);
const settingsFile = join(harness.home, "settings.json");
const common = {
  setup: 'echo "$STAGE $DB_PASSWORD" > setup.out',
  env: {
    STAGE: "staging",
    DB_PASSWORD: "$MY_SHELL_PASSWORD",
    SERVICE_TOKEN: SECRETS.written,
    BLOB: SECRETS.unnamed,
    PATH: "/opt/tools:$PATH",
    MISSING: "$NOT_EXPORTED",
    RENAMED: "$ALSO_THE_BOT_TOKEN",
  },
};
const projects = [
  { path: repos.boxed.folder, ...common },
  { path: repos.open.folder, sandbox: false, ...common },
];
writeFiles(harness.home, { "settings.json": `// My settings.\n${JSON.stringify({ projects }, null, 4)}\n` });
const env = {
  ...laptopEnvironment(harness, 0),
  TILLER_LOG: "debug",
  TILLER_ALLOW_USERS: friend.id,
  MY_SHELL_PASSWORD: SECRETS.passedOn,
  ALSO_THE_BOT_TOKEN: harness.discord.world.botToken,
};

let program;
async function start() {
  program = spawnTiller(["start", ...names.map((name) => repos[name].folder)], env);
  const [, url] = await program.prints(/listens on (\S+)\./);
  harness.discord.client.endpoint = `${url}/interactions`;
}
await start();
after(() => program.ctrlC().then(() => harness.dispose()));

const worktreeOf = (thread) => repoAt(join(harness.home, "worktrees", thread.id));
const threads = {};
async function threadIn(project) {
  threads[project] ??= await harness.newChannel().open("hello", { project });
  await threads[project].waitForIdle(/^Read: hello/);
  return threads[project];
}

for (const [project, options] of [
  ["boxed", NEEDS_SANDBOX],
  ["open", {}],
])
  test(
    `in ${project}, env reaches the setup, pi's commands, /sh and hooks, and its secrets are hidden`,
    options,
    async () => {
      const hook = ".git/hooks/pre-commit";
      repos[project].write(hook, '#!/bin/sh\necho "$STAGE $DB_PASSWORD" > hook.out\n');
      chmodSync(join(repos[project].folder, hook), 0o755);
      const thread = await threadIn(project);
      const print = 'echo "$STAGE, $DB_PASSWORD, $SERVICE_TOKEN, $BLOB, ${MISSING-unset}, ${RENAMED-unset}"';
      const output = await run(thread, `${print}; echo $PATH; touch new.txt`);
      assert.match(output, new RegExp(`^staging, ${Object.values(SECRETS).join(", ")}, unset, unset\n.*/opt/tools:`));
      const newMessages = thread.trackNewMessages();
      await thread.command("sh", { command: print });
      const hidden = /staging, \[hidden\], \[hidden\], \[hidden\], unset, unset/;
      await thread.until(() => newMessages().some(({ content }) => hidden.test(content)));
      assert.match(await thread.pressDiffButton(await thread.diff(), "Commit", "Add a file"), /^✓ Committed/);
      for (const file of ["setup.out", "hook.out"])
        assert.equal(worktreeOf(thread).read(file), `staging ${SECRETS.passedOn}\n`, file);
      assert.equal(thread.count(/MISSING is not set, .*\$NOT\\_EXPORTED, which the worker does not have/), 1);

      await thread.outcome("fork");
      const { output: status } = await runTiller(["status", "--json"], env);
      for (const secret of Object.values(SECRETS)) {
        assert.ok(![status, program.output, ...thread.shown].join().includes(secret));
        for (const folder of ["threads", "edge", "logs", "running"])
          assert.deepEqual(filesWith(join(harness.home, folder), secret), []);
      }
      // The history that a fork copies has what pi has read, but its record has no variable.
      assert.deepEqual(filesWith(join(harness.home, "forks"), "NOT_EXPORTED"), []);
    },
  );

test("a change reaches a running session, and no value is stored on the edge or logged", async () => {
  const thread = await threadIn("open");
  assert.match((await thread.command("project settings", {}, friend)).original.content, /owner/);
  const menu = await openSettings(thread);
  assert.ok(menu.flags & MessageFlags.Ephemeral);
  assert.match(
    menu.content,
    /Settings of open[^]*STAGE=staging\n {2}DB_PASSWORD=\$MY_SHELL_PASSWORD\n {2}SERVICE_TOKEN=\[hidden\]\n {2}BLOB=\[hidden\]/,
  );
  assert.ok(!buttonsOf(menu).includes("Change the sandbox's hosts"));

  const [secret, region, command] = ["mN4rT7wQ1zK8xB2c", "ordinary-region-name", "make unusual-target-name"];
  assert.match(await changeSetting(thread, menu, "Set variables", `API_KEY=${secret}\nREGION=${region}`), /Saved env/);
  assert.match(menu.content, new RegExp(`API_KEY=\\[hidden\\]\n {2}REGION=${region}`));
  await thread.press(menu, "Remove a variable");
  await thread.press(menu, "STAGE");
  await thread.becomes(menu, /Removed STAGE/);
  assert.equal(await run(thread, 'echo "$API_KEY $REGION ${STAGE-unset}"'), `${secret} ${region} unset`);
  await thread.shows(new RegExp(`^Output: \\[hidden\\] ${region}`));

  const unshown = "never-in-a-thread";
  await changeSetting(thread, menu, "Set variables", `PLAIN=${unshown}`);
  assert.match(await changeSetting(thread, menu, "Change setup", `\`${command}\``), new RegExp(`setup: ${command}\n`));
  await program.ctrlC();
  const earlierOutput = program.output;
  await start();
  assert.match(await endOf(thread, menu), /^✓.*\nSaved env and setup\.$|^⚠.*\nThe worker restarted/);
  assert.match((await openSettings(thread)).content, new RegExp(`setup: ${command}\n[^]*PLAIN=${unshown}`));
  assert.ok(filesWith(join(harness.home, "edge"), "Settings of open").length > 0);
  for (const value of [secret, unshown, command]) {
    assert.ok(!(earlierOutput + program.output).includes(value), value);
    for (const folder of ["edge", "logs"]) assert.deepEqual(filesWith(join(harness.home, folder), value), [], value);
  }
  assert.match(readFileSync(settingsFile, "utf8"), /^\/\/ My settings\.\n\{\n {4}"projects"[^]*\n {16}"PLAIN": "never/);
});

test("a project from the command line gets a check, a base and a cap, and a bad value is asked for again", async () => {
  repos.extra.git("switch", "-qc", "dev");
  repos.extra.commit({ "dev.txt": "on dev\n" });
  repos.extra.git("switch", "-q", "main");
  const channel = harness.newChannel();
  const menu = await openSettings(channel, { project: "extra" });
  assert.match(await changeSetting(channel, menu, "Change the base", "my branch"), /Not saved: base must be the name/);
  const form = await channel.press(menu, "Answer");
  assert.equal(form.callback.data.components[0].component.value, "my branch");
  await channel.fillIn(form, "deve");
  await channel.becomes(menu, /Saved base\. The repository knows no branch of that name/);
  assert.match(await changeSetting(channel, menu, "Change the base", "dev"), /Saved base\.\n/);
  await changeSetting(channel, menu, "Change check", 'echo "checked in $WHERE"; exit 3');
  const refused = await changeSetting(channel, menu, "Set variables", `T=${harness.discord.world.botToken}`);
  assert.match(refused, /Not saved: That has one of tiller's own credentials/);
  await channel.fillIn(await channel.press(menu, "Answer"), "WHERE=extra\nLATER=$NOT_EXPORTED");
  await channel.becomes(menu, /Saved env\. LATER is not set/);
  await changeSetting(channel, menu, "Change the spend cap", "$0.00001");

  const thread = await channel.open("$ cat dev.txt; touch changed.txt", { project: "extra" });
  await thread.until(() => thread.channel.messages.some((message) => buttonsOf(message).includes("Stop here")));
  assert.match(
    await changeSetting(channel, menu, "Change the spend cap", ""),
    /Cleared spendCap[^]*spendCap: \(none\)/,
  );
  await thread.shows(/^Output: on dev/);
  await thread.shows(/The check failed[^]*\nchecked in extra\n/);
  await channel.press(menu, "Done");
  assert.match(await endOf(channel, menu), /^✓.*\nSaved base, check, env, and spendCap\.$/);
  assert.match(readFileSync(settingsFile, "utf8"), /"serve": false, "base": "dev"/);
});

test("a value that was edited by hand while the form was open is shown, and not overwritten", async () => {
  const channel = harness.newChannel();
  const menu = await openSettings(channel, { project: "extra" });
  await channel.press(menu, "Change the base");
  const form = await channel.press(menu, "Answer");
  const edited = readFileSync(settingsFile, "utf8").replace('"base": "dev"', '"base": "release"');
  writeFileSync(settingsFile, edited);
  await channel.fillIn(form, "main");
  await channel.becomes(menu, /changed elsewhere in the meantime[^]*base: release/);
  await channel.fillIn(form, "main");
  await channel.press(menu, "Done");
  assert.match(await endOf(channel, menu), /Nothing was changed/);
  assert.equal(readFileSync(settingsFile, "utf8"), edited);
});

test("a port of the machine is allowed, and taken back, in a sandbox that is running", NEEDS_SANDBOX, async () => {
  const server = createServer((_request, response) => response.end("reached")).listen(0, "127.0.0.1");
  after(() => server.close());
  await once(server, "listening");
  const { port } = server.address();
  const thread = await threadIn("boxed");
  const fetchIt = () =>
    run(thread, `node -e 'fetch("http://127.0.0.1:${port}").then((r) => r.text(), () => "refused").then(console.log)'`);
  assert.match(await fetchIt(), /^refused/);
  const menu = await openSettings(thread);
  assert.match(
    await changeSetting(thread, menu, "Change the sandbox's hosts", `default localhost:${port}`),
    /sandboxHosts: default, localhost/,
  );
  assert.match(await fetchIt(), /^reached/);
  await changeSetting(thread, menu, "Change the sandbox's hosts", "");
  assert.match(await fetchIt(), /^refused/);
});
