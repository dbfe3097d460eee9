import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, isAlive } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { assertNextPromptRunsAlone, busyThread, system } from "./busy-threads.ts";

test("Stop ends the tool and its children, even one that left the process group", async () => {
  const { thread, pids, progress } = await busyThread(`perl -MPOSIX -e 'setsid; sleep 600'`);
  assert.deepEqual(pids.map(isAlive), [true, true]);
  await thread.press(progress, "Stop");
  await thread.becomes(progress, /^\*\*Stopped\*\*/);
  await eventually(() => !pids.some(isAlive));
  assert.equal(thread.count(/failed/), 0);
});

test("steers and queued messages are returned, and never appear under the next prompt", async () => {
  const { thread, command } = await busyThread();
  const receipts = [await thread.say("one"), await thread.say("two"), await thread.say("three", "queue")];
  await thread.command("stop");
  for (const receipt of receipts) {
    await thread.becomes(receipt, /Returned unread by Stop/);
    assert.deepEqual(buttonsOf(receipt), ["Run", "Edit", "Discard"]);
  }
  await assertNextPromptRunsAlone(thread, [command.prompt]);
});

test("a returned message can be run once, edited or discarded", async () => {
  const { thread, command } = await busyThread();
  const [run, edit, discard] = [await thread.say("run me"), await thread.say("edit me"), await thread.say("drop me")];
  await thread.command("stop");
  await thread.becomes(run, /Returned/);

  const { client, world } = system.discord;
  const presses = [client.button(world.owner, run, "Run"), client.button(world.owner, run, "Run")];
  await client.send(presses[0]);
  assert.match((await client.send(presses[1])).original.content, /already sent again/);
  await thread.waitForIdle(/^Read: .*run me$/);

  const form = await thread.press(edit, "Edit");
  assert.equal(form.callback.data.components[0].component.value, "edit me");
  await thread.fillIn(form, "edited");
  await thread.press(discard, "Discard");
  await thread.becomes(discard, /Discarded/);
  await thread.waitForIdle(/^Read: edited$/);
  assert.deepEqual(thread.read, [command.prompt, "run me", "edited"]);
  assert.deepEqual([run, edit, discard].flatMap(buttonsOf), []);
});

test("Interrupt and send ends the tool, and pi reads all that waited, in order", async () => {
  const { thread, command, pids } = await busyThread();
  await thread.say("first");
  await thread.press(await thread.say("second"), "Interrupt and send");
  await thread.waitForIdle(/^Read: .*second$/);
  assert.deepEqual(thread.read, [command.prompt, "first", "second"]);
  await eventually(() => !pids.some(isAlive));
});

test("Stop in the gap: both messages are returned, and the model is not called", async () => {
  const thread = system.newThread();
  const gap = thread.hold("before_agent_start");
  const [first, steer] = [await thread.say("begun"), await thread.say("steer")];
  await gap.untilQueued();
  const asked = system.requests.length;
  await thread.command("stop");
  await gap.run(async ({ ctx }) => {
    while (ctx.hasPendingMessages()) await new Promise(setImmediate);
  });
  await gap.release();
  await thread.becomes(steer, /Returned unread/);
  await thread.becomes(first, /Returned unread/);
  await thread.shows(/^\*\*Stopped/);
  assert.equal(system.requests.length, asked);
  await assertNextPromptRunsAlone(thread, []);
});

test("/clear stops the run, returns unread messages, and forgets the history", async () => {
  const { thread } = await busyThread();
  const steer = await thread.say("unread");
  await thread.command("clear");
  await thread.say("fresh");
  await thread.becomes(steer, /Returned unread by \/clear/);
  await thread.waitForIdle(/^Read: fresh$/);
  assert.deepEqual(system.modelSaw(), ["fresh"]);
});

test("/stop with nothing to stop says so", async () => {
  assert.match((await system.newThread().command("stop")).original.content, /Nothing is running/);
});
