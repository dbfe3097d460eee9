/** The state of a thread's work: what it is compared with, whose its changes are, and the fingerprint of all that. */
import { join } from "node:path";
import { nameFor } from "../../../host/home.ts";
import { hasLinkAbove, inspect } from "../../../host/paths.ts";
import { findBaseTips } from "../../../worker/git/base.ts";
import {
  describeNested,
  pathspecsOf,
  readStatus,
  requireScope,
  type Scope,
  type Status,
  writeWorkingTree,
} from "../../../worker/git/changes.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { remoteFor } from "../../../worker/git/remotes.ts";
import { currentBranch, git, lastCommitOf, tryGit } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { trackingRefOf } from "../../../worker/git/upstream.ts";
import {
  type FileUpdate,
  importVersion,
  isOwnChange,
  listUpdates,
  ownershipOf,
  SNAPSHOT_FILE_LIMIT,
  type SnapshotRepository,
} from "../../snapshots/worker/api.ts";
import type { Diff } from "../contract.ts";
import type { LargeFile } from "./compare.ts";

const SUBJECTS_SHOWN = 3;

export interface WorkState {
  readonly root: string;
  readonly scope: Scope;
  /** The last commit, or the empty tree before the first. */
  readonly head: string;
  /** In a worktree, where the branch left its base. In a shared folder, `head`. */
  readonly from: string;
  /** The tree of the working files, apart from those in `large`, which are as in `head`. */
  readonly to: string;
  /** The uncommitted files that are too large to be read for a diff. */
  readonly large: readonly LargeFile[];
  readonly status: Status;
  /** The name, size and time of each uncommitted file inside a submodule, which `to` does not cover. */
  readonly nestedStamps: readonly string[];
  /** The quoted paths of the uncommitted files that Commit takes. */
  readonly own: readonly string[];
  /** Those that it leaves, because they have someone else's changes. */
  readonly others: ReadonlySet<string>;
  readonly remote: string | null;
  /** The reference that has what was last pushed, if the branch is pushed under another name or to a fork. */
  readonly trackingRef: string | null;
  /** Null on a detached HEAD. */
  readonly branch: string | null;
  /** What git is in the middle of, such as a rebase. */
  readonly operation: string | null;
  /** That is a merge in the thread's own worktree, which a commit concludes. */
  readonly isMerging: boolean;
  /** The working files differ from `from`. */
  readonly hasChanges: boolean;
  /** The worktree shares history with its base, and the user's repository has that branch. */
  readonly hasLocalBase: boolean;
  readonly summary: Pick<Diff, "branch" | "base" | "notes" | "unpushed" | "isShared">;
}

/** Returns null unless the quoted path names a file over the snapshots' limit. */
function inspectLarge(root: string, path: string): { readonly size: number; readonly mtimeMs: number } | null {
  const stats = inspect(join(root, displayPath(path)));
  return stats?.isFile() && stats.size > SNAPSHOT_FILE_LIMIT && !hasLinkAbove(root, displayPath(path)) ? stats : null;
}

export async function readWorkState(place: ThreadPlace, signal: AbortSignal): Promise<WorkState> {
  const { record } = place;
  const { worktree, project } = record;
  const repository = repositoryOf(place);
  const scope = requireScope(place);
  const { root } = scope;
  const [branch, status, head] = await Promise.all([
    currentBranch(root),
    readStatus(scope),
    lastCommitOf(root),
    repository && syncFromProject(repository),
  ]);
  const large = status.changed.flatMap((path) => {
    const stats = status.removed.includes(path) ? null : inspectLarge(root, path);
    return stats ? { path, size: stats.size, isNew: status.added.includes(path) } : [];
  });
  const changed = status.changed.filter((path) => !large.some((file) => file.path === path));
  const [to, remote, bases] = await Promise.all([
    writeWorkingTree(root, { ...status, changed }, { signal, over: head }),
    branch === null ? null : remoteFor(project.folder, worktree?.base ?? branch),
    repository ? findBaseTips(repository) : [],
  ]);
  const trackingRef = repository && trackingRefOf(repository);
  // With several bases, git finds the latest commit that the branch shares with any of them.
  const forkPoint = bases.length > 0 ? await tryGit(root, ["merge-base", head, ...bases]) : null;
  const from = forkPoint ?? (repository?.state.start || head);
  const hasChanges = large.length > 0 || to !== (await git(root, ["rev-parse", `${from}^{tree}`]));
  const operation = operationInProgress(root);
  const isMerging = worktree !== null && operation === "merge";
  const hasLocalBase = forkPoint !== null && repository !== null && repository.baseRef in repository.state.givenRefs;
  const others = await withRenamed(
    root,
    head,
    to,
    status.changed.filter((path) => !isOwnChange(record, path)),
  );
  const own = status.changed.filter((path) => !others.has(path));
  const uncertainPaths = new Set(ownershipOf(record).uncertainPaths);
  const uncertain = own.filter((path) => uncertainPaths.has(path)).map(displayPath);
  const notes = [
    worktree && !forkPoint && `The base branch ${worktree.base} is gone, so this is against where the thread began.`,
    operation &&
      (isMerging
        ? "A merge is unfinished. Commit concludes it once no conflict marker is left."
        : describeOperation(operation)),
    uncertain.length > 0 &&
      `Someone else was at work at the same time, so check ${uncertain.slice(0, 3).join(", ")}${uncertain.length > 3 ? " and the rest" : ""} before you commit.`,
    ...describeNested(status),
  ];
  return {
    root,
    scope,
    head,
    from,
    to,
    large,
    status,
    nestedStamps: await stampNested(root, status),
    own,
    others,
    remote,
    trackingRef,
    branch,
    operation,
    isMerging,
    hasChanges,
    hasLocalBase,
    summary: {
      branch: branch ?? "no branch",
      base: forkPoint && worktree && worktree.base,
      isShared: !worktree,
      notes: notes.filter((note) => typeof note === "string"),
      unpushed: remote === null ? undefined : await describeUnpushed(root, head, remote, trackingRef),
    },
  };
}

