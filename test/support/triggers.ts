// Adds and uses schedules and hooks as a person would.
import { createHmac, randomUUID } from "node:crypto";
import { eventually } from "./basics.ts";

/** Uses `/schedule add`, and returns the response and the schedule's number. */
export async function addSchedule(channel, when, prompt, more = {}, user) {
  const { original } = await channel.command("schedule add", { when, prompt, ...more }, user);
  await channel.until(() => original.content);
  return { reply: original, schedule: /Schedule (\d+)/.exec(original.content)?.[1] };
}

export async function respondTo(channel, name, values, user) {
  const { original } = await channel.command(name, values, user);
  return channel.until(() => original.content);
}

/** Waits until the first page of `/schedule list` or `/hook list` matches. */
export function listShows(channel, kind, pattern) {
  return eventually(async () => pattern.test(await respondTo(channel, `${kind} list`)));
}

/** Uses `/schedule run` as soon as the last run has ended. */
export function runNow(channel, schedule) {
  return eventually(async () => /runs now/.test(await respondTo(channel, "schedule run", { schedule })));
}

/** Adds a hook and accepts its risk, if asked. `post` sends it a delivery that is signed as GitHub signs. */
export async function addHook(channel, prompt, more = {}) {
  let { original: reply } = await channel.command("hook add", { prompt, ...more });
  await channel.until(() => reply.content);
  if (!reply.content.includes("URL: ")) reply = (await channel.press(reply, "Accept the risk")).original;
  const [, number, path, secret] = /Hook (\d+)[^]*URL: `.*(\/hooks\/\w+)`\nSecret: `(\w+)`/.exec(reply.content);
  const post = async (payload, headers = {}) => {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    const signed = {
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
      "x-github-delivery": randomUUID(),
      "x-github-event": "push",
    };
    const given = Object.entries({ ...signed, ...headers }).filter(([, value]) => value !== null);
    const response = await fetch(new URL(path, channel.harness.discord.client.endpoint), {
      method: "POST",
      body,
      headers: given,
    });
    return `${response.status} ${Object.values(await response.json())}`;
  };
  return { reply, number, secret, post };
}
