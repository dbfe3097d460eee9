/** The Merge PR button. Its target is the commit that the pull request had when the button was posted. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) =>
    sendJob(interaction, env, "Merge PR", { kind: "merge-pull-request", head: interaction.target }),
};

export const renderer: JobRenderer<"merge-pull-request"> = { status: () => "GitHub accepted the merge" };
