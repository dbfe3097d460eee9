import assert from "node:assert/strict";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { listen } from "../../src/playground/loopback.ts";
import { eventually, isAlive } from "../support/basics.ts";
import { tiller } from "../support/program.ts";
import { botToken, env, stage, start } from "./start-harness.ts";

test("tiller start runs the main job with no secret in a tool's environment, and Ctrl-C leaves no process", async () => {
  const program = await start({ DISCORD_BOT_TOKEN: ` "Bot ${botToken}"\r\n`, MY_COPY: botToken, KEPT: "yes" });
  const thread = await stage.general.open("$ env");
  await thread.rests(/^Output/);
  assert.match(stage.requests.at(-1).raw, /KEPT=yes/);
  assert.ok(!stage.requests.at(-1).raw.includes(botToken));

  const command = stage.longCommand("ctrl-c");
  await thread.say(command.prompt);
  await command.started();
  const tree = program.processTree();
  assert.ok(["workerd", "sleep"].every((name) => tree.some((each) => each.command.endsWith(name))));
  assert.equal(await program.ctrlC(), 0);
  await eventually(() => !tree.some(({ pid }) => isAlive(pid)));
  assert.ok(!program.output.includes(botToken));
  assert.equal(statSync(join(stage.home, "machine-secret")).mode & 0o077, 0);

  const again = await start();
  await thread.rests(/^Read: Your last run was cut off/);
  await again.ctrlC();
});

test("SIGTERM lets a run end and its answer be posted, and what is sent meanwhile waits for the next start", async () => {
  const first = await start();
  const idle = await stage.general.open("at rest");
  await idle.rests(/^Read: at rest$/);
  const thread = stage.newThread();
  const command = stage.longCommand("drain");
  await thread.say(command.prompt);
  await command.started();

  process.kill(first.pid, "SIGTERM");
  await first.prints(/Stopping. Runs have 60 s/);
  await eventually(async () => (await (await fetch(first.health)).json()).machines === 0);
  // The worker closes the idle session only after it has told every Thread that it is draining.
  await idle.until(() => idle.saw("session_shutdown").length > 0);
  await thread.say("for later");
  await thread.shows(/for later\n.*Waiting for/);
  await command.finish();
  assert.equal(await first.ended, 0);
  assert.deepEqual([thread.count(/^Output: finished/), thread.read], [1, [command.prompt]]);

  const second = await start();
  await thread.rests(/^Read: for later$/);
  assert.deepEqual(thread.read, [command.prompt, "for later"]);
  await second.ctrlC();
});

test("tiller worker joins an edge that runs elsewhere, and only with a code", async () => {
  const code = "a code of some length";
  const settings = readSettings({ ...env, TILLER_JOIN_CODE: code });
  const edge = await startLocalEdge({
    settings,
    home: openHome(join(stage.root, "cloud")),
    port: 0,
    log: createLog("edge", "silent"),
  });
  after(() => edge.stop());
  stage.discord.client.endpoint = `${edge.url}/interactions`;
  const args = ["worker", "--edge", edge.url, stage.folder];
  const laptop = { ...stage.env, TILLER_HOME: stage.home };

  const refused = tiller(args, laptop);
  assert.equal(await refused.ended, 1);
  assert.match(refused.output, /join code is missing/);

  for (const more of [{ TILLER_JOIN_CODE: code }, {}]) {
    const worker = tiller(args, { ...laptop, ...more });
    await worker.prints(/This machine serves pi/);
    const thread = await stage.general.open("$ echo code:$TILLER_JOIN_CODE.");
    await thread.rests(/^Output: code:\.$/);
    await worker.ctrlC();
  }
});

test("each setup error prints one line that says how to fix it", async () => {
  const taken = await listen(() => new Response());
  after(() => taken.stop());
  const [noModel, newerHome] = [join(stage.root, "empty-agent"), join(stage.root, "newer-home")];
  for (const folder of [noModel, newerHome]) mkdirSync(folder);
  writeFileSync(join(newerHome, "format"), "999\n");
  const cases = [
    [{ DISCORD_BOT_TOKEN: "wrong-token" }, /^Discord refused DISCORD_BOT_TOKEN: reset the token/],
    [{}, /^There is no folder at .*nowhere: create it/, join(stage.root, "nowhere")],
    [{ TILLER_PORT: new URL(taken.url).port }, /^Port \d+ is in use: set TILLER_PORT/],
    [{ PI_CODING_AGENT_DIR: noModel }, /^pi has no model: run `npx @earendil-works\/pi-coding-agent` and use \/login/],
    [{ TILLER_PORT: "eighty" }, /^TILLER_PORT must be a port number/],
    [{ TILLER_ALLOW_USERS: "@alice" }, /^TILLER_ALLOW_USERS takes ids, not names/],
    [{ DISCORD_PUBLIC_KEY: "abc" }, /^DISCORD_PUBLIC_KEY must be 64 hex digits/],
    [{ DISCORD_PUBLIC_KEY: "ab".repeat(32) }, /^DISCORD_PUBLIC_KEY is not that of the token's application/],
    [{ TILLER_HOME: newerHome }, /was written by a newer pi-tiller: update/],
  ];
  for (const [more, sentence, folder = stage.folder] of cases) {
    const program = tiller(["start", folder], { ...env, TILLER_HOME: join(stage.root, "new-home"), ...more });
    assert.equal(await program.ended, 1);
    assert.match(program.output, sentence);
    assert.equal(program.output.trim().split("\n").length, 1);
  }
});
