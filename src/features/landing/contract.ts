/** Commit, Push and Merge, under a diff. They wait for the run to end, so that they never take its half-made edits. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { shownSchema } from "../../protocol/core-contract.ts";
import { count, line, paths, textUpTo } from "../../protocol/fields.ts";
import { diffSchema } from "../review/contract.ts";

const PROPOSAL_LIMIT = 3_000;

const proposalSchema = v.object({ commit: textUpTo(PROPOSAL_LIMIT), pullRequest: textUpTo(PROPOSAL_LIMIT) });
export type Proposal = v.InferOutput<typeof proposalSchema>;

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
        }),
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
        }),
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
        }),
        v.object({ kind: v.literal("conflict"), base: line, files: paths }),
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
    /** The texts with which the forms are filled in: one for the uncommitted changes, and one for the whole branch. */
    proposal: proposalSchema,
  },
});
export const { jobs, questions, events } = contract;
