import assert from "node:assert/strict";
import { test } from "node:test";
import { isAlive } from "../../support/basics.ts";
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
