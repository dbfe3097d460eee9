/** The Merge button under `/diff`. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Merge", { kind: "merge" }),
};

export const renderer: JobRenderer<"merge"> = {
  status(result) {
    const base = inlineCode(result.base, 100);
    if (result.kind === "merged")
      return result.isUnchanged ? `Already merged: ${base} has all of this branch` : `Merged into ${base}`;
    return `Not merged yet: pi is resolving conflicts with ${base}. Check its work with /diff, and merge again`;
  },
};
