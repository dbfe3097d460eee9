// /ps and its buttons, on real background processes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const SERVER = `require("net").createServer().listen(0, "127.0.0.1", function () { console.log("ready on", this.address().port) })`;

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Starts a command in the background, and returns its pid. */
async function startInBackground(thread, command) {
  return Number(/\d+/.exec(await thread.ask(`$ ${command} & echo $!`)));
}

/** Uses /ps until its response matches. */
function listed(thread, pattern) {
  return eventually(async () => {
    const { original } = await thread.command("ps");
    await thread.until(() => original.content !== "");
    return pattern.test(original.content) && original;
  });
}

test("/ps lists a server with its port and output, Stop ends it, and a second press ends no other process", async () => {
  const thread = system.newThread();
  await listed(thread, /^No background processes are running in this thread\.$/);
  assert.match((await system.general.command("ps")).original.content, /^This is a channel/);

  const server = await startInBackground(thread, `${process.execPath} -e '${SERVER}' > server.log 2>&1`);
  const list = await listed(
    thread,
    /^\*\*1 background process\*\*\n`.*node.*`\n-# up \d+ s · port (\d+)\n```\nready on \1\n```$/,
  );
  assert.deepEqual(buttonsOf(list), ["Stop", "Refresh"]);

  const { client, world } = system.discord;
  const second = client.button(world.owner, list, "Stop");
  const sleeper = await startInBackground(thread, "sleep 600 > /dev/null 2>&1");
  await thread.press(list, "Refresh");
  await thread.becomes(list, /^\*\*2 background processes[^]*\*\*2\.\*\* `sleep 600`/);
  await thread.press(list, "Stop 1");
  await thread.becomes(list, /^✓ The process has ended\.\n\*\*1 background process\*\*\n`sleep 600`/);
  await eventually(() => !isAlive(server));

  const later = await startInBackground(thread, "sleep 700 > /dev/null 2>&1");
  // A slow response is deferred, and then edits the list.
  await system.setTimeouts({ deferInteractionMs: 0 });
  await client.send(second);
  await thread.becomes(list, /^✓ The process has ended\.\n\*\*2 background processes/);
  assert.ok(isAlive(sleeper) && isAlive(later));
  await thread.command("clear");
});

test("deleting an idle thread ends its background processes", async () => {
  await system.discord.gateway.connected();
  const thread = await system.general.open("hello");
  await thread.waitForIdle(/^Read: hello/);
  const sleeper = await startInBackground(thread, "sleep 600 > /dev/null 2>&1");
  assert.ok(isAlive(sleeper));
  system.discord.world.deleteThread(thread.channel);
  await eventually(() => !isAlive(sleeper));
});

test("/ps says when the machine is offline", async () => {
  const thread = system.newThread();
  await system.worker.stop();
  await listed(thread, /^⚠ Could not list the processes: laptop is offline\.$/);
  await system.startWorker();
});

test("a pipeline is one entry of /ps", { skip: process.platform !== "linux" }, async () => {
  const thread = system.newThread();
  await startInBackground(thread, "sleep 780 | cat");
  await listed(thread, /^\*\*1 background process\*\*\n`sleep 780 \| cat`/);
  await thread.command("clear");
});
