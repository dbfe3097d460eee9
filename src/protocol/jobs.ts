/**
 * The job table. A job is a command that the worker carries out itself, such as `/diff`. It is stored in the thread's
 * inbox and takes its turn like a message.
 *
 * The worker's handlers and the edge's renderers are records keyed by this table, so a missing one is a type error.
 * Threads store their waiting jobs, so a new input field needs a default. CONTRIBUTING.md walks through adding a job.
 */
import * as v from "valibot";
import { count, dollars, FILES_LISTED, line, longText, numericId, paths, textUpTo } from "./fields.ts";
import { notMergedSchema } from "./pull-requests.ts";
import { fileChangeSchema, reviewPageSchema } from "./review.ts";

interface JobDefinition {
  /** The fields that the edge sends. The name `kind` is taken: it holds the job's name. */
  readonly input: v.ObjectSchema<v.ObjectEntries, undefined>;
  /** What the worker's handler returns, and the edge's renderer shows. */
  readonly result: v.GenericSchema;
  /** The job starts only when no run is in progress. Otherwise it is carried out beside the run. */
  readonly waitsForRun: boolean;
  /** The job is run again if the worker crashed while it had it. Otherwise it fails, and says that it may have run. */
  readonly isRepeatable: boolean;
  /** A side task starts at once, beside the inbox. It neither waits for a message nor delays one, and has its own Stop. */
  readonly isSideTask?: true;
}

/** A longer text of a result is uploaded as a file too. */
export const TEXT_SHOWN = 1_600;

/** A file that the worker sent ahead in `upload` events. With no pieces it was too large, and is only at `path`. */
const jobFile = v.object({
  name: line,
  size: count,
  pieces: count,
  path: longText,
  /** Secrets are hidden in it. */
  hasHidden: v.optional(v.boolean()),
});
export type JobFile = v.InferOutput<typeof jobFile>;

const modelSettings = v.object({ kind: v.literal("model"), model: line, thinking: line });

const diffResult = v.object({
  kind: v.literal("diff"),
  branch: line,
  /** The branch that the thread's own branch would be merged into, if it has one. */
  base: v.nullable(line),
  files: v.pipe(v.array(fileChangeSchema), v.maxLength(FILES_LISTED)),
  /** `others` counts the files with outside changes. */
  total: v.object({ files: count, added: count, removed: count, others: count }),
  /** The buttons to show. */
  offers: v.array(v.picklist(["commit", "push", "merge"])),
  /** Set if a pull request can be opened. It is true if the thread already follows one. */
  hasPullRequest: v.optional(v.boolean()),
  /** The thread's worktree is in the middle of a merge, which can be aborted. */
  isMerging: v.optional(v.boolean()),
  /** Sentences about what the list leaves out, or what keeps a button from working. */
  notes: v.pipe(v.array(line), v.maxLength(5)),
  upload: v.nullable(jobFile),
  firstPage: v.optional(reviewPageSchema),
  /** The thread works in the project's own folder. */
  isShared: v.optional(v.boolean()),
  /** What the buttons carry: see worker/git/shown.ts. */
  shown: v.optional(line),
  /** The commits that a push would send, and the subjects of the latest ones. */
  unpushed: v.optional(v.object({ count, subjects: v.pipe(v.array(line), v.maxLength(3)) })),
  /** It shows one turn, and lacks the buttons that would land more than that. */
  isPartial: v.optional(v.boolean()),
  /** Open PR made this commit, and went no further, because hooks changed its files. */
  committed: v.optional(line),
});

/**
 * The fingerprint of what a button's message showed. A job that finds something else returns the present state, and does
 * nothing more. A stored job or a posted button may have none, which matches no state.
 */
const shown = v.optional(v.string(), "");

/** What to do with a file that was edited since in the same lines: change nothing, or prefer one of the two sides. */
export const conflictPolicySchema = v.picklist(["ask", "overwrite", "keep"]);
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
  upload: v.nullable(jobFile),
};

