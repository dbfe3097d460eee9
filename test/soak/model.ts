// The model's script. Each message has a label, such as "t3 m17", and each answer names the last label that it saw.
import { readlinkSync } from "node:fs";
import { latestUserMessages } from "../support/basics.ts";

const OWN_MOUNTS = readlinkSync("/proc/self/ns/mnt");

export const labelOf = (text) => /\bt\d+ (m\d+|tick)\b/.exec(text)?.[0];
export const answerTo = (label) => new RegExp(`^answer \\d+ to ${label}$`, "m");

/** A message "LABEL $ COMMAND" makes the model run the command before it answers. */
export function createScript({ count, onCommand }) {
  let answers = 0;
  return (request) => {
    const [command] = latestUserMessages(request).flatMap((text) => / \$ (.*)/.exec(text)?.[1] ?? []);
    if (command) {
      onCommand();
      return { tools: [{ name: "bash", args: { command: `${command}; readlink /proc/self/ns/mnt` } }] };
    }
    const mounts = /^mnt:\[\d+\]/m.exec(request.messages.findLast(({ role }) => role !== "user")?.text)?.[0];
    if (mounts) count(mounts === OWN_MOUNTS ? "commands outside the sandbox" : "commands in the sandbox");
    const { text } = request.messages.findLast((each) => each.role === "user" && labelOf(each.text));
    return { text: `answer ${answers++} to ${labelOf(text)}` };
  };
}
