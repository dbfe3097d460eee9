import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, readSessionHistory, isAlive } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

test("kill -9 during a tool: the command is ended, the run says so and resumes, and the steer is read once", async () => {
  const thread = system.newThread();
  const command = system.longCommand("killed");
  await thread.say(command.prompt);
  const pids = await command.started();
  await thread.say("steer");
  system.killWorker();
  await thread.waitForIdle(/^Read: .*steer$/);

  assert.equal(thread.count(/^\*\*Interrupted\*\*/), 1);
  assert.equal(thread.count(/last tool may have half run/), 1);
  const [first, wake, steer, ...more] = thread.read;
  assert.deepEqual([first, steer, more], [command.prompt, "steer", []]);
  assert.match(wake, /may have run fully, in part or not at all/);
  assert.deepEqual(pids.map(isAlive), [false, false]);
});

test("an interrupted command's children are ended even if its shell died with the worker", async () => {
  const thread = system.newThread();
  const command = system.longCommand("noisy");
  await thread.say(command.prompt.replace(/cat \S+;/, "while true; do echo tick; sleep 0.02; done;"));
  const pids = await command.started();
  system.killWorker();
  await thread.waitForIdle(/^Read: Your last run was cut off/);
  assert.deepEqual(pids.map(isAlive), [false, false]);
});

test("a message that was read, and an answer that was finished, are recovered from pi's session file", async () => {
  const thread = system.newThread();
  const [slow, settling] = [thread.hold("input"), thread.hold("agent_settled")];
  const receipt = await thread.say("unheard");
  await slow.reached();
  system.proxy.dropUpstream();
  await slow.release();
  await settling.reached();
  assert.match(receipt.content, /⏳/);
  system.killWorker();
  await thread.waitForIdle(/^Read: unheard$/);
  await thread.say("next");
  await thread.waitForIdle(/^Read: next$/);
  assert.deepEqual(thread.read, ["unheard", "next"]);
  assert.deepEqual([thread.count(/^Read: unheard/), thread.count(/Interrupted|process stopped/)], [1, 0]);
});

test("a message whose acknowledgement was lost with the socket is not submitted again", async () => {
  const thread = system.newThread();
  const [slow, settling] = [thread.hold("input"), thread.hold("agent_settled")];
  await thread.say("once");
  await slow.reached();
  system.proxy.dropUpstream();
  await slow.release();
  await settling.release();
  system.proxy.cut();
  await thread.waitForIdle(/^Read: once$/);
  assert.equal(thread.saw("input").length, 1);
});

test("a command that a crash interrupted is reported, and not run again automatically", async () => {
  const thread = system.newThread();
  const command = thread.hold("command");
  const receipt = await thread.run("hook", "deploy");
  await command.reached();
  system.killWorker();
  await thread.becomes(receipt, /Failed: .*may have run\. It was not run again/);
  assert.equal(thread.saw("command").length, 1);
  assert.deepEqual(buttonsOf(receipt), ["Run", "Edit", "Discard"]);
});

test("while the machine is off, messages say what they wait for, and a stopped run is not resumed", async () => {
  const [stopped, waiting] = [system.newThread(), system.newThread()];
  const command = system.longCommand("off");
  await stopped.say(command.prompt);
  const pids = await command.started();
  await system.worker.stop();
  await eventually(() => !pids.some(isAlive));

  await stopped.command("stop");
  const receipts = [await waiting.say("one"), await waiting.say("two"), await waiting.say("three")];
  for (const receipt of receipts) await waiting.becomes(receipt, /Waiting for \*\*.+\*\* to connect/);
  assert.match((await waiting.command("status")).original.content, /3 unread messages:\n- one .*\n- two .*\n- three /);
  await system.restartEdge();
  await system.startWorker();

  await waiting.waitForIdle(/^Read: .*three$/);
  assert.deepEqual(waiting.read, ["one", "two", "three"]);
  await stopped.waitForIdle(/^\*\*Stopped/);
  assert.deepEqual(stopped.read, [command.prompt]);
});

test("a restart of the edge does not disturb a run, and nobody is told of it", async () => {
  const thread = system.newThread();
  const command = system.longCommand("deploy");
  await thread.say(command.prompt);
  const pids = await command.started();
  await system.restartEdge();
  const marker = thread.hold("command");
  await thread.say("after the deploy");
  await thread.run("hook");
  await marker.release();
  assert.ok(pids.every(isAlive));
  await command.finish();
  await thread.waitForIdle(/^Read: after the deploy$/);
  assert.deepEqual(thread.read, [command.prompt, "after the deploy"]);
  assert.deepEqual([thread.count(/^\*\*Done/), thread.count(/Interrupted|process stopped/)], [1, 0]);
});

test("a half-written last line or header in pi's session file needs no manual cleanup", async () => {
  const [tail, header] = [system.newThread(), system.newThread()];
  await tail.say("before");
  await tail.waitForIdle(/^Read: before$/);
  await system.worker.stop();
  const fileOf = ({ id }) => join(system.home, "sessions", `${id}-0.jsonl`);
  appendFileSync(fileOf(tail), '{"type":"message","id":"torn');
  writeFileSync(fileOf(header), '{"type":"sess');
  await system.startWorker();
  for (const thread of [tail, header]) await thread.say("after");
  for (const thread of [tail, header]) await thread.waitForIdle(/^Read: after$/);
  assert.deepEqual([tail.read, header.read], [["before", "after"], ["after"]]);
  assert.equal(readSessionHistory(system.home, tail.id).length, 4);
});

test("a session file that is not pi's is set aside, the thread is told, and /clear works too", async () => {
  const thread = system.newThread();
  const file = join(system.home, "sessions", `${thread.id}-0.jsonl`);
  writeFileSync(file, "my notes\n");
  assert.equal(await thread.ask("first"), "Read: first");
  assert.equal(thread.count(/session file is missing or unreadable/), 1);
  assert.equal(readFileSync(`${file}.damaged`, "utf8"), "my notes\n");
  await thread.command("clear");
  await thread.say("hello");
  await thread.waitForIdle(/^Read: hello$/);
});
