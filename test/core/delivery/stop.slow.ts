// What Stop spares, and Stop while a session starts. stop.test.ts has the main paths.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isAlive } from "../../support/basics.ts";
import { assertNextPromptRunsAlone, busyThread, system } from "./busy-threads.ts";

test("Stop spares what an earlier command left running on purpose", async () => {
  const thread = system.newThread();
  await thread.say("$ sleep 600 >/dev/null 2>&1 & echo $!");
  const server = Number((await thread.shows(/^Output: \d+/)).content.split(" ")[1]);
  const command = system.longCommand("after-a-server");
  await thread.say(command.prompt);
  await command.started();
  await thread.command("stop");
  await thread.shows(/^\*\*Stopped/);
  assert.ok(isAlive(server));
  process.kill(server);
});

test("an old Stop button spares a newer run", async () => {
  const { thread, command, progress } = await busyThread();
  const { client, world } = system.discord;
  const late = client.button(world.owner, progress, "Stop");
  await command.finish();
  await thread.waitForIdle(/^Output/);
  const newer = system.longCommand("newer");
  await thread.say(newer.prompt);
  await newer.started();
  assert.match((await client.send(late)).original.content, /That run is over/);
  await newer.finish();
  await thread.until(() => thread.count(/^\*\*Done/) === 2);
});

for (const moment of ["session_start", "input"]) {
  test(`Stop during ${moment} returns the message without waiting for the handler`, async () => {
    const thread = system.newThread();
    const handler = thread.hold(moment);
    const receipt = await thread.say("too soon");
    await handler.reached();
    await thread.command("stop");
    await thread.becomes(receipt, /Returned unread/);
    await handler.release();
    await assertNextPromptRunsAlone(thread, []);
  });
}
