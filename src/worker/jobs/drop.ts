/** "Go on without it": the session file keeps what is dropped, and only the model no longer gets it. */
import type { JobHandler } from "../pi/job-runner.ts";
import { chooseDrop } from "../session/refused-content.ts";

export const handle: JobHandler<"drop"> = (_input, { session }) => {
  const { sessionManager } = session;
  const drop = chooseDrop(sessionManager.buildSessionProjection().entries);
  if (!drop) throw new Error("nothing is left that could be the cause. Try /model, /compact or /clear.");
  for (const { id, text } of drop.edits) sessionManager.appendContextEdit(id, text === null ? null : { content: text });
  session.refreshContext();
  return { kind: "dropped", dropped: drop.description };
};
