// The hand-off between a thread and pi's terminal. These tests use pi's print mode, which needs no TTY.
import assert from "node:assert/strict";
import { test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { tiller } from "../../support/program.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world } = system.discord;
const open = (...args) => tiller(["open", ...args], { ...system.env, TILLER_HOME: system.home });

test("tiller open waits for the run, messages wait for it, and the thread goes on with the new history", async () => {
  const build = system.longCommand("before");
  const thread = await system.general.open(build.prompt);
  await build.started();
  const typed = Promise.withResolvers();
  const answered = Promise.withResolvers();
  system.script = async (request) => {
    if (latestUserMessages(request).includes("in the terminal")) {
      typed.resolve();
      await answered.promise;
    }
    return echoScript(request);
  };
  const terminal = open(`https://discord.com/channels/${world.guildId}/${thread.id}/1`, "--", "-p", "in the terminal");
  await terminal.prints(/Waiting for the thread's run to end/);
  await build.finish();
  await typed.promise;
  await thread.shows(/open in pi's terminal/);
  await thread.becomes(await thread.say("from the phone"), /⏳.*terminal/);
  const second = open(thread.id);
  assert.equal(await second.ended, 1);
  assert.match(second.output, /open in another terminal/);

  answered.resolve();
  assert.equal(await terminal.ended, 0);
  await thread.waitForIdle(/^Read: from the phone/);
  assert.deepEqual(system.modelSaw(), [build.prompt, "in the terminal", "from the phone"]);
  assert.equal(thread.count(/Read: in the terminal/), 0);
});
