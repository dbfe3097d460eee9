/** What people decide about a thread's worktree: what it gets from the project's folder, and when it is removed. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { TITLE_LIMIT } from "../../protocol/dialogs.ts";
import { count, id, line, paths, textUpTo } from "../../protocol/fields.ts";

export const contract = defineContract({
  jobs: {
    /**
     * Removes the thread's worktree and branch, if all of their work is merged. With `discard`, which is the fingerprint of
     * a `worktree-kept` event, it also removes the work that the event described.
     */
    "clean-up": {
      input: v.object({ discard: v.optional(v.string()) }),
      // With `isBranchKept`, the branch stays in the user's repository, because it has commits that are not merged.
      result: v.object({ branch: line, isBranchKept: v.optional(v.boolean()), wasGone: v.optional(v.boolean()) }),
      waitsForRun: true,
      isRepeatable: false,
      removesFolder: true,
    },
    /** Brings the uncommitted changes of the project's folder into the worktree. `fingerprint` is that of `local-changes`. */
    "bring-changes": {
      input: v.object({ fingerprint: v.string() }),
      // `conflicts` are the files that now have conflict markers.
      result: v.object({ fileCount: count, conflicts: paths }),
      waitsForRun: true,
      isRepeatable: true,
    },
    /** The owner's answer to an `env-files` event. `fileCount` is how many were copied into this thread's worktree. */
    "env-files": {
      input: v.object({ isAllowed: v.boolean() }),
      result: v.object({ isAllowed: v.boolean(), fileCount: count }),
      waitsForRun: false,
      isRepeatable: true,
      isOwnerOnly: true,
    },
    /** The owner's answer to a `registry-refused` event. The install then runs again with the next message. */
    "registry-credential": {
      input: v.object({ host: v.string() }),
      result: v.object({ host: line }),
      waitsForRun: true,
      isRepeatable: true,
      isOwnerOnly: true,
    },
  },
  questions: {
    /** May this command, which the lockfile implies, run in the project's new worktrees? */
    install: v.object({ command: line }),
    /** The worktree's setup has not succeeded. `output` is the end of what the command printed. */
    "setup-failed": v.object({ command: line, cause: line, output: textUpTo(TITLE_LIMIT) }),
  },
  events: {
    /** The project's folder has uncommitted changes that the worktree lacks. The `bring-changes` job copies them. */
    "local-changes": v.object({ files: paths, fileCount: count, fingerprint: id }),
    /** The project has ignored env files. The owner decides with the `env-files` job whether worktrees get copies. */
    "env-files": v.object({ files: paths, fileCount: count }),
    /** This registry refused the install, and the machine has a credential for it: see the `registry-credential` job. */
    "registry-refused": v.object({ host: line }),
    /** The worktree was not removed. Each of `work` names something that exists only there: see the `clean-up` job. */
    "worktree-kept": v.object({ work: paths, workCount: count, fingerprint: id }),
  },
});
export const { jobs, questions, events } = contract;
