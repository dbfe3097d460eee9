import type { ModelRequest, Turn } from "./model.ts";

/** Looks around, takes long enough to be steered or stopped, and says what it read. It changes no file. */
export function demoScript({ messages }: ModelRequest): Turn {
  const lastAnswer = messages.findLastIndex(({ role, text }) => role === "assistant" && text.startsWith(ANSWER));
  const run = messages.slice(lastAnswer + 1);
  const command = ["ls -a", "sleep 8"][run.filter(({ role }) => role === "tool").length];
  if (command) return { tools: [{ name: "bash", args: { command } }] };
  const read = run.filter(({ role }) => role === "user").map(({ text }, index) => `${index + 1}. ${text}`);
  return { text: `${ANSWER}\n${read.join("\n")}` };
}

const ANSWER = "I am a scripted model. This is what I read, in order:";
