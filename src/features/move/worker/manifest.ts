/** The files of a move's archive, and the one that describes the others. The target parses it as input from a stranger. */
import * as v from "valibot";
import { recordSchema } from "../../../host/workspace-records.ts";
import { count } from "../../../protocol/fields.ts";
import { OBJECT_ID } from "../../../worker/git/publish.ts";

export const PARTS = {
  manifest: "manifest.json",
  /** The git objects that the target lacks. */
  objects: "objects.pack",
  /** The files that differ from the last commit. */
  files: "files.tar",
  journal: "journal",
  /** Git LFS objects, from one of the source's folders. */
  lfs: (index: number): string => `lfs-${index}.tar`,
  session: (session: number): string => `session-${session}`,
  attachment: (index: number): string => `attachment-${index}`,
};

const objectId = v.pipe(v.string(), v.regex(OBJECT_ID));
const objectIdOrNone = v.union([v.literal(""), objectId]);
const refName = v.pipe(v.string(), v.regex(/^refs\/[^ \p{Cc}]+$/u));
/** It can become an argument of git outside the sandbox. */
const argument = v.pipe(v.string(), v.regex(/^[^-\p{Cc}]\P{Cc}*$/u));
const fileNames = v.array(v.string());

/** What git in the source's worktree has said. Only git in the target's worktree is given it. */
const contentsSchema = v.object({
  head: objectId,
  /** The branch that is checked out, if one is. */
  headRef: v.nullable(refName),
  refs: v.array(v.tuple([refName, objectId])),
  /** The objects that features keep for the thread, and that no reference may reach. */
  kept: v.array(objectId),
  /** Oldest first. */
  stashes: v.array(v.tuple([objectId, v.string()])),
  /** How the index differs from `head`, as lines for `git update-index --index-info`. */
  staged: v.array(v.string()),
  deleted: fileNames,
  intendedToAdd: fileNames,
  assumedUnchanged: fileNames,
  skipped: fileNames,
  /** The files in `PARTS.files`. */
  files: fileNames,
});
export type Contents = v.InferOutput<typeof contentsSchema>;

/** The fields of tiller's state of a worktree that are about the thread, and not about the machine's repository. */
export const threadStateSchema = v.object({
  start: objectId,
  isStartRemote: v.boolean(),
  merged: objectIdOrNone,
  wasPushed: v.boolean(),
  pushedBranches: v.array(argument),
  pushedCommits: v.record(v.string(), objectIdOrNone),
  othersCommits: v.record(v.string(), objectIdOrNone),
  upstream: v.optional(v.object({ remote: argument, branch: argument, local: v.optional(argument) })),
});

export const manifestSchema = v.object({
  record: recordSchema,
  /** The commits that the archive takes for granted. */
  shared: v.array(objectId),
  wasSandboxed: v.boolean(),
  /** It is null if the worktree was removed while it was idle. The target then creates a new one. `ownUntracked` are the untracked files in the archive that the setup did not create. */
  worktree: v.nullable(v.object({ contents: contentsSchema, state: threadStateSchema, ownUntracked: fileNames })),
  sessions: v.array(count),
  attachments: v.array(v.tuple([v.pipe(v.string(), v.digits()), v.pipe(v.string(), v.regex(/^(?!\.+$)[^/\0]+$/))])),
  /** The pull request that the thread follows, in the form in which it is stored. */
  followed: v.nullable(v.looseObject({})),
  isFixingAlone: v.boolean(),
  /** By the name of each `MovedState`. */
  features: v.record(v.string(), v.string()),
  /** What pi is told of what stayed behind. */
  note: v.string(),
});
export type Manifest = v.InferOutput<typeof manifestSchema>;

/** The commits that the state names, which must exist wherever the state does. */
export function commitsIn(state: v.InferOutput<typeof threadStateSchema>): string[] {
  const { start, merged, pushedCommits, othersCommits } = state;
  return [start, merged, ...Object.values(pushedCommits), ...Object.values(othersCommits)].filter(Boolean);
}
