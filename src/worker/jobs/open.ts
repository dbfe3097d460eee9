/** Summarises the history that a forked or resumed thread starts with. The driver has already opened the session. */
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"open"> = (_input, { session }) => ({
  kind: "opened",
  messages: session.messages.filter(({ role }) => role === "user" || role === "assistant").length,
  lastAnswer: session.getLastAssistantText() ?? "",
});
