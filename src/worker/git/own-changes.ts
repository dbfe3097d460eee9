/**
 * Separates what a thread did between two snapshots from what another thread or a pull brought meanwhile. Taking back
 * the latter would turn the thread's next commit into a revert of someone else's work. All paths are quoted.
 */
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { displayPath, splitLines } from "./quoted-paths.ts";
import { git, isAncestor } from "./run.ts";
import { isInScope } from "./scope.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";
import type { Snapshot, Span } from "./snapshots.ts";
import { type FileUpdate, type FileVersion, listUpdates, mergeVersions } from "./versions.ts";

export interface OwnChanges {
  /** Each leads from the file after the span to what it would be if the thread had not changed it. */
  readonly reversals: readonly FileUpdate[];
  /** The files that keep what other people's commits have brought. */
  readonly pulled: readonly string[];
  /** The files whose changes are another thread's or a person's. */
  readonly others: readonly string[];
}

/**
 * Call it when a span has ended. The thread's own commits are the latest ones that exist only on its branch. `branch` is
 * null if its commands cannot commit.
 */
export async function findPull(
  root: string,
  before: Snapshot,
  after: Snapshot,
  branch: string | null,
): Promise<Span["pull"]> {
  const [from, head] = [before.head, after.head];
  if (from === null || head === null || from === head) return undefined;
  if (branch === null || !(await isAncestor(root, from, head))) return { from, to: head };
  const elsewhere = [from, "--remotes", `--exclude=${branch.replace("refs/heads/", "")}`, "--branches"];
  const lines = splitLines(
    await git(root, ["rev-list", "--first-parent", "--parents", head, "--not", ...elsewhere, "--"]),
  );
  let to = head;
  for (const [id, parent, second] of lines.map((line) => line.split(" ")))
    if (id === to && parent && !second) to = parent;
  return to === from ? undefined : { from, to };
}

/** With `rewinds`, the branch goes back as well, so what a pull has brought must go too. */
export async function listOwnChanges(
  repository: SnapshotRepository,
  span: Span,
  rewinds: boolean,
): Promise<OwnChanges> {
  const { before, after, paths, pull } = span;
  const all = (await listUpdates(repository, after.tree, before.tree)).filter(
    ({ path }) => isInScope(repository.scope, path) && (paths?.includes(path) ?? true),
  );
  const theirs = new Set(span.others);
  const [own, others] = [
    all.filter(({ path }) => !theirs.has(path)),
    all.flatMap(({ path }) => (theirs.has(path) ? path : [])),
  ];
  if (rewinds) return { reversals: own, pulled: [], others };
  // During a merge or a rebase, the files have changes of other commits that no commit of this branch has yet.
  const isUnfinished = [before, after].some((each) => repository.readState(each)?.git.operation);
  const inProject = { git: (args: readonly string[]): Promise<string> => git(repository.root, args) };
  const brought = pull ? await listUpdates(inProject, pull.from, pull.to).catch(() => null) : [];
  if (brought === null || isUnfinished) return { reversals: [], pulled: own.map(({ path }) => path), others };
  const byPath = new Map(brought.map((update) => [update.path, update]));
  const reversals: FileUpdate[] = [];
  for (const update of own) {
    const commits = byPath.get(update.path);
    const to = commits ? await withPull(repository, update, commits) : update.to;
    if (to !== update.from) reversals.push({ ...update, to });
  }
  return { reversals, pulled: own.flatMap(({ path }) => (byPath.has(path) ? path : [])), others };
}

/** The file as it was before the span, with the commits' change added. If the two overlap, it stays as it is. */
async function withPull(repository: SnapshotRepository, file: FileUpdate, commits: FileUpdate): Promise<FileVersion> {
  if (file.to === commits.from && file.from === commits.to) return file.from;
  const old = await importVersion(repository, file.path, commits.from);
  const pulled = await importVersion(repository, file.path, commits.to);
  if (file.to === old || file.to === pulled) return pulled;
  return (await mergeVersions(repository, file.to, old, pulled)) ?? file.from;
}

/** Copies a committed version to the snapshots, with the filters and line endings that a checkout would give it. */
async function importVersion(repository: SnapshotRepository, path: string, version: FileVersion): Promise<FileVersion> {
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
