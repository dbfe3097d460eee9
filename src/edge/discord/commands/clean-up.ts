/** The Clean up button, under the news that the pull request is merged, and Remove anyway, under a kept worktree's notice. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Clean up", { kind: "clean-up" }),
};

export const discardButton: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) =>
    sendJob(interaction, env, "Remove anyway", { kind: "clean-up", discard: interaction.target }),
};

export const renderer: JobRenderer<"clean-up"> = {
  status: ({ branch, isBranchKept, wasGone }) =>
    wasGone
      ? "The worktree was already removed. A new message here gets a fresh one"
      : isBranchKept
        ? `Removed the worktree. ${inlineCode(branch, 100)} stays in the project's repository, because it has commits that are not merged`
        : `Removed the worktree and ${inlineCode(branch, 100)}. A new message here gets a fresh one`,
};
