/**
 * Merge into parent: a three-way merge of a child's or a fork's files into its parent's working files. Either side may
 * have uncommitted changes, so nothing is committed or staged, and a conflict leaves markers in the file.
 */
import { join } from "node:path";
import type { SessionManager } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { inspect, isWithin } from "../../../host/paths.ts";
import { readRecordIfIntact } from "../../../host/workspace-records.ts";
import { FILES_LISTED, numericId } from "../../../protocol/fields.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import type { ProcessContext } from "../../../worker/feature-api/session.ts";
import {
  isInScope,
  listChangedVersions,
  readStatus,
  requireScope,
  type Scope,
  stage,
  withIndexCopy,
} from "../../../worker/git/changes.ts";
import { withGitIn } from "../../../worker/git/confinement.ts";
import { describeOperation, operationInProgress, requireGitLayout } from "../../../worker/git/layout.ts";
import { exportObjects } from "../../../worker/git/publish.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git } from "../../../worker/git/run.ts";
import type { ThreadPlace, ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { isWorktreeComplete } from "../../../worker/git/worktree.ts";
import { openSandbox } from "../../../worker/sandbox/open.ts";
import { listProtectedFiles } from "../../../worker/sandbox/protected-paths.ts";
import { withCurrentSettings, type Workspace } from "../../../worker/workspace/workspace.ts";
import { forkedFrom } from "../../history/worker/api.ts";
import { listChangedFiles } from "../../review/worker/api.ts";
import { TurnLog } from "../../snapshots/worker/api.ts";
import { installInputsOf } from "../../worktrees/worker/api.ts";
import type { MergeResult } from "../contract.ts";
import { MERGE_ENTRY_TYPE, type MergeEntry, mergesIn } from "./entries.ts";
import {
  countChanges,
  describeWork,
  type Files,
  fingerprintOfTree,
  isAsShown,
  mergeableRepositoryOf,
  readChanges,
} from "./work.ts";

const FILES_NAMED = 5;

export interface MergeContext extends ProcessContext {
  /** The parent's. */
  readonly workspace: Workspace;
  readonly sessionManager: SessionManager;
  readonly signal: AbortSignal | undefined;
}

/** `thread` comes from a button or from the model, so it is checked before it becomes part of a path. */
function findSource(context: MergeContext, thread: string): { place: ThreadPlace; repository: ThreadRepository } {
  const { home, projects, workspace } = context;
  const record = v.is(numericId, thread) ? readRecordIfIntact(home, thread) : null;
  const place = record && { home, threadId: thread, record: withCurrentSettings(record, projects) };
  const repository = place && mergeableRepositoryOf(place);
  if (!place || !repository || forkedFrom(place.record) !== workspace.threadId)
    throw new FinalError(
      "this machine has no such child or fork of this thread. If either has moved, commit and push there, and merge that branch.",
    );
  if (!isWorktreeComplete(repository))
    throw new FinalError("that thread's worktree was removed, so it has nothing to merge.");
  if (repository.worktree.isUntrusted && !workspace.record.worktree?.isUntrusted)
    throw new Error(
      "nothing was merged, because that thread has a fork's code that is not trusted, and this one is trusted. Have the owner press Trust this fork there first.",
    );
  if (new TurnLog(home, thread).segments.some(({ after }) => after === null))
    throw new Error("nothing was merged, because that thread is still changing files. Wait for it, or stop it.");
  return { place, repository };
}

/** A worktree's configuration can name programs, so git reads that thread's files only under the rules of its sandbox. */
async function readSource(context: MergeContext, place: ThreadPlace, repository: ThreadRepository): Promise<Files> {
  const { workspace, signal } = context;
  // That thread's own session may be open, and must have its sandbox's folders to itself.
  const sandbox = await openSandbox(context, place, undefined, `merge-${workspace.threadId}`);
  return withGitIn(sandbox, async () => {
    const files = await readChanges(repository, signal);
    await exportObjects(repository, [files.start, files.tree], workspace.record.worktree ? "store" : "project", signal);
    return files;
  }).finally(() => sandbox?.close());
}

/** Without `shown`, the thread's files are merged as they are now. */
export async function mergeThread(context: MergeContext, thread: string, shown?: string): Promise<MergeResult> {
  const { workspace, sessionManager, signal } = context;
  const scope = requireScope(workspace);
  const { root } = scope;
  const { place, repository } = findSource(context, thread);
  const operation = operationInProgress(root);
  if (operation) throw new Error(describeOperation(operation));
  const source = await readSource(context, place, repository);
  if (shown !== undefined && !isAsShown(place, source, shown))
    return { kind: "outdated", thread, work: describeWork(source, place.record.project.check ? "unchecked" : "none") };

  const { start, tree } = source;
  const earlier = mergesIn(sessionManager.getBranch()).filter((each) => each.thread === thread && each.start === start);
  return withIndexCopy(root, async (env) => {
    const status = await readStatus(scope);
    await stage(root, status, status.changed, { env, signal });
    await git(root, ["update-index", "-q", "--refresh"], { env });
    const before = await git(root, ["write-tree"], { env });
    const base = await findBase(root, start, earlier, before);
    const changes = await listChangedFiles((args) => git(root, args), base, tree);
    const incoming = changes.filter(({ isSubmodule }) => !isSubmodule);
    const submodules = changes.filter(({ isSubmodule }) => isSubmodule).map(({ change }) => change.path);
    const skipped = [...new Set([...submodules, ...source.nested])].slice(0, FILES_LISTED);
    if (incoming.length === 0) return { kind: "unchanged", thread, skipped };
    const paths = incoming.flatMap((file) => file.paths);
    await refuseUnwritable(workspace, scope, paths);
    await refuseIgnored(root, env, paths, { ours: before, theirs: tree });

    const conflicts = await mergeTrees(root, env, { base, ours: before, theirs: tree }, `thread ${thread}`);
    const entry: MergeEntry = { thread, shown: fingerprintOfTree(tree), start, base, tree, before };
    sessionManager.appendCustomEntry(MERGE_ENTRY_TYPE, entry);
    if (incoming.map(({ change }) => change.path).some(installInputsOf(workspace.record.project)))
      workspace.worktreeRecord.setSetup("pending");
    const merged = { thread, ...countChanges(incoming), skipped };
    return conflicts.length > 0 ? { kind: "conflict", ...merged, conflicts } : { kind: "merged", ...merged };
  });
}

/**
 * After an earlier merge of the same thread, only what that thread has changed since is new. That does not hold if all
 * files have been put back to how they were before a merge, as by `git restore`.
 * `ours` is the tree of the parent's files.
 */
async function findBase(root: string, start: string, earlier: readonly MergeEntry[], ours: string): Promise<string> {
  const last = earlier.at(-1);
  if (!last) return start;
  for (const { base, before } of earlier) {
    const merged = await listChangedVersions(root, base, last.tree);
    // git may have pruned the tree `before`, which no commit has.
    const changedSince = await listChangedVersions(root, before, ours).catch(() => merged);
    if (![...merged.keys()].some((path) => changedSince.has(path))) return base;
  }
  return last.tree;
}

function namePaths(quoted: readonly string[]): string {
  return quoted.slice(0, FILES_NAMED).map(displayPath).join(", ");
}

/** In the project's own folder, git would fail halfway at a file that the thread may not write. `paths` are quoted. */
async function refuseUnwritable({ record, sandbox }: Workspace, scope: Scope, paths: readonly string[]): Promise<void> {
  if (record.worktree) return;
  const guarded = sandbox ? await listProtectedFiles(sandbox.spec, requireGitLayout(scope.root)) : [];
  const refused = paths.filter(
    (path) => !isInScope(scope, path) || guarded.some((each) => isWithin(displayPath(path), each)),
  );
  if (refused.length > 0)
    throw new FinalError(
      `nothing was merged, because this thread may not change ${namePaths(refused)} in the project's folder. Land that thread's work with its own /diff.`,
    );
}

/** What git has to remove to create a file at `path`: whatever is there, or a file in the place of one of its folders. */
function findObstacle(root: string, path: string): string | undefined {
  const names = path.split("/");
  return names
    .map((_, index) => names.slice(0, index + 1).join("/"))
    .find((each) => {
      const found = inspect(join(root, each));
      return found !== null && (each === path || !found.isDirectory());
    });
}

/**
 * git would replace an ignored file, or a whole folder of them, without a word, and has no copy. The index that `env`
 * selects must have `ours`, which has all files that are not ignored.
 */
async function refuseIgnored(
  root: string,
  env: Record<string, string>,
  paths: readonly string[],
  { ours, theirs }: Readonly<Record<"ours" | "theirs", string>>,
): Promise<void> {
  const args = ["diff-tree", "-r", "--name-only", "--diff-filter=A", ours, theirs, "--"];
  const lacking = new Set(splitLines(await git(root, args)));
  const obstacles = new Set(
    paths.flatMap((path) => (lacking.has(path) && findObstacle(root, displayPath(path))) || []),
  );
  if (obstacles.size === 0) return;
  const pathspecs = [...obstacles].map((path) => `:(top,literal)${path}`);
  const inTheWay = splitLines(await git(root, ["ls-files", "--others", "--", ...pathspecs], { env }));
  if (inTheWay.length > 0)
    throw new Error(
      `nothing was merged, because it would overwrite what git ignores in this thread: ${namePaths(inTheWay)}. Move that away, and try again.`,
    );
}

/** Changes the working files, and the index that `env` selects, which must have `ours`. Returns the files with conflicts. */
async function mergeTrees(
  root: string,
  env: Record<string, string>,
  { base, ours, theirs }: Readonly<Record<"base" | "ours" | "theirs", string>>,
  label: string,
): Promise<string[]> {
  // `git merge-tree --write-tree` needs git 2.38. These variables name the two sides in the conflict markers.
  const labels = { [`GITHEAD_${ours}`]: "this thread", [`GITHEAD_${theirs}`]: label };
  try {
    // It is not given the job's signal, because a merge that is stopped halfway leaves only some files changed.
    await git(root, ["merge-recursive", base, "--", ours, theirs], { env: { ...env, ...labels } });
    return [];
  } catch (error) {
    const unmerged = splitLines(await git(root, ["ls-files", "--unmerged"], { env }));
    if (unmerged.length === 0) throw error;
    return [...new Set(unmerged.map((line) => displayPath(line.slice(line.indexOf("\t") + 1))))];
  }
}
