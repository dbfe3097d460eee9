/** The owner's two buttons under the notice that the project has ignored env files. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

function answer(label: string, isAllowed: boolean): InteractionHandler {
  return {
    isOwnerOnly: true,
    deferral: messageDeferral,
    run: (interaction, env) => sendJob(interaction, env, label, { kind: "env-files", isAllowed }),
  };
}

export const buttons = {
  "copy-env": answer("Copy the env files", true),
  "skip-env": answer("Don't copy the env files", false),
};

export const renderer: JobRenderer<"env-files"> = {
  status: ({ isAllowed, fileCount }) =>
    isAllowed
      ? `Copied ${pluralize(fileCount, "env file")}. This project's new worktrees get them too`
      : "This project's new worktrees get no env files",
};
