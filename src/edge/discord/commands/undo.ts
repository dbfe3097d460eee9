import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { ConflictPolicy } from "../../../protocol/jobs.ts";
import { type Command, type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { renderRestoration, restorationStatus } from "../render/restoration.ts";

export const command: Command = {
  definition: {
    name: "undo",
    description: "Take back the last turn: its files and its conversation",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "to",
        description: "Go back to just before this message",
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "messages"),
  run: (interaction, env) =>
    sendJob(interaction, env, "/undo", {
      kind: "undo",
      to: textOption(interaction, "to"),
      onConflict: "ask",
      shown: "",
    }),
};

/** Reads the target of an Undo or Redo button: what to do on a conflict, what to take back, and the plan's fingerprint. */
export function parseRestoreTarget(target: string): {
  readonly onConflict: ConflictPolicy;
  readonly id: string;
  readonly shown: string;
} {
  const [policy, id = "", shown = ""] = target.split(".");
  return { onConflict: policy === "keep" || policy === "overwrite" ? policy : "ask", id, shown };
}

/** The buttons under a plan. */
export const button: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { onConflict, id: to, shown } = parseRestoreTarget(interaction.target);
    const label = onConflict === "overwrite" ? "Undo, and overwrite" : "Undo";
    return sendJob(interaction, env, label, { kind: "undo", to, onConflict, shown });
  },
};

export const renderer: JobRenderer<"undo"> = {
  status: restorationStatus,
  post: (result) => renderRestoration(result, "Undid", "undo"),
};
