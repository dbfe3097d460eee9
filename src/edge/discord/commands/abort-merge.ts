/** The Abort merge button, under `/diff` while a merge is unfinished. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { orNewDiff } from "../interactions/landing.ts";
import { sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) =>
    sendJob(interaction, env, "Abort merge", { kind: "abort-merge", shown: interaction.target }),
};

export const renderer: JobRenderer<"abort-merge"> = orNewDiff<JobResult<"abort-merge">>({
  status: ({ wasMerging }) =>
    wasMerging ? "Aborted: the branch is as it was before the merge" : "No merge is in progress",
});
