/** The Merge button under `/diff`. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { orNewDiff } from "../interactions/landing.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Merge", { kind: "merge", shown: interaction.target }),
};

export const renderer: JobRenderer<"merge"> = orNewDiff<JobResult<"merge">>({
  status(result) {
    const base = inlineCode(result.base, 100);
    if (result.kind === "conflict")
      return `Not merged yet: pi is resolving conflicts with ${base}. Check its work with /diff, and merge again`;
    if (result.isUnchanged) return `Already merged: ${base} has all of this branch`;
    const kept = result.replaced
      ? `. This thread's versions replaced the edits that you brought, which ${inlineCode(`git show ${result.replaced}`, 60)} still shows`
      : "";
    const where = result.remote
      ? ` on the machine only. ${inlineCode(result.remote, 60)} gets it when you push ${base} there`
      : " on the machine";
    return `Merged into ${base}${where}${kept}`;
  },
});
