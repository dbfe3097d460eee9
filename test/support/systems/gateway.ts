// Importing this starts a system whose edge has no public URL, so commands and buttons also arrive over the Gateway.
import { useSystem } from "../system.ts";

/** The ids of an allowed user and an allowed role. */
export const [ANA, ROLE] = ["111", "222"];

export const system = await useSystem({
  isPublic: false,
  settings: { TILLER_ALLOW_USERS: ANA, TILLER_ALLOW_ROLES: ROLE },
  env: { SOME_API_KEY: "sk-not-for-discord" },
});
await system.discord.gateway.connected();

/** Opens a thread with a mention, and waits for its first run to end. */
export async function openThread() {
  const thread = await system.general.mention("start");
  await thread.waitForIdle(/^\*\*Done/);
  return thread;
}

let commands = 0;

/** Opens a thread with a mention, in which pi runs a command that waits. */
export async function startLongRun() {
  const command = system.longCommand(`talk-${commands++}`);
  const thread = await system.general.mention(command.prompt);
  await command.started();
  return { thread, command };
}
