import { readFileSync } from "node:fs";
import { join } from "node:path";
import { echoScript, latestUserMessages } from "./basics.ts";
import { buttonsOf } from "./channel-driver.ts";
import { ROOT } from "./program.ts";
import { writeFiles } from "./repo.ts";

const EXAMPLES = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions");

/** Returns a new thread whose session loads these extensions: paths, or names of pi's examples, which are not changed. */
export function threadWith(system, ...names) {
  const settings = JSON.parse(readFileSync(join(system.agentDir, "settings.json"), "utf8"));
  const pathOf = (name) => (name.startsWith("/") ? name : join(EXAMPLES, name.includes("/") ? name : `${name}.ts`));
  writeFiles(system.agentDir, { "settings.json": JSON.stringify({ ...settings, extensions: names.map(pathOf) }) });
  return system.newThread();
}

/** A script for the model that calls this tool for each message, and then answers with the result. */
export function calling(name, args) {
  return (request) => (latestUserMessages(request).length > 0 ? { tools: [{ name, args }] } : echoScript(request));
}

/** Waits for an open question that matches, and uses one of its options or buttons. `text` fills in the form. */
export async function answer(thread, pattern, label, text) {
  const isOpen = (message) => pattern.test(message.content) && buttonsOf(message).includes(label);
  const question = await thread.until(() => thread.channel.messages.find(isOpen));
  const pressed = await thread.press(question, label);
  // A question that is over can keep its buttons until after its run has ended.
  const wasOver = /^That (question is over|was already answered)/.test(pressed.callback.data?.content ?? "");
  if (text !== undefined && !wasOver) await thread.fillIn(pressed, text);
  await thread.until(() => buttonsOf(question).length === 0);
  return wasOver ? answer(thread, pattern, label, text) : question;
}
