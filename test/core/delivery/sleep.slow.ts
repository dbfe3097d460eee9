// People change their minds while the machine's processes are frozen. The change must win, whichever process wakes first.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openHome } from "../../../src/host/home.ts";
import { readWorkerStatus } from "../../../src/host/worker-status.ts";
import { signal } from "../../../src/playground/launcher/switches.ts";
import { eventually } from "../../support/basics.ts";
import { installFaultyExtension, pidFrom } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
installFaultyExtension(system);
await system.discord.gateway.connected();
const { world } = system.discord;
const home = openHome(system.home);
const thread = system.newThread();
const pids = { session: await pidFrom(thread), supervisor: system.worker.pid };
await thread.ask("warm up");

const freeze = (...names) => names.forEach((name) => process.kill(pids[name], "SIGSTOP"));
const workerState = () => readWorkerStatus(home).threads[thread.id] ?? "idle";
const rows = async () => (await system.probe(thread)).rows.map(({ value }) => value).join();

/** Resolves when a process has done all that it can by itself. Only Linux tells, so elsewhere the race is less sharp. */
async function settled(pid) {
  const tasks = `/proc/${pid}/task`;
  const isAtRest = (task) => !/\) [RD] /.test(readFileSync(join(tasks, task, "stat"), "utf8"));
  let polls = 0;
  if (existsSync(tasks)) await eventually(() => (polls = readdirSync(tasks).every(isAtRest) ? polls + 1 : 0) === 20);
}

/** Waits until the Thread has sent its stop, and then wakes both processes, the second when the first is at rest. */
async function wake(first, whileAlone = () => {}) {
  await eventually(async () => /"stop":\{/.test(await rows()));
  await settled(pids.supervisor);
  process.kill(pids[first], "SIGCONT");
  await whileAlone();
  await settled(pids[first]);
  for (const pid of Object.values(pids)) process.kill(pid, "SIGCONT");
}

/** Returns what pi reads from now on, once a last message has been answered. */
function trackRead(t) {
  t.after(() => signal(Object.values(pids), "SIGCONT"));
  const before = thread.read.length;
  return async () => {
    await eventually(async () => workerState() === "idle" && !/"stop":\{|"submitted"/.test(await rows()));
    await thread.ask("last");
    await eventually(() => workerState() === "idle");
    assert.equal(thread.count(/had already read/), 0);
    return thread.read.slice(before, -1);
  };
}

const CHANGES = {
  deletion: [(message) => world.remove(message), []],
  edit: [(message) => world.rewrite(message, "new words"), ["new words"]],
  Stop: [() => thread.command("stop"), []],
};

for (const [name, [change, expected]] of Object.entries(CHANGES)) {
  for (const [place, first] of [
    ["socket", "session"],
    ["socket", "supervisor"],
    ["session's channel", "session"],
  ]) {
    test(`a message waits in the ${place}, the ${first} wakes first, and the ${name} wins`, async (t) => {
      const read = trackRead(t);
      freeze("session", ...(place === "socket" ? ["supervisor"] : []));
      const message = thread.write("old words");
      await eventually(async () => (place === "socket" ? /"submitted"/.test(await rows()) : workerState() !== "idle"));
      freeze("supervisor");
      await change(message);
      await wake(first);
      assert.deepEqual(await read(), expected);
    });
  }

  test(`a steer waits in pi's queue, its step ends while the supervisor is frozen, and the ${name} wins`, async (t) => {
    const read = trackRead(t);
    const command = system.longCommand(name);
    await thread.say(command.prompt);
    await command.started();
    const message = thread.write("old words");
    await eventually(async () => /"taken":true/.test(await rows()));
    freeze("supervisor");
    await change(message);
    await wake("session", command.finish);
    assert.deepEqual(await read(), [command.prompt, ...expected]);
  });
}

test("a message for a machine that has just fallen asleep says so, and not that pi is slow", async (t) => {
  const read = trackRead(t);
  await system.setTimeouts({ unansweredMs: 200 });
  t.after(() => system.setTimeouts({ unansweredMs: 10_000 }));
  freeze("session", "supervisor");
  const receipt = await thread.say("asleep");
  await thread.becomes(receipt, /Waiting for .* to respond: it may be asleep or offline$/);
  signal(Object.values(pids), "SIGCONT");
  await thread.becomes(receipt, /Read by pi$/);
  assert.deepEqual(await read(), ["asleep"]);
});

test("a command that waits in the session's channel never starts after a Stop", async (t) => {
  const read = trackRead(t);
  freeze("session");
  await thread.command("sh", { command: "touch ran" });
  await eventually(() => workerState() !== "idle");
  freeze("supervisor");
  await thread.command("stop");
  await wake("session");
  assert.deepEqual([await read(), existsSync(join(system.folder, "ran"))], [[], false]);
});

test("an answer that waits in the socket does not reach pi after a Stop", async (t) => {
  const read = trackRead(t);
  await thread.run("ask");
  const question = await thread.shows(/Go on\?/);
  freeze("session", "supervisor");
  await thread.press(question, "Yes");
  await thread.command("stop");
  await wake("session");
  await read();
  assert.match(question.content, /Closed by Stop$/);
  assert.equal(thread.count(/confirmed: true/), 0);
});

for (const name of ["deletion", "edit"]) {
  test(`the edge is frozen, as under tiller start, and the ${name} that waits in its socket wins`, async (t) => {
    const [change, expected] = CHANGES[name];
    const read = trackRead(t);
    const edge = Number(readdirSync(home.edgePids)[0]);
    t.after(() => process.kill(edge, "SIGCONT"));
    process.kill(edge, "SIGSTOP");
    const sentAt = Date.now();
    change(thread.write("old words"));
    // The edge knows by a message's age that it has slept.
    await eventually(() => Date.now() - sentAt > 2_000);
    process.kill(edge, "SIGCONT");
    await thread.waitForReaction(thread.write("next"), "✅");
    assert.deepEqual(await read(), [...expected, "next"]);
  });
}

for (const [command, cause] of [
  ["stop", "Stop"],
  ["clear", "/clear"],
]) {
  test(`/${command} overtakes a message that the Gateway has yet to bring, and the message is returned`, async (t) => {
    const read = trackRead(t);
    const { gateway } = system.discord;
    gateway.isDown = true;
    gateway.close(1001);
    const message = thread.write(`before ${command}`);
    await thread.command(command);
    gateway.isDown = false;
    await thread.waitForReaction(message, "↩️");
    await thread.shows(new RegExp(`before ${command}\\n-# ↩ Returned unread by ${cause}`));
    assert.deepEqual(await read(), []);
  });
}
