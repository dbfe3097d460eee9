/**
 * Decides what an undo does to git's state and to the files' permissions. As with the files, each part goes back only if
 * it still is as the turn left it. These functions change nothing.
 */
import { differingKeys, type GitState, isSamePosition, type Modes } from "../../snapshots/worker/api.ts";

export interface GitStep {
  readonly before: GitState;
  readonly after: GitState;
  /** The commits that the step made are in the base by now. */
  readonly isMerged: boolean;
  /** The step is an undo or a redo, so what it added to the stash is nobody's new work. */
  readonly isRestore: boolean;
}

export interface GitPlan {
  readonly wanted: GitState;
  /** For each step, whether the branch goes back to where it was before that step. */
  readonly rewinds: readonly boolean[];
  /** Why the branch is not where it was before the first step. */
  readonly staysBecause: "merged" | "moved" | "not-allowed" | null;
  /** The other branches and tags that a step changed, and that stay as they are. */
  readonly keptRefs: readonly string[];
  readonly isStashKept: boolean;
}

/** `record` with the changes from `before` to `after` reversed, and the keys that have changed again since. */
function reverse<T>(
  record: Readonly<Record<string, T>>,
  before: Readonly<Record<string, T>>,
  after: Readonly<Record<string, T>>,
  mayChange: (key: string) => boolean,
): { readonly reversed: Record<string, T>; readonly kept: string[] } {
  const [result, earlier, later] = [
    new Map(Object.entries(record)),
    new Map(Object.entries(before)),
    new Map(Object.entries(after)),
  ];
  const kept: string[] = [];
  for (const key of differingKeys(before, after)) {
    const value = earlier.get(key);
    if (result.get(key) === value) continue;
    if (result.get(key) !== later.get(key) || !mayChange(key)) kept.push(key);
    else if (value === undefined) result.delete(key);
    else result.set(key, value);
  }
  return { reversed: Object.fromEntries(result), kept };
}

/**
 * `steps` are in the order in which they happened, with a null for one whose state was not recorded. Without `mayMove`,
 * only the index changes, at the paths that `mayStage` accepts.
 */
export function planGitState(
  now: GitState,
  steps: readonly (GitStep | null)[],
  { mayMove, mayStage }: { readonly mayMove: boolean; readonly mayStage: (path: string) => boolean },
): GitPlan {
  let wanted = now;
  let isStashKept = false;
  const keptRefs = new Set<string>();
  const rewinds = steps.toReversed().map((step) => {
    if (!step) return false;
    const { before, after, isMerged, isRestore } = step;
    const hasMoved = !isSamePosition(before, after);
    const isRewound = isSamePosition(wanted, after) && (!hasMoved || (mayMove && !isMerged));
    const mayChange = mayMove && (isRewound || !hasMoved);
    const { branch, head, operation } = isRewound ? before : wanted;
    const refs = reverse(wanted.refs, before.refs, after.refs, (name) => mayChange && (isRewound || name !== branch));
    // An entry that the step took out of the stash always returns, because its changes leave the files.
    const added = after.stash.filter((entry) => !before.stash.includes(entry) && wanted.stash.includes(entry));
    const mayDrop = mayChange || isRestore;
    const present = [
      ...wanted.stash.filter((entry) => !(mayDrop && added.includes(entry))),
      ...before.stash.filter((entry) => !after.stash.includes(entry)),
    ];
    const stash = [
      ...new Set([
        ...present.filter((entry) => !before.stash.includes(entry)),
        ...before.stash.filter((entry) => present.includes(entry)),
      ]),
    ];
    for (const name of refs.kept) keptRefs.add(name);
    isStashKept ||= added.length > 0 && !mayDrop;
    // The index during a merge belongs with the merge.
    const restoresIndex = isRewound && (mayMove || operation === "");
    wanted = {
      ...wanted,
      branch,
      head,
      operation,
      refs: refs.reversed,
      stash,
      staged: restoresIndex ? reverse(wanted.staged, before.staged, after.staged, mayStage).reversed : wanted.staged,
    };
    return isRewound && mayMove;
  });
  const first = steps.find((step) => step !== null);
  const cause = !mayMove ? "not-allowed" : steps.some((step) => step?.isMerged) ? "merged" : "moved";
  return {
    wanted,
    rewinds: rewinds.toReversed(),
    staysBecause: first && !isSamePosition(first.before, wanted) ? cause : null,
    keptRefs: [...keptRefs].filter((name) => name !== wanted.branch),
    isStashKept,
  };
}

interface ModeStep {
  readonly before: Modes;
  readonly after: Modes;
  /** The files and folders that the step created, or that stay as they are. One that is private must not lose its mode. */
  readonly untouched: ReadonlySet<string>;
}

/** `steps` are in the order in which they happened. */
export function planModes(now: Modes, steps: readonly ModeStep[]): Modes {
  return steps.reduceRight(
    (wanted, { before, after, untouched }) =>
      reverse(wanted, before, after, (path) => !untouched.has(path) || (path.endsWith("/") && path in before)).reversed,
    now,
  );
}
