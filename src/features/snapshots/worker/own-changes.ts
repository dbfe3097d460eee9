/**
 * Separates what a thread did between two snapshots from what another thread or a pull brought meanwhile. Taking back
 * the latter would turn the thread's next commit into a revert of someone else's work. All paths are quoted.
 */
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isInScope } from "../../../worker/git/changes.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, isAncestor, tryGit } from "../../../worker/git/run.ts";
import type { GitState } from "./git-state.ts";
import {
  type FileUpdate,
  type FileVersion,
  listUpdates,
  mergeVersions,
  type SnapshotRepository,
} from "./repository.ts";
import { type Pull, type Span, SPARSE_SETTINGS } from "./snapshots.ts";

const REFLOG_ENTRIES_READ = 500;

/** With `isConflict`, the file's earlier changes overlap those of a pull, so `to` lacks what that brought. */
type Reversal = FileUpdate & { readonly isConflict?: boolean };

export interface OwnChanges {
  /** Each leads from the file after the span to what it would be if the thread had not changed it. */
  readonly reversals: readonly Reversal[];
  /** The files that keep what other people's commits have brought. */
  readonly pulled: readonly string[];
  /** The files whose changes are another thread's or a person's. */
  readonly others: readonly string[];
}

/**
 * Call it when a span has ended. git's log of HEAD tells the thread's own commits from all other moves, such as a pull or a
 * switch. Without `canCommit`, every move is someone else's.
 */
export async function findPulls(
  root: string,
  before: Pick<GitState, "head" | "operation">,
  head: string,
  canCommit: boolean,
): Promise<Pull[]> {
  if (before.head === "" || head === "" || before.head === head) return [];
  const args = [
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    `-${REFLOG_ENTRIES_READ}`,
    "--format=%H %gs",
    "HEAD",
    "--",
  ];
  const entries = splitLines((canCommit && (await tryGit(root, args))) || "");
  const start = entries.findIndex((entry) => entry.startsWith(before.head));
  if (start < 0 || !entries[0]?.startsWith(head)) return [{ from: before.head, to: head }];
  const pulls: Pull[] = [];
  let from = before.head;
  for (const entry of entries.slice(0, start).reverse()) {
    const [, to = "", action = ""] = /^(\w+) ([^:]*)/.exec(entry) ?? [];
    // If a merge was unfinished at the start, the files had its changes already.
    const isOwn =
      (action === "commit (merge)" ? before.operation !== "" : /^(commit|revert|cherry-pick|am\b)/.test(action)) ||
      (action === "reset" && (await isAncestor(root, to, from)));
    if (!isOwn) pulls.push({ from: pulls.at(-1)?.to === from ? (pulls.pop()?.from ?? from) : from, to });
    from = to;
  }
  return pulls.filter((pull) => pull.from !== pull.to);
}

/** With `rewinds`, the branch goes back as well, so what a pull has brought must go too. */
export async function listOwnChanges(
  repository: SnapshotRepository,
  span: Span,
  rewinds: boolean,
): Promise<OwnChanges> {
  const { before, after, paths, pulls = [] } = span;
  const all = (await listUpdates(repository, after.tree, before.tree)).filter(
    ({ path }) => isInScope(repository.scope, path) && (paths?.includes(path) ?? true),
  );
  const theirs = new Set(span.others);
  const [own, others] = [
    all.filter(({ path }) => !theirs.has(path)),
    all.flatMap(({ path }) => (theirs.has(path) ? path : [])),
  ];
  if (rewinds) return { reversals: own, pulled: [], others };
  const isLeft = await findUnattributed(repository, span);
  const inProject = { git: (args: readonly string[]): Promise<string> => git(repository.root, args) };
  const brought = await Promise.all(pulls.map(({ from, to }) => listUpdates(inProject, from, to))).catch(() => null);
  const byPath = Map.groupBy(brought?.flat() ?? [], ({ path }) => path);
  const isPulled = (update: FileUpdate): boolean => brought === null || isLeft(update);
  const reversals: Reversal[] = [];
  for (const update of own) {
    if (!isPulled(update)) reversals.push(await withPulls(repository, update, byPath.get(update.path) ?? []));
    // The span may have replaced someone's uncommitted changes, which only a conflict lets them get back.
    else if (span.foreign?.includes(update.path)) reversals.push({ ...update, isConflict: true });
  }
  const isConflict = (path: string): boolean => reversals.some((each) => each.isConflict && each.path === path);
  const pulled = own.filter((update) => (isPulled(update) || byPath.has(update.path)) && !isConflict(update.path));
  return { reversals: reversals.filter(({ from, to }) => from !== to), pulled: pulled.map(({ path }) => path), others };
}

/** Returns a test for the changes that git made without moving the branch. */
async function findUnattributed(repository: SnapshotRepository, span: Span): Promise<(update: FileUpdate) => boolean> {
  const [before, after] = [span.before, span.after].map((each) => repository.readState(each));
  if (!before || !after) return () => false;
  // A merge or a rebase that was begun or abandoned has changed files in ways that no commit of this branch has.
  const isConcluded = after.git.operation === "" && before.git.head !== after.git.head;
  if (before.git.operation !== after.git.operation && !isConcluded) return () => true;
  if (SPARSE_SETTINGS.every((name) => before.unrecorded[name] === after.unrecorded[name])) return () => false;
  const tracked = new Set(
    splitLines((await tryGit(repository.root, ["ls-tree", "-r", "--name-only", after.git.head])) ?? ""),
  );
  return ({ path, from, to }) => (from === null || to === null) && tracked.has(path);
}

/** Adds the commits' changes to the version from before the span. */
async function withPulls(
  repository: SnapshotRepository,
  file: FileUpdate,
  changes: readonly FileUpdate[],
): Promise<Reversal> {
  let version = file.to;
  for (const { from, to } of changes) {
    if (version === from && file.from === to) version = to;
    else {
      const old = await importVersion(repository, file.path, from);
      const pulled = await importVersion(repository, file.path, to);
      const isUnedited = version === old || version === pulled;
      version = isUnedited ? pulled : await mergeVersions(repository, version, old, pulled);
      if (version === null && !isUnedited) return { ...file, isConflict: true };
    }
  }
  return { ...file, to: version };
}

/** Copies a committed version to the snapshots, with the filters and line endings that a checkout would give it. */
export async function importVersion(
  repository: SnapshotRepository,
  path: string,
  version: FileVersion,
): Promise<FileVersion> {
  const [mode = "", id = ""] = version?.split(" ") ?? [];
  if (!/^1[02]/.test(mode)) return null;
  const outputFile = join(repository.folder, "indexes", `scratch-${randomUUID()}`);
  try {
    const form = mode === "120000" ? ["blob"] : ["--filters", `--path=${displayPath(path)}`];
    await git(repository.root, ["cat-file", ...form, id], { outputFile });
    return `${mode} ${await repository.git(["hash-object", "-w", "--no-filters", outputFile])}`;
  } finally {
    rmSync(outputFile, { force: true });
  }
}

/** What the thread changed over all of these spans, which are in the order in which they happened. */
export async function combineOwnChanges(repository: SnapshotRepository, spans: readonly Span[]): Promise<FileUpdate[]> {
  const combined = new Map<string, FileUpdate>();
  for (const span of spans)
    for (const { path, from: to, to: from } of (await listOwnChanges(repository, span, false)).reversals)
      combined.set(path, { path, from: (combined.get(path) ?? { from }).from, to });
  return [...combined.values()].filter(({ from, to }) => from !== to);
}
