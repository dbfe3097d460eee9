/** What a thread's work is compared with, and what can be done with it: commit, push, merge or a pull request. */
import { join } from "node:path";
import { hasLinkAbove, inspect } from "../../host/paths.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { findBaseTips } from "./base.ts";
import { describeNested, readStatus, type Status, writeWorkingTree } from "./changes.ts";
import type { LargeFile } from "./compare.ts";
import { displayPath, splitLines } from "./quoted-paths.ts";
import { pullRequestBase, remoteFor } from "./remotes.ts";
import { currentBranch, git, lastCommitOf, tryGit } from "./run.ts";
import { requireScope, type Scope } from "./scope.ts";
import { SNAPSHOT_FILE_LIMIT } from "./snapshots.ts";
import { describeOperation, isOwnChange, operationInProgress } from "./state.ts";
import { syncFromProject } from "./sync.ts";
import { repositoryOf, type ThreadPlace } from "./thread-repository.ts";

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
  /** The quoted paths of the uncommitted files that Commit takes. */
  readonly own: readonly string[];
  /** Those that it leaves, because they have someone else's changes. */
  readonly others: ReadonlySet<string>;
  readonly remote: string | null;
  readonly canOpenPullRequest: boolean;
  readonly summary: Pick<
    JobResult<"diff">,
    "branch" | "base" | "offers" | "isMerging" | "notes" | "unpushed" | "isShared"
  >;
}

/** Returns null unless the quoted path names a file over the snapshots' limit. */
export function inspectLarge(root: string, path: string): { readonly size: number; readonly mtimeMs: number } | null {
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
  const remote = branch === null ? null : await remoteFor(project.folder, worktree?.base ?? branch);
  const bases = repository ? await findBaseTips(repository) : [];
  // With several bases, git finds the latest commit that the branch shares with any of them.
  const forkPoint = bases.length > 0 ? await tryGit(root, ["merge-base", head, ...bases]) : null;
  const from = forkPoint ?? (repository?.state.start || head);
  const large = status.changed.flatMap((path) => {
    const stats = status.removed.includes(path) ? null : inspectLarge(root, path);
    return stats ? { path, size: stats.size, isNew: status.added.includes(path) } : [];
  });
  const changed = status.changed.filter((path) => !large.some((file) => file.path === path));
  const to = await writeWorkingTree(root, { ...status, changed }, { signal, over: head });
  const hasChanges = large.length > 0 || to !== (await git(root, ["rev-parse", `${from}^{tree}`]));
  const operation = operationInProgress(root);
  const isMerging = worktree !== null && operation === "merge";
  const hasLocalBase = repository !== null && repository.baseRef in repository.state.givenRefs;
  const others = await withRenamed(
    root,
    head,
    to,
    status.changed.filter((path) => !isOwnChange(record, path)),
  );
  const own = status.changed.filter((path) => !others.has(path));
  const isOffered = {
    commit: isMerging || (!operation && own.length > 0),
    push: remote !== null,
    merge: forkPoint !== null && hasLocalBase && !operation && hasChanges,
  };
  const base =
    remote === null || branch === null ? null : await pullRequestBase(record, remote, worktree?.branch ?? branch);
  const uncertain = own.filter((path) => record.uncertainPaths?.includes(path)).map(displayPath);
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
    own,
    others,
    remote,
    canOpenPullRequest: base !== null && !operation && (hasChanges || !worktree),
    summary: {
      branch: branch ?? "no branch",
      base: forkPoint && worktree && worktree.base,
      offers: (["commit", "push", "merge"] as const).filter((offer) => isOffered[offer]),
      isMerging,
      isShared: !worktree,
      notes: notes.filter((note) => typeof note === "string"),
      unpushed: remote === null ? undefined : await describeUnpushed(root, head, remote),
    },
  };
}

/** A diff shows a renamed file as one change, so Commit leaves both of its paths if it leaves either. */
async function withRenamed(root: string, from: string, to: string, paths: readonly string[]): Promise<Set<string>> {
  const args = ["diff-tree", "-r", "--find-renames", "--name-status", "--diff-filter=R", from, to, "--"];
  const pairs = paths.length > 0 ? splitLines(await git(root, args)).map((line) => line.split("\t").slice(1)) : [];
  return new Set([...paths, ...pairs.filter((pair) => pair.some((path) => paths.includes(path))).flat()]);
}

/** A push also sends the commits from before the thread, which its diff does not show. */
async function describeUnpushed(root: string, head: string, remote: string): Promise<JobResult<"diff">["unpushed"]> {
  const log = await tryGit(root, [
    "log",
    "--no-show-signature",
    "--format=.%s",
    head,
    "--not",
    `--remotes=${remote}`,
    "--",
  ]);
  const subjects = splitLines(log ?? "").map((subject) => subject.slice(1));
  return subjects.length > 0 ? { count: subjects.length, subjects: subjects.slice(0, SUBJECTS_SHOWN) } : undefined;
}
