/** The notices about a thread's worktree, each with the buttons that act on what it shows. */
import { LINE_LIMIT } from "../../../protocol/fields.ts";
import type { WorktreeNotice } from "../../conversation/view.ts";
import { type MessageBody, normalMessage, quietMessage } from "./body.ts";
import { escapeInvisible, escapeLine, formatFiles, formatList, inlineCode, pluralize } from "./format.ts";

export function renderWorktreeNotice(notice: WorktreeNotice): MessageBody {
  switch (notice.kind) {
    case "local-changes": {
      const { files, fileCount, fingerprint } = notice;
      return {
        ...quietMessage(
          `**The project's folder has uncommitted changes** in ${pluralize(fileCount, "file")}, which this thread's worktree lacks.\n${formatFiles(files, fileCount)}\n-# Bringing them copies them here, and leaves the project's folder as it is.`,
        ),
        buttons: [{ action: "bring-changes", target: fingerprint }],
      };
    }
    case "env-files":
      return {
        ...normalMessage(
          `**Copy the project's env files into its worktrees?** git ignores them, so a worktree lacks them. Commands and the model can read the copies.\n${formatFiles(notice.files, notice.fileCount)}\n-# Only the bot's owner can decide, and the answer is remembered for this project. pi does not wait for it.`,
        ),
        buttons: (["copy-env", "skip-env"] as const).map((action) => ({ action, target: "" })),
      };
    case "registry-refused":
      return {
        ...normalMessage(
          `**A registry refused the install:** ${inlineCode(escapeInvisible(notice.host), LINE_LIMIT)}. The machine has a credential for it, which the sandbox hides. If it is passed in, the install runs again before the next message, and the install's scripts can read it.\n-# Only the bot's owner can decide.`,
        ),
        buttons: [{ action: "pass-credential", target: "" }],
      };
    case "worktree-kept": {
      const work = notice.work.map((item) => escapeLine(escapeInvisible(item), 100));
      return {
        ...normalMessage(
          `**This thread's worktree was kept**, because it has work of its own.\n${formatList(work, notice.workCount)}\n-# Removing it deletes that work for good, apart from the commits on the thread's branch, which stays in the project's repository.`,
        ),
        buttons: [{ action: "discard-work", target: notice.fingerprint }],
      };
    }
  }
}

/** A host can be too long for a `custom_id`, so the button of a `registry-refused` notice reads it from that notice. */
export function hostShownIn(content: string): string | undefined {
  return /`([^`]+)`/.exec(content)?.[1];
}
