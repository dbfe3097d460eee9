// Importing this starts a system for work that no person types: schedules, hooks, `tiller send` and voice messages.
import assert from "node:assert/strict";
import { join } from "node:path";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { firstLineScript, latestUserMessages } from "../basics.ts";
import { runTiller } from "../program.ts";
import { transcription } from "../recogniser.ts";
import { makeRepo } from "../repo.ts";
import { useSystem } from "../system.ts";
import { respondTo } from "../triggers.ts";

export { addHook, addSchedule, listShows, respondTo, runNow } from "../triggers.ts";

export const friend = { id: "42", username: "friend" };

/** The project `app` has no guard, and `careful` has approvals. A request to the model costs $0.10. */
export const system = await useSystem({
  settings: { TILLER_ALLOW_USERS: friend.id },
  transcription,
  prepare: ({ model, agentDir }) =>
    model.configure(agentDir, { cost: { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 } }),
  projectsIn: ({ root }) =>
    [{ name: "app" }, { name: "careful", approvals: true }].map(({ name, ...settings }) => {
      makeRepo(join(root, name));
      return { folder: join(root, name), ...settings };
    }),
});
export const { world } = system.discord;

/** Makes pi call its `schedule` tool for a message "later WHEN". The prompt that it schedules is `next`. */
export function schedulingScript(next) {
  return (request) => {
    const [, when] = /^later (.*)/.exec(latestUserMessages(request).at(-1) ?? "") ?? [];
    return when ? { tools: [{ name: "schedule", args: { when, prompt: next } }] } : firstLineScript(request);
  };
}

export function send(args, input = "", env = {}, cwd) {
  return runTiller(["send", ...args], { ...system.env, TILLER_HOME: system.home, ...env }, { input, cwd });
}

/** Pairs a machine that never connects. The function that it returns changes the machine's projects. */
export async function pairMachine(name, projects) {
  const [, code] = /--code (\S+)/.exec(await respondTo(system.general, "machine pair"));
  const headers = { authorization: `Bearer ${name.padEnd(43, "x")}` };
  const serve = async (names) => {
    const body = JSON.stringify({ name, projects: names, guardedProjects: names, users: [], code });
    const response = await fetch(`${system.edge.url}/machines?protocol=${PROTOCOL_VERSION}`, {
      method: "POST",
      headers,
      body,
    });
    assert.ok(response.ok, await response.text());
  };
  await serve(projects);
  return serve;
}

export async function startedThread() {
  const thread = system.newThread();
  await thread.ask("hello");
  return thread;
}

export const pingsIn = (channel) => channel.channel.messages.filter(({ pinged }) => pinged.length > 0);
