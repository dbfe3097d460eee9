/**
 * Works out who made the changes between two snapshots. In a shared folder it also stores which files are the thread's.
 */
import { join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { type Home, nameFor } from "../../../host/home.ts";
import { entriesOf, inspect } from "../../../host/paths.ts";
import { currentSandbox } from "../../../worker/git/confinement.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { tryGit } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { findPulls } from "./own-changes.ts";
import {
  attributeChanges,
  type ConcurrentWriter,
  foreignFiles,
  markForeign,
  OwnershipWriter,
  ownFiles,
  storedContent,
} from "./ownership.ts";
import { type FileUpdate, listUpdates, type SnapshotRepository } from "./repository.ts";
import { listRenames, type Span, type TakenSnapshot } from "./snapshots.ts";
import { type Segment, TurnLog } from "./turn-log.ts";
import { listOlderFiles } from "./uncovered.ts";

const STASH_ENTRIES_READ = 5;

export type OpenSpan = Pick<Segment, "at" | "before" | "written" | "hasCommands" | "hasOtherWriter" | "isJob">;

/** `span` is undefined if nothing of the thread's could write since the last snapshot. */
export async function observeSpan(
  workspace: ThreadPlace,
  ownership: OwnershipWriter,
  repository: SnapshotRepository,
  span: OpenSpan | undefined,
  { snapshot, state, contentIds: now }: TakenSnapshot,
  isWriting: boolean,
): Promise<Omit<Span, "before" | "after">> {
  const worktree = repositoryOf(workspace);
  const { at = 0, before: start = snapshot, written = [], hasCommands = true } = span ?? {};
  const trees = [start.tree, snapshot.tree] as const;
  const updates = start.tree === snapshot.tree ? [] : await listUpdates(repository, ...trees);
  const changed = updates.map(({ path }) => path);
  const canCommit = worktree !== null || currentSandbox() === null || span?.isJob === true;
  const earlier = repository.readState(start)?.git;
  const position = { head: start.head ?? "", operation: earlier?.operation ?? "" };
  const pulls = await findPulls(repository.root, position, state.git.head, canCommit);
  const concurrent = worktree || !span ? [] : await findConcurrentWriters(workspace, repository, at, snapshot.tree);
  const attributed = attributeChanges(changed, { written, hasCommands }, concurrent);
  const ofOthers = new Set(attributed.others);
  // Undo leaves a file that someone else has changed. If that file's earlier content was moved to another path, undo must
  // leave that path too, or the content would be lost.
  const theirVersions = new Set(updates.flatMap(({ path, from }) => (from && ofOthers.has(path) ? from : [])));
  const others = updates.flatMap(({ path, to }) => (ofOthers.has(path) || (to && theirVersions.has(to)) ? path : []));
  const uncertain = span?.hasOtherWriter ? changed : attributed.uncertain;

  const older = listOlderFiles(repository, updates, at);
  // After a crash, `before` is still that of the interrupted run.
  const { own, before } = storedContent(workspace.record, now);
  const foreignBefore = foreignFiles(own, before ?? {});
  const foreign = changed.filter((path) => foreignBefore.has(path));
  const renames = older.length + foreign.length > 0 ? await listRenames(repository, ...trees) : undefined;
  // git sees no rename if a new file has taken the old name.
  const earlierVersions = new Set(updates.map(({ from }) => from));
  const moved = new Set(updates.flatMap(({ path, to }) => (earlierVersions.has(to) ? path : [])));
  const uncovered = older.filter((path) => !renames?.has(path) && !moved.has(path));
  if (!worktree) {
    // After a reset, files are uncommitted although nobody has changed them.
    const [mayHaveChanged, named] = [new Set([...changed, ...snapshot.oversized]), new Set(written)];
    const isReset = (path: string): boolean => !mayHaveChanged.has(path);
    const notOwn = [
      ...uncovered,
      ...others,
      ...(start.head === snapshot.head ? [] : Object.keys(now).filter(isReset)),
      ...(hasCommands ? [] : snapshot.oversized.filter((path) => !named.has(displayPath(path)))),
      ...(await listUnstashed(repository, earlier?.stash ?? [], state.git.stash, updates)),
    ];
    const ownContent = ownFiles(own, before && markForeign(before, notOwn), now, renames);
    ownership.store(ownContent, uncertain, isWriting ? now : null);
  }
  return { uncovered, foreign, others, uncertain, pulls };
}

/** The changed files that came out of a stash which existed before, and so have the user's changes. */
async function listUnstashed(
  { root }: SnapshotRepository,
  before: readonly string[],
  after: readonly string[],
  updates: readonly FileUpdate[],
): Promise<string[]> {
  const found: string[] = [];
  for (const entry of updates.length > 0 ? before.slice(0, STASH_ENTRIES_READ) : []) {
    const args = [
      "stash",
      "show",
      "--include-untracked",
      "--raw",
      "--no-abbrev",
      "--no-renames",
      entry.split(" ")[0] ?? "",
    ];
    const lines = splitLines((await tryGit(root, args)) ?? "");
    const isFromEntry = ({ path, to }: FileUpdate): boolean =>
      lines.some(
        (line) => line.endsWith(`\t${path}`) && (!after.includes(entry) || line.includes(to?.split(" ")[1] ?? " D\t")),
      );
    found.push(...updates.filter(isFromEntry).map(({ path }) => path));
  }
  return found;
}

/** A thread that has not begun or ended a run for this long is taken to have crashed. */
const LONGEST_RUN_MS = 24 * 60 * 60_000;

/** It has an empty file for each thread that has written in the project's folder. */
function writersFolder(home: Home, repository: SnapshotRepository): string {
  return join(home.turns, "writers", nameFor(repository.folder));
}

export function registerWriter(home: Home, repository: SnapshotRepository, threadId: string): void {
  writeFileAtomic(join(writersFolder(home, repository), threadId), "", false);
}

/**
 * Finds what other threads did in a shared folder while a thread was writing there. Their turn logs record that. The
 * thread began to write at `since`, and `tree` is the folder as it is now.
 */
async function findConcurrentWriters(
  { home, threadId }: { readonly home: Home; readonly threadId: string },
  repository: SnapshotRepository,
  since: number,
  tree: string,
): Promise<ConcurrentWriter[]> {
  const folder = writersFolder(home, repository);
  const changedBetween = async (from: string, to: string): Promise<string[]> =>
    (await listUpdates(repository, from, to).catch(() => [])).map(({ path }) => path);
  const found: ConcurrentWriter[] = [];
  for (const { name } of entriesOf(folder)) {
    if (name === threadId || (inspect(join(folder, name))?.mtimeMs ?? 0) < since - LONGEST_RUN_MS) continue;
    const { segments, restorations } = new TurnLog(home, name);
    for (const { at, endedAt = 0, before, after, written = [], hasCommands } of segments) {
      if (after && endedAt <= since) continue;
      const changed = hasCommands && at > since ? await changedBetween(before.tree, after?.tree ?? tree) : [];
      found.push({ beganLater: at > since, written, hasCommands, changed });
    }
    for (const { at, change } of restorations)
      if (at > since && change)
        found.push({
          beganLater: true,
          written: [],
          hasCommands: true,
          changed: await changedBetween(change.from, change.to),
        });
  }
  return found;
}
