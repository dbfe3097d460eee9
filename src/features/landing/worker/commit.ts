/** Commits a thread's own changes. Whatever else is changed or staged stays as it is, also if the commit fails. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { quoteForShell } from "../../../host/shell.ts";
import type { ResultOf } from "../../../protocol/contract.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import type { JobContext } from "../../../worker/feature-api/session.ts";
import { readStatus, stage, type Status, withIndexCopy } from "../../../worker/git/changes.ts";
import { withGitInVariant } from "../../../worker/git/confinement.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { withRepositoryLock } from "../../../worker/git/repository-lock.ts";
import { ENV, git, lastCommitOf, runProgram, tryGit } from "../../../worker/git/run.ts";
import { confirmCommitSecrets, type ConfirmSecrets } from "../../../worker/secrets/patch.ts";
import type { WorkState } from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import type { jobs } from "../contract.ts";

export type Committed = Extract<ResultOf<typeof jobs.commit>, { kind: "committed" }>;

interface CommitOptions {
  readonly isShared: boolean;
  readonly message: string;
  readonly signal: AbortSignal;
}

/** Throws if git is not ready for a commit. */
async function checkCommit({ root, status, isMerging }: WorkState): Promise<void> {
  const operation = operationInProgress(root);
  // A merge in a shared folder may be the user's, and a commit would conclude it.
  if (operation && !isMerging) throw new Error(describeOperation(operation));
  await refuseMarkers(root, status, isMerging);
}

/** Call `checkCommit` first. The result is read back from git, because hooks can change what is committed. */
async function commit(state: WorkState, options: CommitOptions): Promise<Committed> {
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
      throw new FinalError("nothing was committed, because the files changed just now. Use /diff again.");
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
  if (left.length > 0) throw new FinalError(`conflict markers are left in ${left.slice(0, 5).join(", ")}. ${fix}`);
}

export async function commitWork(
  { workspace, signal, ask }: JobContext,
  state: WorkState,
  message: string,
  confirm: ConfirmSecrets = async (question) => (await ask(question))?.button === "yes",
): Promise<Committed> {
  await checkCommit(state);
  const { root, head, to: tree, own: paths, isMerging } = state;
  const parents = isMerging ? ([head, "MERGE_HEAD"] as const) : ([head] as const);
  await confirmCommitSecrets((args, more) => git(root, args, { ...more, signal }), { parents, tree, paths }, confirm);
  const options = { isShared: !workspace.record.worktree, message, signal };
  return changesOf(workspace)
    .trackJob(() => commit(state, options))
    .finally(() => workspace.publisher?.publish());
}

const WRAPPER = `#!/bin/sh
export GIT_CONFIG_PARAMETERS="${ENV.GIT_CONFIG_PARAMETERS}"
"$TILLER_HOOKS/\${0##*/}" "$@" || exit
[ "\${0##*/}" = pre-commit ] || exit 0
git diff-index --cached --name-only "$TILLER_STAGED" -- > "$0.changed" || exit
grep -vxFf "\${0%/*}/own" "$0.changed" > "$0.others" || exit 0
git --literal-pathspecs reset --quiet "$TILLER_STAGED" --pathspec-from-file="$0.others"
`;

const CREATE = `rm -rf "$1" && mkdir "$1" && cat > "$1/own" && printf %s "$3" > "$1/wrapper" && chmod +x "$1/wrapper" || exit
for hook in "$2"/*; do if [ -x "$hook" ] && [ -f "$hook" ]; then ln -s wrapper "$1/\${hook##*/}"; fi; done`;

/**
 * Keeps a `pre-commit` hook from adding other people's files to a commit in a shared folder, as `git add -u` would. git
 * gets a folder of hooks that each call the user's own, and the one for `pre-commit` then unstages what is not the
 * thread's. `own` are quoted paths, and `staged` is the tree of the index. `run` gets the environment for git.
 */
async function withHooksLimitedTo<T>(
  root: string,
  own: readonly string[],
  staged: string,
  run: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  // The wrappers are in git's folder, because git would skip them in a temporary folder that allows no programs.
  const args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks", "--git-path", "tiller-hooks"];
  const [hooks = "", wrappers = ""] = splitLines(await git(root, args));
  if (!existsSync(join(hooks, "pre-commit"))) return run({});
  try {
    await runProgram("sh", root, ["-c", CREATE, "sh", wrappers, hooks, WRAPPER], { input: joinLines(own) });
    const setting = quoteForShell(`core.hooksPath=${wrappers}`);
    return await run({
      TILLER_HOOKS: hooks,
      TILLER_STAGED: staged,
      GIT_CONFIG_PARAMETERS: `${ENV.GIT_CONFIG_PARAMETERS} ${setting}`,
    });
  } finally {
    await runProgram("rm", root, ["-rf", wrappers]);
  }
}
