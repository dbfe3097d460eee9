/** Works out all that an undo, a redo or a revert would change, and all that it cannot. It changes nothing. */
import { join } from "node:path";
import { inspect } from "../../../host/paths.ts";
import { isInScope } from "../../../worker/git/changes.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { isAncestor, tryGit } from "../../../worker/git/run.ts";
import {
  differingKeys,
  type EditedFolder,
  foldersOf,
  type FolderState,
  hasObjectsFor,
  listOwnChanges,
  type Pull,
  type Span,
} from "../../snapshots/worker/api.ts";
import type { ConflictPolicy } from "../contract.ts";
import { isObstructed, planRestore, type RestorePlan } from "./file-plan.ts";
import { type GitPlan, type GitStep, planGitState, planModes } from "./state-plan.ts";

/** In the state after an undo, this is the stamp of a large file that it has restored from git. */
const RESTORED = "restored";

/** All paths but those of `files` are as people read them. */
export interface UndoPlan {
  readonly files: RestorePlan;
  readonly git: GitPlan;
  readonly from: FolderState;
  readonly to: FolderState;
  /** The files and folders that get another mode, and keep their content. */
  readonly modeChanges: readonly string[];
  /** See `OwnChanges`. */
  readonly pulled: readonly string[];
  readonly others: readonly string[];
  /** The files of the plan that someone else may have changed. */
  readonly uncertain: readonly string[];
  /** The files that changed, and that no snapshot holds. */
  readonly unrecorded: readonly string[];
  /** The remote branches that were pushed to since the first span began. */
  readonly pushed: readonly string[];
  /** The pulls that the branch goes back over, each in reverse. */
  readonly pulls: readonly Pull[];
  /** The files over the snapshots' limit that are restored from the last commit. */
  readonly large: readonly string[];
  /** The large files that a Redo deletes again, after an undo has restored them from the last commit. */
  readonly deletedLarge: readonly string[];
}

/** `spans` are in the order in which they happened. If they name `paths`, only those files are restored. */
export async function planUndo(
  folder: EditedFolder,
  spans: readonly Span[],
  policy: ConflictPolicy,
): Promise<UndoPlan> {
  const { repository, current, state: from } = folder;
  const isWhole = spans.every(({ paths }) => !paths);
  const states = spans.map(({ before, after }) => [repository.readState(before), repository.readState(after)] as const);
  const git = await planGit(
    folder,
    isWhole ? states : [],
    spans.some(({ isRestore }) => isRestore),
  );
  const steps = [];
  for (const [index, span] of spans.entries())
    steps.push({ ...span, ...(await listOwnChanges(repository, span, git.rewinds[index] ?? false)) });
  const files = await planRestore(repository, current, steps, policy);

  const shown = (paths: readonly string[]): string[] => [...new Set(paths.map(displayPath))];
  const [pulled, others] = [shown(steps.flatMap((step) => step.pulled)), shown(steps.flatMap((step) => step.others))];
  const updated = new Set(shown(files.updates.map(({ path }) => path)));
  const left = [...shown([...files.skipped, ...files.copies, ...files.conflicts]), ...pulled, ...others].filter(
    (path) => !updated.has(path),
  );
  const modeSteps = steps.flatMap(({ reversals, paths }, index) => {
    const [before, after] = states[index] ?? [];
    if (!before || !after) return [];
    const created = [...shown(reversals.flatMap(({ path, to }) => (to === null ? path : []))), ...left];
    const unasked = paths
      ? differingKeys(before.modes, after.modes).filter((path) => !shown(paths).includes(path))
      : [];
    return {
      before: before.modes,
      after: after.modes,
      untouched: new Set([...created, ...foldersOf(created), ...unasked]),
    };
  });
  const present = new Set(shown(files.resulting));
  for (const name of foldersOf(present)) present.add(name);
  const modes = Object.fromEntries(
    Object.entries(planModes(from.modes, modeSteps)).filter(([path]) => present.has(path)),
  );
  const rewritten = foldersOf(updated);
  const [first] = states.find(([before]) => before) ?? [];
  const large = first && isWhole ? findRestorableLarge(repository.root, first, from, git.wanted.head) : [];
  const deletedLarge = from.committedLarge.filter((path) =>
    states.some(([before, after]) => after?.unrecorded[path] === RESTORED && before?.unrecorded[path] === undefined),
  );
  const restoredStamps = Object.fromEntries(
    [...large, ...deletedLarge].map((path) => [path, large.includes(path) ? RESTORED : "deleted"]),
  );
  return {
    files: { ...files, skipped: files.skipped.filter((path) => !large.includes(displayPath(path))) },
    large,
    deletedLarge,
    git,
    from,
    to: { ...from, git: git.wanted, modes, unrecorded: { ...from.unrecorded, ...restoredStamps } },
    modeChanges: differingKeys(from.modes, modes).filter(
      (path) => present.has(path) && !updated.has(path) && !rewritten.has(path),
    ),
    pulled,
    others,
    uncertain: shown(spans.flatMap((span) => span.uncertain ?? [])).filter((path) => updated.has(path)),
    unrecorded: isWhole
      ? [
          ...new Set(
            states.flatMap(([before, after]) =>
              before && after ? differingKeys(before.unrecorded, after.unrecorded) : [],
            ),
          ),
        ]
      : [],
    pushed: first && isWhole ? await findPushed(folder, first) : [],
    pulls: spans
      .flatMap(({ pulls = [] }, index) => (git.rewinds[index] ? pulls : []))
      .map((pull) => ({ from: pull.to, to: pull.from }))
      .reverse(),
  };
}

