/** The Push button under `/diff`. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { orNewDiff } from "../interactions/landing.ts";
import { sendJob } from "../interactions/send.ts";
import { normalMessage } from "../render/body.ts";
import { inlineCode, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Push", { kind: "push", shown: interaction.target }),
};

export const renderer: JobRenderer<"push"> = orNewDiff<JobResult<"push">>({
  status({ branch, remote, left, isUnchanged }) {
    const [what, where] = [inlineCode(branch, 100), inlineCode(remote, 100)];
    const outcome = isUnchanged ? `Nothing to push: ${where} already has ${what}` : `Pushed ${what} to ${where}`;
    return left ? `${outcome}. Left out: ${pluralize(left, "uncommitted file")}` : outcome;
  },
  post: ({ left, shown = "" }) =>
    left
      ? {
          body: {
            ...normalMessage(`⚠ The push left out ${pluralize(left, "uncommitted file")}. Commit, and push again.`),
            buttons: (["commit", "push"] as const).map((action) => ({ action, target: shown })),
          },
        }
      : null,
});
