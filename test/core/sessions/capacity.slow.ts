// A machine that may run one session, and the sessions that only wait.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript, isAlive } from "../../support/basics.ts";
import { allEnded, installFaultyExtension, pidFrom, startNeighbour } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ pool: { maxSessions: 1, maxWaiting: 2 } });
installFaultyExtension(system);
const AT_CAPACITY = /⏳ .*(as many sessions|TILLER_MAX_SESSIONS)/;

test("past the limit a message waits and says so, Stop still returns it, and the rest go in order", async () => {
  const neighbour = await startNeighbour(system, "busy");
  const [stopped, first, second] = [system.newThread(), system.newThread(), system.newThread()];
  const returned = await stopped.say("never");
  await stopped.becomes(returned, AT_CAPACITY);
  await first.becomes(await first.say("one"), AT_CAPACITY);
  await second.becomes(await second.say("two"), AT_CAPACITY);
  await stopped.command("stop");
  await stopped.becomes(returned, /Returned unread by Stop/);

  await neighbour.finish();
  await second.waitForIdle(/^Read: two$/);
  const asked = system.requests.map(({ messages }) => messages.at(-1).text);
  assert.deepEqual([asked.slice(-2), stopped.read], [["one", "two"], []]);
});

test("a session that waits for a person does not keep another thread waiting", async () => {
  const asking = system.newThread();
  await asking.run("ask");
  const question = await asking.shows(/Go on\?/);
  assert.equal(await system.newThread().ask("meanwhile"), "Read: meanwhile");
  await asking.press(question, "Yes");
  await asking.shows(/confirmed: true/);
});

test("a session that waits to retry a request does not keep another thread waiting", async () => {
  writeFileSync(join(system.agentDir, "settings.json"), JSON.stringify({ retry: { baseDelayMs: 600_000 } }));
  system.script = (request) =>
    request.messages[0].text === "fail" ? { status: 503, error: "busy" } : echoScript(request);
  const retrying = system.newThread();
  await retrying.say("fail");
  await retrying.shows(/retry 1 of/);
  assert.equal(await system.newThread().ask("meanwhile"), "Read: meanwhile");
  await retrying.command("stop");
  await retrying.waitForIdle(/^\*\*Stopped/);
});

test("a server that an extension talks to is closed with its idle session", async () => {
  const thread = system.newThread();
  const [pid, server] = [await pidFrom(thread), await pidFrom(thread, "server")];
  await system.newThread().ask("make room");
  await allEnded(pid, server);
  assert.equal(thread.count(/⚠/), 0);
});

test("background processes keep their sessions warm, until too many wait and the oldest is told", async () => {
  const threads = [system.newThread(), system.newThread(), system.newThread()];
  const watchers = [];
  for (const thread of threads) watchers.push(await pidFrom(thread, "watch", "watcher"));
  assert.deepEqual(watchers.map(isAlive), [true, true, true]);
  await system.newThread().ask("make room");
  await threads[0].shows(/Background processes were stopped, because too many threads .*: sleep 601/);
  await allEnded(watchers[0]);
  assert.deepEqual(watchers.map(isAlive), [false, true, true]);
});

test("a message for a session that only has background processes waits for room too", async () => {
  const thread = system.newThread();
  await pidFrom(thread, "watch", "watcher");
  const neighbour = await startNeighbour(system, "other");
  await thread.becomes(await thread.say("next"), AT_CAPACITY);
  await neighbour.finish();
  await thread.waitForIdle(/^Read: next$/);
});
