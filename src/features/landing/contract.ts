/** Commit, Push, Merge and Update from base. They wait for the run to end, so that they never take its half-made edits. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { shownSchema } from "../../protocol/core-contract.ts";
import { count, line, paths, textUpTo } from "../../protocol/fields.ts";
import { diffSchema } from "../review/contract.ts";

const PROPOSAL_LIMIT = 3_000;

/** The sentence that says that the project's check is not known to pass on these files. */
export const checkWarning = v.optional(line);

/** The remote's branch has commits that the worktree lacks. `source` is that branch, as in `origin/fix`. */
export const rejectionSchema = v.object({
  kind: v.literal("rejected"),
  source: line,
  /** The worktree's history was rewritten, so only replacing those commits would have let the push through. */
  isRewritten: v.boolean(),
  shown: line,
});
export type Rejection = v.InferOutput<typeof rejectionSchema>;

const conflictSchema = v.object({ kind: v.literal("conflict"), base: line, files: paths });

export const contract = defineContract({
  jobs: {
    commit: {
      input: v.object({ message: v.string(), shown: shownSchema }),
      result: v.variant("kind", [
        v.object({
          kind: v.literal("committed"),
          commit: line,
          files: count,
          /** The changed files that were left, because they have someone else's changes. */
          left: count,
          /** The files that hooks changed: in the commit, and without committing them. */
          changedByHooks: count,
          leftByHooks: count,
          check: checkWarning,
        }),
        // `notes` name the changes that Commit never takes, such as those inside a submodule.
        v.object({ kind: v.literal("unchanged"), notes: v.array(line) }),
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: false,
    },
    push: {
      input: v.object({ shown: shownSchema }),
      result: v.variant("kind", [
        // `left` counts the thread's uncommitted files. `isUnchanged` says that the remote had every commit already.
        v.object({
          kind: v.literal("pushed"),
          remote: line,
          branch: line,
          left: count,
          isUnchanged: v.boolean(),
          shown: line,
          check: checkWarning,
        }),
        rejectionSchema,
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: false,
    },
    merge: {
      input: v.object({ shown: shownSchema }),
      result: v.variant("kind", [
        // `replaced` is the commit that keeps the user's uncommitted edits, if the thread's versions took their place.
        v.object({
          kind: v.literal("merged"),
          base: line,
          isUnchanged: v.boolean(),
          replaced: v.optional(line),
          /** The remote that does not have the merge yet. */
          remote: v.optional(line),
          check: checkWarning,
        }),
        conflictSchema,
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: false,
    },
    /** Merges the base, or the thread's own branch, as the remote has it. `shown` is empty if no diff had the button. */
    update: {
      input: v.object({ from: v.picklist(["base", "own-branch"]), shown: v.string() }),
      result: v.variant("kind", [
        // `action` names the button that pushes the result, as it would be under a diff.
        v.object({
          kind: v.literal("updated"),
          source: line,
          commits: count,
          shown: line,
          action: v.optional(line),
          check: checkWarning,
        }),
        v.object({ kind: v.literal("up-to-date"), source: line }),
        conflictSchema,
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: false,
    },
    "abort-merge": {
      input: v.object({ shown: shownSchema }),
      result: v.variant("kind", [v.object({ kind: v.literal("merge-aborted"), wasMerging: v.boolean() }), diffSchema]),
      waitsForRun: true,
      isRepeatable: true,
    },
  },
  questions: {
    /** May Merge change these files, which git or pi runs outside the sandbox? */
    "protected-merge": v.object({ base: line, files: paths, fileCount: count }),
  },
  events: {
    /** The message with which a form for the uncommitted changes is filled in. */
    proposal: v.object({ commit: textUpTo(PROPOSAL_LIMIT) }),
  },
});
export const { jobs, questions, events } = contract;
