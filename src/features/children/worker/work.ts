/** What a child or a fork has changed since it began. Each function runs git where the caller has confined it. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { readStatus, writeWorkingTree } from "../../../worker/git/changes.ts";
import { exportObjects, OBJECT_ID } from "../../../worker/git/publish.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { git } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { RecordPart } from "../../../worker/workspace/record.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { isForked } from "../../../worker/workspace/worktree.ts";
import { forkedFrom } from "../../history/worker/api.ts";
import {
  type ComparedFile,
  fingerprintOf,
  listChangedFiles,
  totalsOf,
  type WorkState,
} from "../../review/worker/api.ts";
import type { Work } from "../contract.ts";
import { startFile } from "./start-file.ts";

const FINGERPRINT_LENGTH = 16;

/** Returns null unless the thread has a parent, and a worktree from which to merge into that. */
export function mergeableRepositoryOf(place: ThreadPlace): ThreadRepository | null {
  return forkedFrom(place.record) === undefined ? null : repositoryOf(place);
}

/** Other features may still add files to a new worktree, so its tree is recorded only when its session opens. */
export async function markStartDue(workspace: Workspace): Promise<void> {
  const repository = mergeableRepositoryOf(workspace);
  if (repository && isForked(repository.worktree)) writeFileAtomic(startFile(repository), "");
}

export async function recordStartIfDue(workspace: Workspace): Promise<void> {
  const repository = mergeableRepositoryOf(workspace);
  if (!repository || !existsSync(startFile(repository)) || readFileSync(startFile(repository), "utf8") !== "") return;
  const { tree } = await readFiles(repository);
  await exportObjects(repository, [tree], "store");
  writeFileAtomic(startFile(repository), `${tree} ${repository.state.start}`);
}

async function readFiles({ path }: ThreadRepository, signal?: AbortSignal): Promise<Pick<Files, "tree" | "nested">> {
  const status = await readStatus(path);
  const tree = await writeWorkingTree(path, status, { over: "HEAD", signal });
  if (!OBJECT_ID.test(tree)) throw new Error("git in the worktree gave an answer that is not an object's id.");
  return { tree, nested: status.nested.map(displayPath) };
}

export interface Files {
  /** The tree or the commit at which the thread began. */
  readonly start: string;
  /** The tree of its working files, committed or not. */
  readonly tree: string;
  readonly changes: readonly ComparedFile[];
  /** The submodules and nested repositories that have uncommitted changes. */
  readonly nested: readonly string[];
}

export async function readChanges(repository: ThreadRepository, signal: AbortSignal | undefined): Promise<Files> {
  const file = startFile(repository);
  const [tree, baseThen] = existsSync(file) ? readFileSync(file, "utf8").split(" ") : [];
  // A worktree that was created again, or has followed its base while it had no work, has begun anew at that base.
  const start = tree && baseThen === repository.state.start ? tree : repository.state.start;
  const files = await readFiles(repository, signal);
  const changes = await listChangedFiles((args) => git(repository.path, args, { signal }), start, files.tree);
  return { ...files, start, changes };
}

export function fingerprintOfTree(tree: string): string {
  return tree.slice(0, FINGERPRINT_LENGTH);
}

export function countChanges(changes: readonly ComparedFile[]): Pick<Work, "fileCount" | "added" | "removed"> {
  const { files: fileCount, added, removed } = totalsOf(changes);
  return { fileCount, added, removed };
}

export function describeWork({ tree, changes }: Files, check: Work["check"]): Work {
  const files = changes.slice(0, FILES_LISTED).map(({ change }) => change.path);
  return { shown: fingerprintOfTree(tree), ...countChanges(changes), files, check };
}

/** The fingerprint of the thread's latest diff, and the tree that it showed. */
const part = new RecordPart({ lastDiff: v.optional(v.object({ shown: v.string(), tree: v.string() })) });
const writerOf = oncePer((workspace: Workspace) => workspace.claim(part));

/** A button under a diff carries that diff's fingerprint, which the parent's process could not compute by itself. */
export async function recordDiff(workspace: Workspace, state: WorkState): Promise<void> {
  writerOf(workspace)({ lastDiff: { shown: await fingerprintOf(state), tree: state.to } });
}

/** `shown` is what a button carries, under an answer or under a diff. */
export function isAsShown({ record }: ThreadPlace, { tree }: Files, shown: string): boolean {
  const { lastDiff } = part.read(record);
  return shown === fingerprintOfTree(tree) || (lastDiff?.shown === shown && lastDiff.tree === tree);
}