const restoration = v.variant("kind", [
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

export const JOBS = {
  model: { input: v.object({ wanted: v.string() }), result: modelSettings, waitsForRun: false, isRepeatable: true },
  thinking: { input: v.object({ wanted: v.string() }), result: modelSettings, waitsForRun: false, isRepeatable: true },
  cap: {
    input: v.object({ dollars }),
    result: v.object({ kind: v.literal("cap"), cap: dollars, spent: dollars }),
    waitsForRun: false,
    isRepeatable: true,
  },
  compact: {
    input: v.object({ instructions: v.string() }),
    result: v.object({ kind: v.literal("compacted"), tokens: count }),
    // pi would abort a run in order to compact.
    waitsForRun: true,
    isRepeatable: false,
  },
  export: {
    input: v.object({}),
    result: v.object({ kind: v.literal("exported"), upload: jobFile }),
    waitsForRun: false,
    isRepeatable: true,
  },
  fork: {
    // The copy ends just before the message that `before` names. If that is empty, the whole history is copied.
    input: v.object({ before: v.string(), prompt: v.string() }),
    result: v.object({ kind: v.literal("forked") }),
    waitsForRun: false,
    isRepeatable: true,
  },
  /** Opens the session and summarises it. It is the first message of a forked or resumed thread that has no prompt. */
  open: {
    input: v.object({}),
    result: v.object({ kind: v.literal("opened"), messages: count, lastAnswer: longText }),
    waitsForRun: false,
    isRepeatable: true,
  },
  diff: { input: v.object({}), result: diffResult, waitsForRun: false, isRepeatable: true },
  /** Like `diff`, for what one turn changed. `turn` is the id of its first entry, or empty for the last turn. */
  review: { input: v.object({ turn: v.string() }), result: diffResult, waitsForRun: false, isRepeatable: true },
  /** Takes back the changes that a review shows of one file. */
  revert: {
    input: v.object({ review: numericId, file: count }),
    result: restoration,
    waitsForRun: true,
    isRepeatable: true,
  },
  /** Goes back to just before the message that `to` names, or before the last turn if that is empty. */
  undo: {
    input: v.object({ to: v.string(), onConflict: conflictPolicySchema, shown }),
    result: restoration,
    waitsForRun: true,
    isRepeatable: true,
  },
  /** Takes back the `undo` or the `revert` whose job had the id `undone`. */
  redo: {
    input: v.object({ undone: v.string(), onConflict: conflictPolicySchema, shown }),
    result: restoration,
    waitsForRun: true,
    isRepeatable: true,
  },
  sh: {
    input: v.object({ command: v.string() }),
    // `exitCode` is null if the command was stopped. `upload` has the output if that is too long to show.
    result: v.object({ exitCode: v.nullable(v.number()), output: textUpTo(TEXT_SHOWN), upload: v.nullable(jobFile) }),
    waitsForRun: false,
    isRepeatable: false,
    isSideTask: true,
  },
  btw: {
    input: v.object({ question: v.string() }),
    result: v.object({ answer: textUpTo(TEXT_SHOWN), upload: v.nullable(jobFile) }),
    waitsForRun: false,
    isRepeatable: false,
    isSideTask: true,
  },
  file: {
    input: v.object({ path: v.string() }),
    // `text` is null for a file that is not text. For a folder, it lists the entries.
    result: v.object({ path: line, size: count, text: v.nullable(textUpTo(TEXT_SHOWN)), upload: v.nullable(jobFile) }),
    waitsForRun: false,
    isRepeatable: true,
    isSideTask: true,
  },
  // These git jobs wait, so that they never take a run's half-made edits.
  commit: {
    input: v.object({ message: v.string(), shown }),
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
      diffResult,
    ]),
    waitsForRun: true,
    isRepeatable: false,
  },
  push: {
    input: v.object({ shown }),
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
      diffResult,
    ]),
    waitsForRun: true,
    isRepeatable: false,
  },
  merge: {
    input: v.object({ shown }),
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
      diffResult,
    ]),
    waitsForRun: true,
    isRepeatable: false,
  },
  /** Commits, pushes, and opens a pull request unless there is one. `message` is the text of both. */
  "pull-request": {
    input: v.object({ message: v.string(), shown }),
    result: v.variant("kind", [
      v.object({
        kind: v.literal("opened"),
        url: longText,
        number: count,
        existed: v.boolean(),
        head: line,
        left: count,
      }),
      // The remote is not on GitHub. `url` is the link that it printed for opening one, if it printed any.
      v.object({ kind: v.literal("pushed"), remote: line, branch: line, url: v.nullable(longText) }),
      diffResult,
    ]),
    waitsForRun: true,
    isRepeatable: true,
  },
  /** Merges the thread's pull request, unless its latest commit is no longer `head`. */
  "merge-pull-request": {
    /** `accepted` is the fingerprint of the concerns that the button's message listed. */
    input: v.object({ head: v.string(), accepted: v.optional(v.string()) }),
    result: v.object({ notMerged: v.optional(notMergedSchema) }),
    waitsForRun: true,
    isRepeatable: false,
  },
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
  },
  /** The owner's answer to a `registry-refused` event. The install then runs again before the next message. */
  "registry-credential": {
    input: v.object({ host: v.string() }),
    result: v.object({ host: line }),
    waitsForRun: true,
    isRepeatable: true,
  },
  "abort-merge": {
    input: v.object({ shown }),
    result: v.variant("kind", [v.object({ kind: v.literal("merge-aborted"), wasMerging: v.boolean() }), diffResult]),
    waitsForRun: true,
    isRepeatable: true,
  },
  /** Leaves out of the model's context what the provider most likely refuses. `dropped` names that. */
  drop: {
    input: v.object({}),
    result: v.object({ kind: v.literal("dropped"), dropped: line }),
    waitsForRun: true,
    isRepeatable: false,
  },
} satisfies Record<string, JobDefinition>;

export type JobName = keyof typeof JOBS;
export const JOB_NAMES = Object.keys(JOBS) as JobName[];

export type JobInput<Name extends JobName> = v.InferOutput<(typeof JOBS)[Name]["input"]>;
export type JobResult<Name extends JobName = JobName> = v.InferOutput<(typeof JOBS)[Name]["result"]>;

/** A job's name together with its input. */
export type Job<Name extends JobName = JobName> = { [N in Name]: { readonly kind: N } & JobInput<N> }[Name];

/** A job's name together with its result. */
export type CompletedJob<Name extends JobName = JobName> = {
  [N in Name]: { readonly name: N; readonly result: JobResult<N> };
}[Name];

export function isSideTask(job: { readonly kind: JobName } | null | undefined): boolean {
  return job !== null && job !== undefined && "isSideTask" in JOBS[job.kind];
}

export const jobSchema = v.variant(
  "kind",
  JOB_NAMES.map((name) => v.object({ kind: v.literal(name), ...JOBS[name].input.entries })),
) as v.GenericSchema<unknown, Job>;

/** Returns null if `result` is not a result of that job. */
export function parseJobResult(name: JobName, result: unknown): CompletedJob | null {
  const parsed = v.safeParse(JOBS[name].result, result);
  return parsed.success ? ({ name, result: parsed.output } as CompletedJob) : null;
}