async function planGit(
  { repository, worktree, state: { git: now } }: EditedFolder,
  states: readonly (readonly [FolderState | null, FolderState | null])[],
  isRestore: boolean,
): Promise<GitPlan> {
  const { root, scope } = repository;
  const steps: (GitStep | null)[] = [];
  const contains = async (base: string, commit: string): Promise<boolean> =>
    base !== "" && isAncestor(root, commit, base);
  for (const [earlier, later] of states) {
    const [before, after] = [earlier?.git, later?.git];
    if (!before || !after) steps.push(null);
    else {
      const isNew = before.head !== after.head && !(await contains(before.base, after.head));
      steps.push({ before, after, isRestore, isMerged: isNew && (await contains(now.base, after.head)) });
    }
  }
  const plan = planGitState(now, steps, { mayMove: worktree !== null, mayStage: (path) => isInScope(scope, path) });
  const isPossible =
    JSON.stringify(plan.wanted) === JSON.stringify(now) || (await hasObjectsFor(root, now, plan.wanted));
  return isPossible ? plan : { ...planGitState(now, steps, { mayMove: false, mayStage: () => false }), wanted: now };
}

/** A fetch moves a remote-tracking branch too. In a worktree, those of the thread's own branches are moved by its pushes. */
async function findPushed({ repository, worktree, state }: EditedFolder, first: FolderState): Promise<string[]> {
  const pushed: string[] = [];
  for (const name of differingKeys(first.git.pushed, state.git.pushed).filter((each) => each in state.git.pushed)) {
    const action = worktree
      ? "push"
      : await tryGit(repository.root, ["log", "--walk-reflogs", "-1", "--format=%gs", name, "--"]);
    if (action?.endsWith("push")) pushed.push(name);
  }
  return pushed;
}

/** git has both versions of these, so nothing is lost if it replaces them. */
function findRestorableLarge(root: string, first: FolderState, now: FolderState, head: string): string[] {
  const isReplaceable = (path: string): boolean =>
    now.committedLarge.includes(path)
      ? now.git.head !== head
      : !isObstructed(root, path, new Set()) && !inspect(join(root, path));
  return first.git.head === head
    ? first.committedLarge.filter((path) => first.unrecorded[path] !== now.unrecorded[path] && isReplaceable(path))
    : [];
}