async function stampNested(root: string, { nested }: Status): Promise<string[]> {
  const stamps: string[] = [];
  for (const folder of nested.map((path) => join(root, displayPath(path)))) {
    const status = await readStatus(folder).catch(() => null);
    for (const path of (status?.changed ?? []).map((each) => join(folder, displayPath(each)))) {
      const stats = inspect(path);
      stamps.push(`${path} ${stats?.size} ${stats?.mtimeMs}`);
    }
    stamps.push(...(status ? await stampNested(folder, status) : [folder]));
  }
  return stamps;
}

/** A diff shows a renamed file as one change, so Commit leaves both of its paths if it leaves either. */
async function withRenamed(root: string, from: string, to: string, paths: readonly string[]): Promise<Set<string>> {
  const args = ["diff-tree", "-r", "--find-renames", "--name-status", "--diff-filter=R", from, to, "--"];
  const pairs = paths.length > 0 ? splitLines(await git(root, args)).map((line) => line.split("\t").slice(1)) : [];
  return new Set([...paths, ...pairs.filter((pair) => pair.some((path) => paths.includes(path))).flat()]);
}

/** A push also sends the commits from before the thread, which its diff does not show. */
async function describeUnpushed(
  root: string,
  head: string,
  remote: string,
  trackingRef: string | null,
): Promise<Diff["unpushed"]> {
  const log = await tryGit(root, [
    "log",
    "--no-show-signature",
    "--format=.%s",
    "--ignore-missing",
    head,
    "--not",
    `--remotes=${remote}`,
    ...(trackingRef === null ? [] : [trackingRef]),
    "--",
  ]);
  const subjects = splitLines(log ?? "").map((subject) => subject.slice(1));
  return subjects.length > 0 ? { count: subjects.length, subjects: subjects.slice(0, SUBJECTS_SHOWN) } : undefined;
}

export function hasWorkToLand({ hasChanges, summary }: WorkState): boolean {
  return hasChanges || summary.unpushed !== undefined;
}

const COMMIT_LENGTH = 16;

function changesBetween({ root }: WorkState, from: string, to: string): Promise<FileUpdate[]> {
  return listUpdates({ git: (args) => git(root, args) }, from, to);
}

/** The changes that the buttons would land on top of `start`. A shared folder's other changes are not among them. */
async function ownChangesSince(state: WorkState, start: string): Promise<FileUpdate[]> {
  return (await changesBetween(state, start, state.to)).filter(({ path }) => !state.others.has(path));
}

/** A large file is never read, so its size and time stand for its content, both before and after it is committed. */
function hashOf({ root, summary }: WorkState, updates: readonly FileUpdate[], large: readonly string[]): string {
  const lines = [...updates, ...large.map((path) => ({ path, from: null, to: null }))].map(({ path, from, to }) => {
    const stats = inspectLarge(root, path);
    return stats ? `${path} ${stats.size} ${stats.mtimeMs}` : `${path} ${from} ${to}`;
  });
  return nameFor(JSON.stringify([summary.branch, [...new Set(lines)].sort()]));
}

function ownLargeFiles({ large, own }: WorkState): string[] {
  return large.map(({ path }) => path).filter((path) => own.includes(path));
}

/**
 * The buttons under a diff carry a fingerprint of the work that it showed, so that they never land anything else. It
 * has the last commit and a hash of the changes, and still holds once exactly those changes have been committed.
 */
