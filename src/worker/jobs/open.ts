/** Summarises the history that a forked or resumed thread starts with. The driver has already opened the session. */
import type { JobHandler } from "../pi/job-runner.ts";
import { resolveLocalLinks } from "../session/local-links.ts";

export const handle: JobHandler<"open"> = (_input, { session, workspace }) => ({
  kind: "opened",
  messages: session.messages.filter(({ role }) => role === "user" || role === "assistant").length,
  lastAnswer: resolveLocalLinks(session.getLastAssistantText() ?? "", workspace.record.folder).text,
});
