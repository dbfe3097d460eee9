/** Commits a thread's own changes. Whatever else is changed or staged stays as it is, also if the commit fails. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { describeNested, readStatus, stage, type Status, withIndexCopy } from "./changes.ts";
import { withGitInVariant } from "./confinement.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import { git, rootOf, tryGit } from "./run.ts";
import { describeOperation, isOwnChange, operationInProgress } from "./state.ts";

export async function commit(
  record: WorkspaceRecord,
  message: string,
  signal: AbortSignal,
): Promise<JobResult<"commit">> {
  const root = await rootOf(record.folder);
  const operation = operationInProgress(root);
  // A merge in a shared folder may be the user's, and a commit would conclude it.
  const concludesMerge = operation === "merge" && record.worktree !== null;
  if (operation && !concludesMerge) throw new Error(describeOperation(operation));
  const status = await readStatus(root);
  await refuseMarkers(root, status, concludesMerge);
  const own = status.changed.filter((path) => isOwnChange(record, path));
  if (own.length === 0 && !concludesMerge)
    throw new Error(["this thread has changed nothing since the last commit.", ...describeNested(status)].join(" "));
  const write = (): Promise<string> => writeCommit(root, status, own, { isShared: !record.worktree, message, signal });
  // In the project's own folder, commands cannot write to git's folder, and this sandbox can.
  const id = await (record.worktree ? write() : withGitInVariant({ rights: "commit" }, write));
  return { kind: "committed", commit: id, files: own.length, left: status.changed.length - own.length };
}

/** Returns the commit's short id. */
async function writeCommit(
  root: string,
  status: Status,
  own: readonly string[],
  { isShared, message, signal }: { readonly isShared: boolean; readonly message: string; readonly signal: AbortSignal },
): Promise<string> {
  const head = await tryGit(root, ["rev-parse", "--verify", "HEAD"]);
  await withIndexCopy(root, async (env) => {
    if (isShared) await git(root, ["read-tree", ...(head ? ["--reset", head] : ["--empty"])], { env });
    await stage(root, status, own, { env, signal });
    await git(root, ["commit", "--quiet", "--file=-"], { env, input: message, signal });
  });
  // A hook may have added files to the commit. The real index must have all of them, or it would show them as reverted.
  const committed = splitLines(await git(root, ["diff-tree", "-r", "--name-only", "--no-commit-id", "--root", "HEAD"]));
  const input = joinLines([...own, ...committed]);
  const paths = isShared ? ["--pathspec-from-file=-"] : [];
  await git(root, ["reset", "--quiet", ...paths], { input, env: { GIT_LITERAL_PATHSPECS: "1" } });
  return git(root, ["rev-parse", "--short", "HEAD"]);
}

/** A file whose markers are gone counts as resolved, although nobody has told git so. */
async function refuseMarkers(root: string, { conflicted }: Status, canAbort: boolean): Promise<void> {
  if (conflicted.length === 0) return;
  const marked = splitLines((await tryGit(root, ["grep", "-l", "-E", "^(<{7}|>{7})( |$)"])) ?? "");
  const left = conflicted.filter((path) => marked.includes(path)).map(displayPath);
  const fix = `Ask pi to resolve them${canAbort ? ", or press Abort merge under /diff" : ""}.`;
  if (left.length > 0) throw new Error(`conflict markers are left in ${left.slice(0, 5).join(", ")}. ${fix}`);
}
