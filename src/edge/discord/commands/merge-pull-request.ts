/**
 * The Merge PR button. Its target is the commit that the pull request had when the button was posted. Under a list of
 * concerns, a dot and their fingerprint follow.
 */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { renderNotMerged } from "../render/pull-request.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const [head = "", accepted] = interaction.target.split(".");
    return sendJob(interaction, env, "Merge PR", { kind: "merge-pull-request", head, accepted });
  },
};

export const renderer: JobRenderer<"merge-pull-request"> = {
  status: ({ notMerged }) => (notMerged ? "Checked, and not merged" : "GitHub accepted the merge"),
  post: ({ notMerged }) => (notMerged ? { body: renderNotMerged(notMerged) } : null),
};
