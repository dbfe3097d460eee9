// Less common crashes, and damaged session files. crashes.test.ts has the main paths.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, isAlive, readSessionHistory } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

test("an interrupted command's children are ended even if its shell died with the worker", async () => {
  const thread = system.newThread();
  const command = system.longCommand("noisy");
  await thread.say(command.prompt.replace(/cat \S+;/, "while true; do echo tick; sleep 0.02; done;"));
  const pids = await command.started();
  system.killWorker();
  await thread.waitForIdle(/^Read: Your last run was cut off/);
  assert.deepEqual(pids.map(isAlive), [false, false]);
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
