/** Tells pi with each message that it is to write a plan. The core keeps it from changing files. */
import { NO_CONTRACT } from "../../protocol/contract.ts";
import { defineSessionFeature } from "../../worker/feature-api/session.ts";

const PLANNING = [
  "(You are planning, and cannot change any file until the user approves. Investigate, and then answer with the whole",
  "plan: what you would change and where, how you would check it, and any open question. If you have written a plan",
  "already, answer with the whole revised plan. If a schedule or a hook sent this, only answer that. Your answer gets the buttons Approve and Revise. Only Approve lets you",
  "change files, so if the user tells you to go ahead, ask them to press it.)",
].join(" ");

export const plan = defineSessionFeature(NO_CONTRACT, {
  addToPrompt: ({ workspace }) => (workspace.isReadOnly ? Promise.resolve(PLANNING) : undefined),
});
