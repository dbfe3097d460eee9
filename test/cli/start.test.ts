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
