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
    if (result.kind === "conflict")
      return `Not merged yet: pi is resolving conflicts with ${base}. Check its work with /diff, and merge again`;
    if (result.isUnchanged) return `Already merged: ${base} has all of this branch`;
    const kept = result.replaced
      ? `. This thread's versions replaced the edits that you brought, which ${inlineCode(`git show ${result.replaced}`, 60)} still shows`
      : "";
    return `Merged into ${base}${kept}`;
  },
};
