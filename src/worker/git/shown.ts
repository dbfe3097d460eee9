/**
 * The buttons under a diff carry a fingerprint of the work that it showed, so that they never land anything else. It has
 * the last commit and a hash of the changes, and still holds once exactly those changes have been committed.
 */
import { nameFor } from "../../host/home.ts";
import { inspectLarge, type WorkState } from "./diff.ts";
import { importVersion } from "./own-changes.ts";
import { joinLines } from "./quoted-paths.ts";
import { git, tryGit } from "./run.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";
import { type FileUpdate, listUpdates } from "./versions.ts";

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

export async function fingerprintOf(state: WorkState): Promise<string> {
  return `${state.head.slice(0, COMMIT_LENGTH)}.${hashOf(state, await ownChangesSince(state, state.from), ownLargeFiles(state))}`;
}

export async function isAsShown(state: WorkState, shown: string, isWorktree: boolean): Promise<boolean> {
  if (shown === (await fingerprintOf(state))) return true;
  if (state.own.length > 0) return false;
  const parent =
    (await tryGit(state.root, ["rev-parse", "--verify", `${state.head}^`])) ?? (await git(state.root, ["mktree"]));
  const committed = await changesBetween(state, isWorktree ? state.from : parent, state.head);
  return shown === `${parent.slice(0, COMMIT_LENGTH)}.${hashOf(state, committed, [])}`;
}

/** For each button, whether a diff of only these changes shows all that the button would land. */
export async function findCoveredButtons(
  state: WorkState,
  repository: SnapshotRepository,
  shown: readonly FileUpdate[],
  shownLarge: readonly string[],
): Promise<Record<"commit" | "push" | "merge", boolean>> {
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
  const { root, head, remote, summary } = state;
  const pushed = remote && (await tryGit(root, ["merge-base", head, `refs/remotes/${remote}/${summary.branch}`]));
  const [commit, merge] = [await covers(head), await covers(state.from)];
  return { commit, merge, push: commit && (pushed ? await covers(pushed) : merge) };
}
