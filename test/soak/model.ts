// The model's script. Each message has a label, such as "t3 m17", and each answer names the last label that it saw.
import { readlinkSync } from "node:fs";
import { latestUserMessages } from "../support/basics.ts";
import { FIX_CHECK } from "./project.ts";

const OWN_MOUNTS = readlinkSync("/proc/self/ns/mnt");

export const isReport = (text) => /^Child \d+ /.test(text);
export const isFixRequest = (text) => text.includes("The project's check has failed");

/** A child's report quotes the label of the child's task, and counts as "t9 report" for the child t9. */
export function labelOf(text) {
  const [label, name] = /\b(t\d+) (m\d+|tick)\b/.exec(text) ?? [];
  return isReport(text) ? `${name} report` : label;
}

export const answerTo = (label) => new RegExp(`^answer \\d+ to ${label}$`, "m");

/** "LABEL $ COMMAND" makes the model run the command before it answers, and "LABEL start PROMPT" start a child. */
export function createScript({ installation, count, fail, onCommand }) {
  let answers = 0;
  const bash = (command) => {
    onCommand();
    const probe = installation.hasLeftRelease ? "; readlink /proc/self/ns/mnt" : "";
    return { tools: [{ name: "bash", args: { command: command + probe } }] };
  };
  return (request) => {
    const labels = request.messages.flatMap(({ role, text }) => (role === "user" && labelOf(text)) || []);
    if (!labels[0].endsWith(" m0")) fail(`The model's request for ${labels.at(-1)} lacks the start of the history.`);

    for (const text of latestUserMessages(request)) {
      if (isFixRequest(text)) return bash(FIX_CHECK);
      const [, label, verb, rest] = /^(t\d+ m\d+) (\$|start) (.*)/.exec(text) ?? [];
      if (verb === "$") return bash(`label="${label}"; ${rest}`);
      if (verb === "start") return { tools: [{ name: "start_thread", args: { prompt: rest } }] };
    }
    const mounts = /^mnt:\[\d+\]/m.exec(request.messages.findLast(({ role }) => role !== "user")?.text)?.[0];
    if (mounts === OWN_MOUNTS) fail(`The command of ${labels.at(-1)} ran outside the sandbox.`);
    else if (mounts) count("commands in the sandbox");
    return { text: `answer ${answers++} to ${labels.at(-1)}` };
  };
}
