import type { ConflictPolicy } from "../../../protocol/jobs.ts";
import { type Command, type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { OPTION } from "../interactions/options.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { renderRestoration, restorationStatus } from "../render/restoration.ts";

export const command: Command = {
  definition: {
    name: "undo",
    description: "Take back the last turn: its files and its conversation",
    options: [
      { type: OPTION.string, name: "to", description: "Go back to just before this message", autocomplete: true },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "messages"),
  run: (interaction, env) =>
    sendJob(interaction, env, "/undo", { kind: "undo", to: textOption(interaction, "to"), onConflict: "ask" }),
};

/** Reads the target of an Undo or Redo button: what to do on a conflict, a dot, and what to take back. */
export function parseRestoreTarget(target: string): { readonly onConflict: ConflictPolicy; readonly id: string } {
  const [policy, id = ""] = target.split(".");
  return { onConflict: policy === "keep" || policy === "overwrite" ? policy : "ask", id };
}

/** The buttons under a conflict. */
export const button: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { onConflict, id: to } = parseRestoreTarget(interaction.target);
    const label = onConflict === "keep" ? "Undo, and keep the edits" : "Undo, and overwrite the edits";
    return sendJob(interaction, env, label, { kind: "undo", to, onConflict });
  },
};

export const renderer: JobRenderer<"undo"> = {
  status: restorationStatus,
  post: (result) => renderRestoration(result, "Undid", "undo"),
};