export async function fingerprintOf(state: WorkState): Promise<string> {
  return `${state.head.slice(0, COMMIT_LENGTH)}.${hashOf(state, await ownChangesSince(state, state.from), ownLargeFiles(state))}`;
}

/** Identifies the content of the working files, apart from ignored ones. A commit does not change it, unless it adds a large file. */
export function contentFingerprintOf({ root, to, large, nestedStamps }: WorkState): string {
  return nameFor(
    JSON.stringify([to, nestedStamps, large.map(({ path, size }) => [path, size, inspectLarge(root, path)?.mtimeMs])]),
  );
}

export async function isAsShown(state: WorkState, shown: string, isWorktree: boolean): Promise<boolean> {
  if (shown === (await fingerprintOf(state))) return true;
  if (state.own.length > 0) return false;
  const parent =
    (await tryGit(state.root, ["rev-parse", "--verify", `${state.head}^`])) ?? (await git(state.root, ["mktree"]));
  const committed = await changesBetween(state, isWorktree ? state.from : parent, state.head);
  return shown === `${parent.slice(0, COMMIT_LENGTH)}.${hashOf(state, committed, [])}`;
}

/** What a button can land: the uncommitted changes, what the remote lacks, or all that the base lacks. */
export type Landing = "commit" | "push" | "merge";

/** For each kind of button, whether a diff of only these changes shows all that the button would land. */
export async function findCoveredButtons(
  state: WorkState,
  repository: SnapshotRepository,
  shown: readonly FileUpdate[],
  shownLarge: readonly string[],
): Promise<Record<Landing, boolean>> {
  const byPath = new Map(shown.map((update) => [update.path, update]));
  // A snapshot has a file's exact bytes, and a commit has them after git's filters and its conversion of line endings.
  const isShown = async ({ path, from, to }: FileUpdate): Promise<boolean> => {
    const inTurn = byPath.get(path);
    if (!inTurn || (inTurn.from !== from && inTurn.from !== (await importVersion(repository, path, from))))
      return false;
    if (inTurn.to === to || inTurn.to === null || to === null) return inTurn.to === to;
    const id = await git(state.root, ["hash-object", "--no-filters", "--stdin-paths"], { input: joinLines([path]) });
    return inTurn.to === to.replace(/ .*/, ` ${id}`);
  };
  const covers = async (start: string): Promise<boolean> => {
    const updates = await ownChangesSince(state, start);
    if (!updates.every(({ path }) => byPath.has(path))) return false;
    for (const update of updates) if (!(await isShown(update).catch(() => false))) return false;
    return ownLargeFiles(state).every((path) => shownLarge.includes(path));
  };
  const { root, head, remote, trackingRef, summary } = state;
  const pushed =
    remote && (await tryGit(root, ["merge-base", head, trackingRef ?? `refs/remotes/${remote}/${summary.branch}`]));
  const [commit, merge] = [await covers(head), await covers(state.from)];
  return { commit, merge, push: commit && (pushed ? await covers(pushed) : merge) };
}

const NEW_FILES_LIMIT = 5_000;
/** Inside one of these, the advice would name a package or a cache instead of the folder itself. */
const GENERATED_FOLDER = /(^|\/)(\.[^/]+|node_modules|venv|vendor|target|build|dist|out)\/$/;

/**
 * Refuses a diff of thousands of new files before git has to read them. They are nearly always in a folder to ignore.
 */
export async function refuseTooManyNewFiles(scope: Scope): Promise<void> {
  const paths = splitLines(
    await git(scope.root, ["ls-files", "--others", "--exclude-standard", ...pathspecsOf(scope)]),
  );
  if (paths.length > NEW_FILES_LIMIT) throw new Error(describeNewFiles(paths.map(displayPath)));
}

export function describeNewFiles(paths: readonly string[]): string {
  const format = (count: number): string => count.toLocaleString("en");
  const [folder, inside] = findLargestFolder("", paths);
  const where = folder === "" ? "the top folder" : folder;
  return (
    `there are ${format(paths.length)} new files, and a diff takes up to ${format(NEW_FILES_LIMIT)}. ` +
    `${format(inside.length)} of them are in ${where}. Ask pi to add those to .gitignore, ` +
    "or to `git add` them if they belong in the repository."
  );
}

/** The top-level folder with the most paths, or a folder within it that holds nearly all of those. */
function findLargestFolder(parent: string, paths: readonly string[]): [folder: string, paths: readonly string[]] {
  const groups = Map.groupBy(paths, (path) => path.slice(0, path.indexOf("/", parent.length) + 1) || parent);
  const [folder, inside] = [...groups].reduce((most, group) => (group[1].length > most[1].length ? group : most));
  if (parent !== "" && inside.length < 0.9 * paths.length) return [parent, paths];
  return folder === parent || GENERATED_FOLDER.test(folder) ? [folder, inside] : findLargestFolder(folder, inside);
}
