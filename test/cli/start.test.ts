import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, isAlive } from "../support/basics.ts";
import { botToken, harness, start } from "./start-harness.ts";

test("tiller start runs the main job with no secret in a tool's environment, and Ctrl-C leaves no process", async () => {
  const program = await start({ DISCORD_BOT_TOKEN: ` "Bot ${botToken}"\r\n`, MY_COPY: botToken, KEPT: "yes" });
  const thread = await harness.general.open("$ env");
  await thread.waitForIdle(/^Output/);
  assert.match(harness.requests.at(-1).raw, /KEPT=yes/);
  assert.ok(!harness.requests.at(-1).raw.includes(botToken));

  const command = harness.longCommand("ctrl-c");
  await thread.say(command.prompt);
  await command.started();
  const tree = program.processTree();
  assert.ok(["workerd", "sleep"].every((name) => tree.some((each) => each.command.endsWith(name))));
  assert.equal(await program.ctrlC(), 0);
  await eventually(() => !tree.some(({ pid }) => isAlive(pid)));
  assert.ok(!program.output.includes(botToken));
  assert.equal(statSync(join(harness.home, "machine-secret")).mode & 0o077, 0);

  const again = await start();
  await thread.waitForIdle(/^Read: Your last run was cut off/);
  await again.ctrlC();
});

test("SIGTERM lets a run end and its answer be posted, and what is sent meanwhile waits for the next start", async () => {
  const first = await start();
  const idle = await harness.general.open("at rest");
  await idle.waitForIdle(/^Read: at rest$/);
  const thread = harness.newThread();
  const command = harness.longCommand("drain");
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
  await thread.waitForIdle(/^Read: for later$/);
  assert.deepEqual(thread.read, [command.prompt, "for later"]);
  await second.ctrlC();
});
