// A model that starts and merges child threads, and what a test needs to follow them.
import { firstLine, firstLineScript, latestUserMessages } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";

/**
 * "start A || B" makes it start a child for each prompt, and "merge ID" merge that thread. It answers everything else as
 * `firstLineScript` does.
 */
export function familyScript(request) {
  const last = firstLine(latestUserMessages(request).at(-1) ?? "");
  const [, verb, rest] = /^(start|merge) (.*)/.exec(last) ?? [];
  if (verb === "merge") return { tools: [{ name: "merge_thread", args: { thread: rest } }] };
  if (!verb) return firstLineScript(request);
  return { tools: rest.split(" || ").map((prompt) => ({ name: "start_thread", args: { prompt } })) };
}

/** Waits until the parent's list of children matches, and returns it. */
export function listShows(parent, pattern = /./) {
  const isMatch = ({ content }) => content.startsWith("**Child threads**") && pattern.test(content);
  return parent.until(() => parent.channel.messages.find(isMatch));
}

/** Waits until the child with that number has a thread. */
export async function childOf(parent, number) {
  const pattern = new RegExp(`^\\*\\*${number}\\*\\* <#(\\d+)>`, "m");
  const [, id] = pattern.exec((await listShows(parent, pattern)).content);
  return new ChannelDriver(parent.harness, await parent.until(() => parent.harness.discord.world.channels.get(id)));
}

/** The reports that the parent's pi has read, in order. */
export function reportsRead(parent) {
  return parent.read.flatMap((text) => (text.startsWith("Child") ? JSON.parse(/^\{.*\}$/m.exec(text)[0]) : []));
}

/** Waits until the parent's pi has answered that many reports and is idle, and returns them by their child's number. */
export async function waitForReports(parent, count) {
  await parent.until(() => parent.count(/^Read: Child/) >= count);
  await parent.waitForIdle(/./);
  return reportsRead(parent).sort((a, b) => a.child - b.child);
}

/** Presses a button whose job replaces its receipt or adds a post, and returns the first new message that matches. */
export async function pressAndSee(thread, message, label, pattern, shownIn = thread) {
  const newMessages = shownIn.trackNewMessages();
  await thread.press(message, label);
  return shownIn.until(() => newMessages().find(({ content }) => pattern.test(content)));
}

/** Like `familyScript`, but a request whose first message starts with "slow" is answered only after `release`. */
export function holdSlowChildren(system) {
  const { promise, resolve } = Promise.withResolvers();
  const isSlow = ({ messages }) => messages.some(({ role, text }) => role === "user" && text.startsWith("slow"));
  system.script = (request) => (isSlow(request) ? promise.then(() => familyScript(request)) : familyScript(request));
  const isAsking = (prompt) => system.requests.some(({ messages }) => messages.at(-1).text === prompt);
  return {
    release: resolve,
    reached: (prompt) =>
      system.watch.until(
        () => isAsking(prompt),
        () => prompt,
      ),
  };
}
