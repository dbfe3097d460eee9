/** `/undo`, Redo and Revert file, which take back what turns did to the files and to the conversation. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { jobFileSchema, shownSchema } from "../../protocol/core-contract.ts";
import { count, FILES_LISTED, line, numericId, paths } from "../../protocol/fields.ts";

/** What to do with a file that was edited since in the same lines: change nothing, or prefer one of the two sides. */
const conflictPolicySchema = v.picklist(["ask", "overwrite", "keep"]);

export type ConflictPolicy = v.InferOutput<typeof conflictPolicySchema>;

export const NOTES_LISTED = 8;

/** What a restoration has changed, or would change. */
const restored = {
  /** How many of people's messages leave the conversation or return to it, and the first of them. */
  messageCount: count,
  firstText: line,
  files: v.pipe(
    v.array(v.object({ path: line, how: v.picklist(["restored", "deleted", "merged", "mode"]) })),
    v.maxLength(FILES_LISTED),
  ),
  fileCount: count,
  /** A line for each part of git's state that changes. */
  gitChanges: v.pipe(v.array(line), v.maxLength(5)),
  /** Sentences about what cannot be taken back. */
  notes: v.pipe(v.array(line), v.maxLength(NOTES_LISTED)),
  /** All of these lists in full, if a message is too short for them. */
  upload: v.nullable(jobFileSchema),
};

const restorationSchema = v.variant("kind", [
  // `id` is what Redo names. It is empty if there is nothing to redo.
  v.object({ kind: v.literal("restored"), id: line, ...restored }),
  // Nothing was changed yet. The job is confirmed with `target` as its `to` or `undone`, and `fingerprint` as its `shown`.
  v.object({
    kind: v.literal("plan"),
    ...restored,
    target: line,
    fingerprint: line,
    /** A button confirmed an earlier plan, which no longer holds. */
    isOutdated: v.boolean(),
    /** The files whose later edits overlap the changes. */
    conflicts: paths,
    conflictCount: count,
    /** New files stay unless the policy is `overwrite`, because they may be the only copy of one that is gone. */
    hasKeptCopies: v.boolean(),
  }),
  // Revert file changed nothing, because the file was edited since.
  v.object({ kind: v.literal("conflict"), target: line, files: paths, fileCount: count }),
]);

export type Restoration = v.InferOutput<typeof restorationSchema>;

export const contract = defineContract({
  jobs: {
    /** Goes back to just before the message that `to` names, or before the last turn if that is empty. */
    undo: {
      input: v.object({ to: v.string(), onConflict: conflictPolicySchema, shown: shownSchema }),
      result: restorationSchema,
      waitsForRun: true,
      isRepeatable: true,
    },
    /** Takes back the `undo` or the `revert` whose job had the id `undone`. */
    redo: {
      input: v.object({ undone: v.string(), onConflict: conflictPolicySchema, shown: shownSchema }),
      result: restorationSchema,
      waitsForRun: true,
      isRepeatable: true,
    },
    /** Takes back the changes that a review shows of one file. */
    revert: {
      input: v.object({ review: numericId, file: count }),
      result: restorationSchema,
      waitsForRun: true,
      isRepeatable: true,
    },
  },
});
export const { jobs } = contract;
