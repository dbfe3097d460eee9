/** Puts a thread's commits into the user's repository before the model goes on, and so before any answer mentions them. */
import type { InlineExtension } from "@earendil-works/pi-coding-agent";
import type { WorktreeUpkeep } from "../session/worktree-upkeep.ts";
import { READ_ONLY_TOOLS } from "../undo/turns.ts";

/** pi's `write` and `edit` make no commit. codemode can call any other tool. */
const CANNOT_COMMIT = [...READ_ONLY_TOOLS.filter((name) => name !== "codemode"), "write", "edit"];

export function createWorktreeExtension(upkeep: WorktreeUpkeep): InlineExtension {
  return {
    name: "tiller-worktree",
    factory: (pi) => {
      pi.on("turn_end", async ({ toolResults }, { signal }) => {
        if (!signal?.aborted && toolResults.some(({ toolName }) => !CANNOT_COMMIT.includes(toolName)))
          await upkeep.publish(signal);
      });
    },
  };
}
