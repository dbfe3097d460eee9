// Session processes that leak, freeze or are killed, and what may outlive them.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { listCommandLines } from "../../../src/host/processes.ts";
import { listen } from "../../../src/playground/loopback.ts";
import { eventually, isAlive } from "../../support/basics.ts";
import { allEnded, installFaultyExtension, pidFrom, startNeighbour } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({
  pool: { memoryBytes: 400 * 2 ** 20, hangWarningMs: 4_000 },
  projectsIn: ({ root }) => {
    mkdirSync(join(root, "doomed"));
    return [{ folder: join(root, "doomed") }, {}];
  },
});
installFaultyExtension(system);

for (const command of ["leak", "leak-buffers"]) {
  test(`an extension that allocates without limit (${command}) ends only its thread, which says why`, async () => {
    const neighbour = await startNeighbour(system, command);
    const thread = system.newThread();
    await thread.run(command);
    await thread.shows(/pi process ran out of memory, at its limit of 400/);
    assert.equal(await thread.ask("again"), "Read: again");
    await neighbour.finish();
  });
}

test("a killed session's run is resumed, its steer is read once, and the thread hears what ended with it", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  const command = system.longCommand("killed");
  await thread.say(command.prompt);
  const pids = await command.started();
  await thread.say("steer");
  process.kill(pid, "SIGKILL");
  await thread.waitForIdle(/^Read: .*steer$/);
  assert.equal(thread.count(/was killed from outside.* These ended with it: .*sleep 600/), 1);
  assert.deepEqual([thread.read.length, thread.read.at(-1), pids.some(isAlive)], [3, "steer", false]);
});

test("a frozen process is reported, is not killed for an edit, and is killed for /clear", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  process.kill(pid, "SIGSTOP");
  const message = thread.write("first draft");
  await thread.waitForReaction(message, "⏳");
  system.discord.world.rewrite(message, "second draft");
  // This comes well after the time in which a Stop would have killed it.
  await thread.shows(/pi has not responded for 4 s/);
  process.kill(pid, "SIGCONT");
  await thread.waitForIdle(/^Read: \w+ draft$/);
  assert.equal(await pidFrom(thread), pid);

  process.kill(pid, "SIGSTOP");
  await thread.command("clear");
  assert.equal(await thread.ask("afresh"), "Read: afresh");
  assert.deepEqual([system.modelSaw(), isAlive(pid)], [["afresh"], false]);
});

test("a process that freezes while it is idle is ended, and the next message is answered", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  process.kill(pid, "SIGSTOP");
  await thread.shows(/stopped responding while it was idle/);
  assert.deepEqual([await thread.ask("again"), isAlive(pid)], ["Read: again", false]);
});

test("a process is not killed in the middle of a login refresh", async (t) => {
  const [asked, release] = [Promise.withResolvers(), Promise.withResolvers()];
  const provider = await listen(() => (asked.resolve(), release.promise.then(() => new Response("renewed"))));
  const [extension, auth] = [join(system.agentDir, "extensions", "login.js"), join(system.agentDir, "auth.json")];
  t.after(() => (rmSync(extension), provider.stop()));
  writeFileSync(auth, JSON.stringify({ slow: { type: "oauth", access: "old", refresh: "old", expires: 1 } }));
  writeFileSync(
    extension,
    `module.exports = (pi) => {
      const refreshToken = async () => {
        const token = await (await fetch(${JSON.stringify(provider.url)})).text();
        return { access: token, refresh: token, expires: Date.now() + 1e9 };
      };
      pi.registerProvider("slow", { oauth: { name: "Slow", login() {}, refreshToken, getApiKey: ({ access }) => access } });
      pi.on("before_agent_start", ({ prompt }, ctx) =>
        prompt === "refresh" ? ctx.modelRegistry.getApiKeyForProvider("slow").then(() => new Promise(() => {})) : undefined);
    };`,
  );
  const [thread, witness] = [system.newThread(), system.newThread()];
  const [pid, witnessPid] = [await pidFrom(thread), await pidFrom(witness)];
  await thread.say("refresh");
  await asked.promise;
  await thread.command("stop");
  // The witness is told to stop later, so the first thread's deadline has passed when the witness is killed.
  process.kill(witnessPid, "SIGSTOP");
  await witness.command("clear");
  await witness.shows(/did not stop/);
  assert.ok(isAlive(pid));

  release.resolve();
  await thread.waitForIdle(/^\*\*Stopped/);
  assert.deepEqual([JSON.parse(readFileSync(auth, "utf8")).slow.refresh, isAlive(pid)], ["renewed", false]);
});

test("a session waits for a lock on pi's settings, and does not fall back to the defaults", async () => {
  const settings = join(system.agentDir, "settings.json");
  const original = readFileSync(settings, "utf8");
  writeFileSync(settings, JSON.stringify({ ...JSON.parse(original), shellCommandPrefix: "MINE=yes" }));
  // A lock that nobody releases, as a killed pi leaves it. pi takes it over after ten seconds.
  mkdirSync(`${settings}.lock`);
  assert.match(await system.newThread().ask("$ echo $MINE"), /^Output: yes/);
  writeFileSync(settings, original);
});

test("the worker starts although its first process is killed while it loads pi", async () => {
  await system.worker.stop();
  const starting = system.startWorker();
  const isLoading = ({ parent, command }) => parent === system.worker.pid && command.includes("session-main");
  process.kill((await eventually(async () => (await listCommandLines()).find(isLoading))).pid, "SIGKILL");
  await starting;
  assert.equal(await system.newThread().ask("hello"), "Read: hello");
});

test("nothing outlives a supervisor that is killed, not even a frozen session or a detached command", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  const answer = await thread.ask("$ setsid sleep 600 & echo $!; env -i sleep 600 & echo $!");
  const background = answer.match(/\d+/g).map(Number);
  assert.deepEqual(background.map(isAlive), [true, true]);
  process.kill(pid, "SIGSTOP");
  // No new worker starts, so only the dead one's own arrangements can clean up.
  const stopped = system.worker.stop();
  system.killWorker();
  await stopped;
  await allEnded(pid, ...background);
  await system.startWorker();
});

test("when the first project's folder is deleted, its threads say so, and the other project works", async () => {
  const warm = system.newThread();
  await warm.ask("before");
  rmSync(join(system.root, "doomed"), { recursive: true });
  assert.match(await warm.settled(await warm.say("after")), /Failed: its folder .*doomed is gone/);
  await system.worker.stop();
  await system.startWorker();
  const cold = system.newThread();
  assert.match(await cold.settled(await cold.say("hello")), /Failed: .*its folder .*doomed is gone/);
  const other = await system.general.open("elsewhere", { project: "My App (v2)" });
  await other.waitForIdle(/^Read: elsewhere$/);
});
