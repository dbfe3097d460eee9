/** The button under the result of `/undo` or Revert file, which takes that back. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { renderRestoration, restorationStatus } from "../render/restoration.ts";
import { parseRestoreTarget } from "./undo.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { onConflict, id: undone, shown } = parseRestoreTarget(interaction.target);
    return sendJob(interaction, env, "Redo", { kind: "redo", undone, onConflict, shown });
  },
};

export const renderer: JobRenderer<"redo"> = {
  status: restorationStatus,
  post: (result) => renderRestoration(result, "Brought back", "redo"),
};
