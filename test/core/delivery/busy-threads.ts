// Importing this starts the system that the tests of Stop use.
import assert from "node:assert/strict";
import { useSystem } from "../../support/system.ts";

export const system = await useSystem();
await system.discord.gateway.connected();

let commands = 0;

/** Opens a thread in which pi runs a command that waits. That command first starts `child` in the background. */
export async function busyThread(child) {
  const thread = system.newThread();
  const command = system.longCommand(`stop-${commands++}`, child);
  await thread.say(command.prompt);
  const pids = await command.started();
  const progress = await thread.shows(/^\*\*Working/);
  return { thread, command, pids, progress };
}

export async function assertNextPromptRunsAlone(thread, earlier) {
  await thread.say("next");
  await thread.waitForIdle(/^Read: .*next$/);
  assert.deepEqual(thread.read, [...earlier, "next"]);
}
