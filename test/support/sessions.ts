// What the tests of session processes share.
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { eventually, isAlive } from "./basics.ts";

export function installFaultyExtension({ agentDir }) {
  mkdirSync(join(agentDir, "extensions"), { recursive: true });
  copyFileSync(join(import.meta.dirname, "faulty-extension.cjs"), join(agentDir, "extensions", "faulty.js"));
}

/** Runs a command of the faulty extension that reports a process id, and returns that. */
export async function pidFrom(thread, command = "pid", label = command) {
  const newMessages = thread.trackNewMessages();
  const receipt = await thread.run(command);
  const find = ({ content }) => new RegExp(`^ℹ ${label} (\\d+)`).exec(content)?.[1] ?? [];
  const pid = await thread.until(() => newMessages().flatMap(find)[0]);
  await thread.settled(receipt);
  return Number(pid);
}

export function allEnded(...pids) {
  return eventually(() => !pids.some(isAlive));
}

/** Starts a run that lasts until `finish` is called, and checks then that nothing disturbed it. */
export async function startNeighbour(system, name) {
  const thread = system.newThread();
  const command = system.longCommand(name);
  await thread.say(command.prompt);
  await command.started();
  return {
    thread,
    async finish() {
      await command.finish();
      await thread.waitForIdle(/^Output: finished/);
      if (thread.read.length !== 1) throw new Error(`The neighbour was disturbed:\n${thread.shown.join("\n")}`);
    },
  };
}
