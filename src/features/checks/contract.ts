/**
 * A project's check: the command that tiller runs after a turn has changed files. docs/reference/checks.md has the
 * rules.
 */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, line, longText } from "../../protocol/fields.ts";

/** How many times in a row pi is asked to fix a failed check. */
export const FIX_LIMIT = 3;

const resultSchema = v.variant("kind", [
  v.object({ kind: v.literal("passed"), command: line, ms: count }),
  v.object({
    kind: v.literal("failed"),
    command: line,
    /** Null if it was ended at the time limit. */
    exitCode: v.nullable(v.number()),
    output: longText,
    /** The id of the job, by which a button names this failure. */
    failureId: line,
    /** A person has pressed a button for this check. */
    isAskedFor: v.optional(v.boolean()),
    /** Why pi should not be asked to fix it, if there is a reason. */
    obstacle: v.nullable(v.picklist(["spend-cap", "same-files"])),
  }),
  // It succeeded twice, and each time the files were different afterwards.
  v.object({ kind: v.literal("unstable"), command: line }),
  // pi began to work, so the files may change.
  v.object({ kind: v.literal("interrupted") }),
  // The project has no check, or the turn changed nothing or was undone.
  v.object({ kind: v.literal("skipped") }),
]);
export type CheckResult = v.InferOutput<typeof resultSchema>;

/** It is a side task, so that no message has to wait for it. */
const checkJob = {
  result: resultSchema,
  waitsForRun: false,
  isRepeatable: true,
  isSideTask: true,
  runsCommands: true,
} as const;

export const contract = defineContract({
  jobs: {
    /** After a `turn`, it runs only if that has changed files. After a `failure` and for a `button`, it always runs. */
    check: { ...checkJob, input: v.object({ after: v.picklist(["turn", "failure", "button"]) }) },
    /** Makes `command` the project's check, and runs it. */
    "use-check": { ...checkJob, input: v.object({ command: v.string() }), isOwnerOnly: true },
  },
  events: {
    /** pi is about to write in a project that has a check. It comes early, so that a crash cannot lose the check. */
    "check-due": v.object({}),
    "check-started": v.object({ command: line }),
    /** The project has no check, and its files imply this command. */
    "check-offer": v.object({ command: line }),
  },
});
export const { jobs, events } = contract;
