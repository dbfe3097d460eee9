import { setTimeout as pause } from "node:timers/promises";
import type { ModelRequest, Turn } from "./model.ts";

const ANSWER = "I am a scripted model. This is what I read, in order:";

/**
 * Looks around, takes long enough to be steered or stopped, sends back the first file that it was given, and says
 * what it read. It changes no file.
 */
export function demoScript({ messages }: ModelRequest): Turn {
  const lastAnswer = messages.findLastIndex(({ role, text }) => role === "assistant" && text.startsWith(ANSWER));
  const run = messages.slice(lastAnswer + 1);
  const read = run.filter(({ role }) => role === "user").map(({ text }) => text);
  const [, given] = / is saved at (.+)$/m.exec(read.join("\n")) ?? [];
  const tools = [
    { name: "bash", args: { command: "ls -a" } },
    { name: "bash", args: { command: "for n in 1 2 3 4 5 6 7 8; do echo step $n; sleep 1; done" } },
    ...(given ? [{ name: "send_file", args: { path: given, comment: "Here is your file again." } }] : []),
  ];
  const tool = tools[run.filter(({ role }) => role === "tool").length];
  if (tool) return { tools: [tool] };
  const table = `| Read | Count |\n| --- | --- |\n| messages | ${read.length} |\n| tool results | ${tools.length} |`;
  return { text: slowly(`${ANSWER}\n${read.map((text, index) => `${index + 1}. ${text}`).join("\n")}\n\n${table}`) };
}

/** Over three seconds, so that the preview can be seen. */
async function* slowly(text: string): AsyncIterable<string> {
  const words = text.split(/(?<= )/);
  const together = Math.ceil(words.length / 30);
  for (let at = 0; at < words.length; at += together) {
    yield words.slice(at, at + together).join("");
    await pause(100);
  }
}
