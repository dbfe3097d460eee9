/** Commits a thread's own changes. Whatever else is changed or staged stays as it is, also if the commit fails. */
import type { JobResult } from "../../protocol/jobs.ts";
import { describeNested, readStatus, stage, type Status, withIndexCopy } from "./changes.ts";
import { withHooksLimitedTo } from "./commit-hooks.ts";
import { withGitInVariant } from "./confinement.ts";
import type { WorkState } from "./diff.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, lastCommitOf, tryGit } from "./run.ts";
import { describeOperation, operationInProgress } from "./state.ts";

export type Committed = Extract<JobResult<"commit">, { kind: "committed" }>;

interface CommitOptions {
  readonly isShared: boolean;
  readonly message: string;
  readonly signal: AbortSignal;
}

/** Throws if there is nothing to commit, or if git is not ready for a commit. */
export async function checkCommit({ root, status, own, summary: { isMerging } }: WorkState): Promise<void> {
  const operation = operationInProgress(root);
  // A merge in a shared folder may be the user's, and a commit would conclude it.
  if (operation && !isMerging) throw new Error(describeOperation(operation));
  await refuseMarkers(root, status, isMerging === true);
  if (own.length === 0 && !isMerging)
    throw new Error(["this thread has changed nothing since the last commit.", ...describeNested(status)].join(" "));
}

/** Call `checkCommit` first. The result is read back from git, because hooks can change what is committed. */
export async function commit(state: WorkState, options: CommitOptions): Promise<Committed> {
  const { root, scope, head, others } = state;
  // The sandbox that commits does not have the objects that were written for the diff.
  const expected = await describeChanges(state, state.to);
  const write = (): Promise<string[]> => writeCommit(state, expected, options);
  // In the project's own folder, commands cannot write to git's folder, and this sandbox can.
  const changedByHooks = await (options.isShared
    ? withRepositoryLock(root, () => withGitInVariant({ rights: "commit" }, write))
    : write());
  const [id, files, { changed }] = await Promise.all([
    git(root, ["rev-parse", "--short", "HEAD"]),
    git(root, ["diff-tree", "-r", "--find-renames", "--name-only", head, "HEAD", "--"]),
    readStatus(scope),
  ]);
  const left = changed.filter((path) => others.has(path)).length;
  return {
    kind: "committed",
    commit: id,
    files: splitLines(files).length,
    left,
    changedByHooks: changedByHooks.length,
    leftByHooks: changed.length - left,
  };
}

/** Returns the files that hooks have changed in the commit. */
async function writeCommit(
  state: WorkState,
  expected: string,
  { isShared, message, signal }: CommitOptions,
): Promise<string[]> {
  const { root, head, status, own } = state;
  const namesBetween = async (from: string, to: string): Promise<string[]> =>
    splitLines(await git(root, ["diff-tree", "-r", "--name-only", from, to, "--"]));
  const staged = await withIndexCopy(root, async (index) => {
    await git(root, ["read-tree", "--reset", head], { env: index });
    await stage(root, status, own, { env: index, signal });
    const tree = await git(root, ["write-tree"], { env: index });
    // A person or a background process can write after the button's state was checked.
    if (expected !== (await describeChanges(state, tree)) || head !== (await lastCommitOf(root)))
      throw new Error("nothing was committed, because the files changed just now. Use /diff again.");
    const run = (env: Record<string, string>): Promise<string> =>
      git(root, ["commit", "--quiet", "--file=-"], { env: { ...index, ...env }, input: message, signal });
    await (isShared ? withHooksLimitedTo(root, own, tree, run) : run({}));
    return tree;
  });
  // The real index must have what was committed, or it would show that as reverted.
  const input = joinLines([...own, ...(await namesBetween(head, "HEAD"))]);
  const paths = isShared ? ["--pathspec-from-file=-"] : [];
  await git(root, ["reset", "--quiet", ...paths], { input, env: { GIT_LITERAL_PATHSPECS: "1" } });
  return namesBetween(staged, "HEAD");
}

/** How the thread's files in `tree` differ from the last commit, apart from those that are too large to compare. */
async function describeChanges({ root, head, large, others }: WorkState, tree: string): Promise<string> {
  const unchecked = new Set([...large.map(({ path }) => path), ...others]);
  const lines = splitLines(await git(root, ["diff-tree", "-r", "--raw", head, tree, "--"]));
  return joinLines(lines.filter((line) => !unchecked.has(line.slice(line.indexOf("\t") + 1))));
}

/** A file whose markers are gone counts as resolved, although nobody has told git so. */
async function refuseMarkers(root: string, { conflicted }: Status, canAbort: boolean): Promise<void> {
  if (conflicted.length === 0) return;
  const marked = splitLines((await tryGit(root, ["grep", "-l", "-E", "^(<{7}|>{7})( |$)"])) ?? "");
  const left = conflicted.filter((path) => marked.includes(path)).map(displayPath);
  const fix = `Ask pi to resolve them${canAbort ? ", or press Abort merge under /diff" : ""}.`;
  if (left.length > 0) throw new Error(`conflict markers are left in ${left.slice(0, 5).join(", ")}. ${fix}`);
}
