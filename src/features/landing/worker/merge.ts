/** Merges a thread's branch into its base in the user's repository. It discards no change of the user's. */
import type { ResultOf } from "../../../protocol/contract.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import { describeError } from "../../../protocol/text.ts";
import { isBaseRewritten } from "../../../worker/git/base.ts";
import { listChangedVersions, readStatus, writeWorkingTree } from "../../../worker/git/changes.ts";
import { withGitInVariant } from "../../../worker/git/confinement.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { listHookPaths } from "../../../worker/git/hooks.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { gitOutside, refuseLinkedRefs } from "../../../worker/git/outside.ts";
import { refuseOverwrites } from "../../../worker/git/overwrites.ts";
import { exportObjects, exportSubmoduleCommits, resolveInWorktree } from "../../../worker/git/publish.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { withRepositoryLock } from "../../../worker/git/repository-lock.ts";
import { git, isAncestor, OWN_IDENTITY, tryGit } from "../../../worker/git/run.ts";
import { DETACHED, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import type { jobs } from "../contract.ts";

/** pi's own folder, the list of MCP servers, and the usual places of hooks. macOS ignores the case of a name. */
const RUN_OUTSIDE =
  /(^|\/)(\.pi|\.mcp\.json|\.husky|\.githooks|\.lefthook|\.?lefthook(-local)?\.(ya?ml|toml|json)|\.pre-commit-config\.yaml)(\/|$)/i;

/** The lines of `git diff-tree --raw` for files that need the owner's consent. Each names the file's new content. */
interface ConsentNeeded {
  readonly kind: "consent";
  readonly changes: readonly string[];
  /** The commit that has them. */
  readonly head: string;
}

interface MergeOptions {
  readonly signal: AbortSignal;
  /** The worktree's last commit, as the person saw it. */
  readonly head: string;
  /** What the sandbox protects in the user's working tree, relative to its top. */
  readonly protectedPaths: readonly string[];
  /** Asks the owner about files that git or pi runs outside the sandbox. */
  confirm(files: readonly string[]): Promise<boolean>;
}

/** Merge begins with nothing uncommitted, so this discards only the merge and the attempts to resolve it. */
export async function abortMerge({ path }: ThreadRepository): Promise<ResultOf<(typeof jobs)["abort-merge"]>> {
  const wasMerging = operationInProgress(path) === "merge";
  if (wasMerging) await git(path, ["merge", "--abort"]);
  return { kind: "merge-aborted", wasMerging };
}

/** Merges the base branch into the worktree, where any conflict stays, and then fast-forwards the base to the result. */
export async function merge(repository: ThreadRepository, options: MergeOptions): Promise<ResultOf<typeof jobs.merge>> {
  if (repository.worktree.isUntrusted)
    throw new Error(
      "this thread has a fork's code, which Merge would put into the project's folder on the machine. Use Merge PR, or have the owner press Trust this fork first.",
    );
  for (let [allowed, { head }] = [[] as readonly string[], options]; ;) {
    // The lock is not held while the owner is asked, so the base may have moved by the time of the answer.
    const result = await withRepositoryLock(repository.projectFolder, () =>
      tryMerge(repository, allowed, { ...options, head }),
    );
    if (result.kind !== "consent") return result;
    const files = result.changes.map(pathOf);
    if (!(await options.confirm(files)))
      throw new Error(
        `nothing was merged, because the owner did not agree to the change of ${files.slice(0, 5).join(", ")}.`,
      );
    [allowed, head] = [result.changes, result.head];
  }
}

/** A merge changes which commit a submodule should be at, and none of the submodule's files. */
const MOVES_SUBMODULE = /^:160000 160000 /;

function pathOf(change: string): string {
  return displayPath(change.slice(change.indexOf("\t") + 1));
}

async function tryMerge(
  repository: ThreadRepository,
  allowed: readonly string[],
  { signal, head, protectedPaths }: MergeOptions,
): Promise<ResultOf<typeof jobs.merge> | ConsentNeeded> {
  const { path, project, baseRef } = repository;
  const { base, branch } = repository.worktree;
  const operation = operationInProgress(path);
  if (operation === "merge")
    throw new FinalError(
      "the last merge is unfinished. Use /diff, and press Commit once its conflicts are resolved, or Abort merge.",
    );
  if (operation) throw new Error(describeOperation(operation));
  if ((await readStatus(path)).changed.length > 0)
    throw new Error("there are uncommitted changes. Press Commit first.");
  if (head !== (await resolveInWorktree(repository, "HEAD")))
    throw new FinalError("nothing was merged, because the branch has moved meanwhile. Use /diff again.");
  await syncFromProject(repository);
  const from = repository.state.givenRefs[baseRef];
  if (from === undefined)
    throw new Error(`its base branch ${base} is gone. Push this branch, or create ${base} again.`);
  if (await isAncestor(path, "HEAD", from)) return { kind: "merged", base, isUnchanged: true };
  const { start } = repository.state;
  if ((await isBaseRewritten(repository, from)) && (await isAncestor(path, start, "HEAD")))
    throw new FinalError(
      `${base} was rewritten since this thread began, and a merge would bring back its old commits. Ask pi to run \`git rebase --onto ${from.slice(0, 12)} ${start.slice(0, 12)}\`, and merge again.`,
    );
  await refuseOverwrites(path, from, base);
  try {
    await git(path, ["merge", "--ff", "-m", `Merge branch '${base}' into ${branch}`, from], { signal });
  } catch (error) {
    const files = (await readStatus(path)).conflicted.slice(0, FILES_LISTED).map(displayPath);
    if (files.length === 0) throw error;
    return { kind: "conflict", base, files };
  }
  const to = await resolveInWorktree(repository, "HEAD");
  if (to === null) throw new FinalError("the worktree has no commit.");
  await exportObjects(repository, [to], "project", signal);
  const hooks = [...(await listHookPaths(project)), ...protectedPaths].map((each) => each.toLowerCase());
  const isHook = (file: string): boolean =>
    hooks.some((hook) => `${file}/`.startsWith(`${hook}/`) || hook.startsWith(`${file}/`));
  const changes = splitLines(await gitOutside(project.root, ["diff-tree", "-r", "--raw", from, to, "--"])).filter(
    (change) =>
      RUN_OUTSIDE.test(pathOf(change)) || (!MOVES_SUBMODULE.test(change) && isHook(pathOf(change).toLowerCase())),
  );
  if (!changes.every((change) => allowed.includes(change))) return { kind: "consent", changes, head: to };
  await exportSubmoduleCommits(repository, to);
  const replaced = await fastForward(repository, to, changes.length > 0);
  repository.update({ brought: {}, merged: to });
  await syncFromProject(repository);
  return { kind: "merged", base, isUnchanged: false, ...(replaced && { replaced }) };
}

/** Returns the commit that keeps the user's uncommitted edits, if the merge has replaced any. */
async function fastForward(
  repository: ThreadRepository,
  to: string,
  changesProtected: boolean,
): Promise<string | null> {
  const { project, baseRef } = repository;
  refuseLinkedRefs(project);
  const root =
    baseRef === DETACHED
      ? project.root
      : await gitOutside(project.root, ["for-each-ref", "--format=%(worktreepath)", baseRef]);
  if (root === "") {
    const env = { GIT_ALLOW_PROTOCOL: "file" };
    await gitOutside(project.root, ["fetch", "--quiet", "--no-write-fetch-head", ".", `${to}:${baseRef}`], { env });
    return null;
  }
  // The user's filters and hooks may run files that the thread has written, so this happens in a sandbox too.
  return withGitInVariant({ root, folder: root, rights: changesProtected ? "checkout" : "commit" }, async () => {
    const { putBack, replaced } = await replaceBroughtFiles(repository, root, to);
    try {
      await git(root, ["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to]);
    } catch (error) {
      await putBack();
      const cause = `nothing was changed in ${root}, where work may be in the way: commit or stash it there, and press Run.`;
      throw new Error(`${cause} ${describeError(error)}`, { cause: error });
    }
    return replaced;
  });
}

/**
 * git refuses to merge over an uncommitted edit. One that is the same as what was brought into the thread is part of the
 * merged work, so that file is given its merged content first. `putBack` reverses this. The thread may have changed or
 * dropped such an edit, so the user's versions are kept in the commit `replaced`.
 */
async function replaceBroughtFiles(
  { state }: ThreadRepository,
  root: string,
  to: string,
): Promise<{ readonly putBack: () => Promise<void>; readonly replaced: string | null }> {
  const untouched = { putBack: async () => {}, replaced: null };
  const status = Object.keys(state.brought).length > 0 ? await readStatus(root) : null;
  const changed = status?.changed.filter((path) => Object.hasOwn(state.brought, path)) ?? [];
  const index = changed.length > 0 ? await tryGit(root, ["write-tree"]) : null;
  if (!status || index === null) return untouched;
  const files = await writeWorkingTree(root, { ...status, changed });
  const [local, staged, merged] = [
    await listChangedVersions(root, "HEAD", files),
    await listChangedVersions(root, "HEAD", index),
    await listChangedVersions(root, "HEAD", to),
  ];
  // A staged version that differs from the working file exists only in the user's index.
  const isAsBrought = (path: string): boolean =>
    [local.get(path), staged.get(path) ?? local.get(path)].every((version) => version === state.brought[path]);
  const paths = changed.filter((path) => isAsBrought(path) && merged.has(path));
  if (paths.length === 0) return untouched;
  const isSame = paths.every((path) => merged.get(path) === local.get(path));
  const replaced = isSame ? null : await keepEdits(root, files);
  const options = { input: joinLines(paths), env: { GIT_LITERAL_PATHSPECS: "1" } };
  const setIndex = (tree: string): Promise<string> =>
    git(root, ["reset", "--quiet", tree, "--pathspec-from-file=-"], options);
  const setBoth = async (present: string, wanted: string): Promise<void> => {
    await setIndex(present);
    const differing = [...(await listChangedVersions(root, present, wanted)).keys()].filter((path) =>
      paths.includes(path),
    );
    const args = ["restore", `--source=${wanted}`, "--staged", "--worktree", "--pathspec-from-file=-"];
    if (differing.length > 0) await git(root, args, { ...options, input: joinLines(differing) });
  };
  await setBoth(files, to);
  const putBack = async (): Promise<void> => {
    await setBoth(to, files);
    await setIndex(index);
  };
  return { putBack, replaced };
}

/** The reference's log keeps the commits of earlier merges, for as long as git keeps any log. Returns a short id. */
async function keepEdits(root: string, tree: string): Promise<string> {
  const message = "Uncommitted edits before a merge";
  const id = await git(root, ["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, tree], {
    env: OWN_IDENTITY,
  });
  await git(root, ["update-ref", "--create-reflog", "-m", message, "refs/tiller/replaced-edits", id]);
  return git(root, ["rev-parse", "--short", id]);
}
