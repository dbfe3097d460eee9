/** The Bring my changes button, under the notice that the project's folder has uncommitted changes. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { normalMessage } from "../render/body.ts";
import { formatFiles, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) =>
    sendJob(interaction, env, "Bring my changes", { kind: "bring-changes", fingerprint: interaction.target }),
};

export const renderer: JobRenderer<"bring-changes"> = {
  status({ fileCount, conflicts }) {
    if (fileCount === 0) return "Nothing to bring: the worktree has those changes already";
    return `Brought your changes to ${pluralize(fileCount, "file")}${conflicts.length > 0 ? ", with conflicts" : ""}`;
  },
  post: ({ conflicts }) =>
    conflicts.length > 0
      ? {
          body: normalMessage(
            `⚠ **Your changes conflict with this thread's.** These files now have conflict markers, and pi is told so.\n${formatFiles(conflicts)}`,
          ),
        }
      : null,
};
