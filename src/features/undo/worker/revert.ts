/** Revert file, which puts one file back as a turn found it, or as a commit has it. */
import type { JobContext, JobHandler } from "../../../worker/feature-api/session.ts";
import { readStatus, withIndexCopy, writeWorkingTree } from "../../../worker/git/changes.ts";
import { displayPath, joinLines } from "../../../worker/git/quoted-paths.ts";
import { git, lastCommitOf } from "../../../worker/git/run.ts";
import { type ComparedFile, readReview, type ReviewedFile } from "../../review/worker/api.ts";
import {
  changesOf,
  isOwnChange,
  listUpdates,
  listVersions,
  type Restoration,
  takeSnapshot,
  writeChange,
  writeModes,
} from "../../snapshots/worker/api.ts";
import type { jobs, Restoration as RestoreResult } from "../contract.ts";
import { isObstructed } from "./file-plan.ts";
import { toResult } from "./outcome.ts";
import { complete, earlierResult, restore } from "./restoration.ts";

/** Revert file: takes back what a review shows of one file. */
export const handleRevert: JobHandler<typeof jobs.revert> = async ({ review, file: index }, context) => {
  const { home, threadId } = context.workspace;
  const { source, files } = readReview(home, threadId, review);
  const file = files[index];
  if (!file) throw new Error("that diff has no such file. Use /diff again.");
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  if (source.kind === "commit") return revertToCommit(context, source.commit, file);
  const spans = source.spans.map((span) => ({ ...span, paths: file.paths }));
  return restore(context, {
    spans,
    onConflict: "ask",
    target: "",
    shown: "",
    destinationId: null,
    texts: [],
    notes: [],
  });
};

/** git writes the file, so that its filters and line endings apply. The snapshots around that let it be taken back. */
function revertToCommit(context: JobContext, commit: string, file: ReviewedFile): Promise<RestoreResult> {
  const { id, session, workspace } = context;
  const { paths } = file;
  return changesOf(workspace).edit(async (folder) => {
    if (!folder) throw new Error("this folder is no longer a git repository.");
    const { repository, worktree, current, state } = folder;
    if (paths.some((path) => current.oversized.includes(path)))
      throw new Error("the file is over 10 MiB, so a revert could not be taken back. Ask pi to revert it.");
    const saved = await listVersions(repository, current.tree);
    const replaceable = new Set(paths.filter((path) => saved.has(path)).map(displayPath));
    if (
      !file.isSubmodule &&
      paths.some((path) => !saved.has(path) && isObstructed(repository.root, displayPath(path), replaceable))
    )
      throw new Error("an ignored file or something else is in the way, and would be lost. Ask pi to move it.");
    const mayChange = paths.every((path) => isOwnChange(workspace.record, path));
    if (!(await restoreFromCommit(repository.root, commit, file, mayChange)))
      return { kind: "conflict", target: "", files: [file.change.path], fileCount: 1 };
    await writeModes(repository.root, paths.map(displayPath), state.modes);
    const { snapshot } = await takeSnapshot(repository, worktree);
    const updates = (await listUpdates(repository, current.tree, snapshot.tree)).filter(({ path }) =>
      paths.includes(path),
    );
    const change = updates.length > 0 ? await writeChange(repository, updates) : null;
    for (const tree of Object.values({ ...change })) repository.keep(workspace.threadId, tree);
    const files = updates.map(
      ({ path, to }) => ({ path: displayPath(path), how: to ? "restored" : "deleted" }) as const,
    );
    const outcome = { messageCount: 0, firstText: "", files, gitChanges: [], remarks: [], notes: [] };
    const states = { from: current.state ?? "", to: snapshot.state ?? "" };
    const restoration: Restoration = { at: Date.now(), id, state: "applying", change, states, anchorId: null, outcome };
    complete(session, changesOf(workspace).turns, restoration);
    return toResult(context, restoration);
  });
}

/**
 * Returns false, and changes nothing, if the file is neither as in the commit nor as it was when it was compared, or if
 * it would have to change although it may not.
 */
async function restoreFromCommit(
  root: string,
  commit: string,
  { paths, id, isSubmodule }: Omit<ComparedFile, "change">,
  mayChange: boolean,
): Promise<boolean> {
  if (isSubmodule) throw new Error("this is a submodule. Ask pi to revert it.");
  const literal = { GIT_LITERAL_PATHSPECS: "1" };
  const status = await readStatus(root);
  const changed = status.changed.filter((path) => paths.includes(path));
  const now = await writeWorkingTree(root, { ...status, changed }, { over: await lastCommitOf(root) });
  const list = (tree: string, some: readonly string[]): Promise<string> =>
    git(root, ["ls-tree", tree, "--", ...some.map(displayPath)], { env: literal });
  const [wanted, present, last] = await Promise.all([
    list(commit, paths),
    list(now, paths),
    list(now, paths.slice(-1)),
  ]);
  if (wanted === present) return true;
  if (!mayChange || present !== last || (last.split(/\s/)[2] ?? null) !== id) return false;
  // The copy of the index has every file, so that git also deletes one that is untracked.
  await withIndexCopy(root, async (env) => {
    await git(root, ["read-tree", now], { env });
    const args = ["restore", `--source=${commit}`, "--worktree", "--pathspec-from-file=-"];
    await git(root, args, { env: { ...env, ...literal }, input: joinLines(paths) });
  });
  return true;
}
