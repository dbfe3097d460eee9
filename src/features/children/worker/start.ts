/** Saves a parent's present files for a new child, and gives them to that child's worktree. */
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { Home } from "../../../host/home.ts";
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import { readStatus, scopeOf, writeWorkingTree } from "../../../worker/git/changes.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { exportObjects, OBJECT_ID } from "../../../worker/git/publish.ts";
import { joinLines } from "../../../worker/git/quoted-paths.ts";
import { git } from "../../../worker/git/run.ts";
import { repositoryOf, requireRepository } from "../../../worker/git/thread-repository.ts";
import { planWorktree } from "../../../worker/git/worktree.ts";
import { RecordPart, type WorktreeStart } from "../../../worker/workspace/record.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { writeFork } from "../../history/worker/api.ts";
import type { RequestEntry } from "./entries.ts";

/** The start of a child whose parent works in the project's own folder. `id` names the pack that has the tree's objects. */
const part = new RecordPart({
  packedStart: v.optional(v.object({ id: v.pipe(v.string(), v.digits()), start: v.string(), tree: v.string() })),
});

function packFile(home: Home, id: string): string {
  return join(home.forks, `${id}.pack`);
}

export function isChild({ payerId }: WorkspaceRecord): boolean {
  return payerId !== undefined;
}

/** Saves a fork that has the parent's files and none of its history. Throws if a child cannot get a worktree. */
export async function saveStart(
  workspace: Workspace,
  { id, budgetLimit }: RequestEntry,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { home, threadId, record } = workspace;
  const [repository, scope] = [repositoryOf(workspace), scopeOf(workspace)];
  const { folder, worktree } = (repository ? record : planWorktree(home, threadId, record.folder)) ?? {};
  if (!scope || !folder || !worktree)
    throw new Error("A child needs a worktree, and this folder is not part of a git commit. Do the work here.");
  const operation = operationInProgress(scope.root);
  if (operation) throw new Error(`No thread was started: ${describeOperation(operation)}`);
  const start = await git(scope.root, ["rev-parse", "HEAD"]);
  const tree = await writeWorkingTree(scope.root, await readStatus(scope), { over: start, signal });
  if (![start, tree].every((each) => OBJECT_ID.test(each))) throw new Error("git gave an answer that is not an id.");
  if (repository) await exportObjects(repository, [start, tree], "store", signal);
  else {
    // The object store is removed while no worktree borrows from it, and the child may start much later.
    mkdirSync(home.forks, { recursive: true });
    const input = joinLines([tree, `^${start}^{tree}`]);
    const flags = ["--revs", "--stdout", "--quiet", "--missing=allow-promisor"];
    await git(scope.root, ["pack-objects", ...flags], { input, outputFile: packFile(home, id), signal });
  }
  writeFork(home, id, {
    threadId,
    entries: [],
    record: {
      ...record,
      folder,
      worktree: { ...worktree, ...(repository ? { start, tree } : { start: "" }), continuesWork: true },
    },
    fields: {
      payerId: threadId,
      budgetLimit,
      ...(!repository && { packedStart: { id, start, tree } }),
    },
  });
}

/** Puts the files of a parent that has no worktree into the object store, for a child's first worktree. */
export async function unpackStart(workspace: Workspace): Promise<WorktreeStart | undefined> {
  const { packedStart } = part.read(workspace.record);
  if (!packedStart) return undefined;
  const { id, start, tree } = packedStart;
  const pack = packFile(workspace.home, id);
  if (!existsSync(pack)) throw new Error("its parent's files are no longer kept. Ask pi there for a new child.");
  const { store } = requireRepository(workspace);
  await store.update(true);
  await store.git(["unpack-objects", "-q"], { inputFile: pack });
  return { start, tree };
}

/** The worktree exists. If it is ever created again, it starts from its base like any other. */
export function forgetPackedStart(workspace: Workspace): void {
  const { packedStart } = part.read(workspace.record);
  if (!packedStart) return;
  workspace.claim(part)({ packedStart: undefined });
  rmSync(packFile(workspace.home, packedStart.id), { force: true });
}
