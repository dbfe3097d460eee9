/** The Clean up button, under the news that the pull request is merged. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Clean up", { kind: "clean-up" }),
};

export const renderer: JobRenderer<"clean-up"> = {
  status: ({ branch }) => `Removed the worktree and ${inlineCode(branch, 100)}. A new message here gets a fresh one`,
};
