/** The Commit button under `/diff`, and the form that asks for the commit's message. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { formButton, orNewDiff } from "../interactions/landing.ts";
import { sendJob } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { inlineCode, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { messageResponse } from "../render/response.ts";

export const button = formButton("commit");

export const form: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text } = interaction;
    if (text === "")
      return messageResponse(privateMessage("A commit needs a message. Press Commit again, and write one."));
    return sendJob(interaction, env, `Commit: ${text}`, { kind: "commit", message: text, shown: interaction.target });
  },
};

export const renderer: JobRenderer<"commit"> = orNewDiff<JobResult<"commit">>({
  status: ({ commit, files, left, changedByHooks, leftByHooks }) =>
    [
      `Committed ${pluralize(files, "file")} as ${inlineCode(commit, 40)}`,
      changedByHooks && `Hooks changed ${pluralize(changedByHooks, "file")} in it`,
      left && `Left alone: ${pluralize(left, "file")} with changes from outside this thread`,
      leftByHooks && `Changed during the commit, and not committed: ${pluralize(leftByHooks, "file")}`,
    ]
      .filter(Boolean)
      .join(". "),
});
