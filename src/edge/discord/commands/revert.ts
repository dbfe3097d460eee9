/** The Revert file button, under a page of code. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { parsePageAddress, readReviewPage } from "../render/diff.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { renderRestoration, restorationStatus } from "../render/restoration.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { review, file } = parsePageAddress(interaction.target);
    const label = `Revert ${readReviewPage(interaction.sourceContent).path}`;
    return sendJob(interaction, env, label, { kind: "revert", review, file });
  },
};

export const renderer: JobRenderer<"revert"> = {
  status: restorationStatus,
  post: (result) => renderRestoration(result, "Reverted", null),
};
