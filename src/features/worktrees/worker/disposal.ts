/** Frees the space of an idle worktree's dependencies and caches. Its setup brings them back. */
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { nameFor } from "../../../host/home.ts";
import { deleteFolder, hasLinkAbove, inspect, REMOVED } from "../../../host/paths.ts";
import type { Project } from "../../../host/project.ts";
import { flatMapInSlices, inSlices } from "../../../host/slices.ts";
import { git, splitNul } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import type { WorktreeRecord } from "../../../worker/workspace/record.ts";
import { installInputsOf } from "./lockfiles.ts";
import { findUntrackedFiles, isInAny, readSetupFiles, readSetupFolders } from "./untracked-files.ts";

/** This file exists from the disposal until the setup has succeeded again. It identifies the lockfiles of that time. */
export function disposedMarker({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "disposed");
}

/** Identifies the versions that git's index has of the files on which the `setup` command or the install depends. */
async function describeLockfiles({ path }: ThreadRepository, project: Project): Promise<string> {
  const isInput = installInputsOf(project);
  const entries = splitNul(await git(path, ["ls-files", "-z", "--stage"]));
  const inputs = await flatMapInSlices(entries, (entry) =>
    isInput(entry.slice(entry.indexOf("\t") + 1)) ? [entry] : [],
  );
  return nameFor(inputs.join("\0"));
}

export async function hasLockfileChangedSinceDisposal(
  repository: ThreadRepository,
  project: Project,
): Promise<boolean> {
  return readFileSync(disposedMarker(repository), "utf8") !== (await describeLockfiles(repository, project));
}

interface DisposalOptions {
  readonly isInUse: () => boolean;
  readonly project: Project;
  /** The sandbox's home is about to be emptied. The setup may have installed there, as Pipenv and Playwright do. */
  readonly losesHome: boolean;
}

/**
 * Deletes the caches, and the unchanged files in the folders that the setup's command has created. It ends as soon as the
 * thread is in use, so no command can swap a folder for a link meanwhile.
 */
export async function disposeOfFiles(
  repository: ThreadRepository,
  worktreeRecord: WorktreeRecord,
  { isInUse, project, losesHome }: DisposalOptions,
): Promise<void> {
  const { path } = repository;
  const [{ stamps, folders, caches }, created] = [await findUntrackedFiles(path), readSetupFiles(repository)];
  const isDisposable = (name: string): boolean => stamps.get(name) === created.get(name);
  const [whole, single] = [[...caches], [] as string[]];
  for (const folder of readSetupFolders(repository)) {
    const names = [...stamps.keys()].filter((name) => name.startsWith(folder));
    // pi may have put a file in the folder under version control.
    if (names.length > 0 && names.every(isDisposable) && isInAny(folder, folders)) whole.push(folder.slice(0, -1));
    else for (const name of names.filter(isDisposable)) single.push(name);
  }
  if (whole.length + single.length === 0 && !losesHome) return;
  const lockfiles = existsSync(disposedMarker(repository)) ? null : await describeLockfiles(repository, project);
  if (isInUse()) return;
  if (lockfiles !== null) writeFileAtomic(disposedMarker(repository), lockfiles);
  worktreeRecord.setSetup("pending");
  const removed = whole.flatMap((name) => {
    if (!inspect(join(path, name))?.isDirectory() || hasLinkAbove(path, name)) return [];
    const aside = `${path}.${randomUUID()}${REMOVED}`;
    renameSync(join(path, name), aside);
    return aside;
  });
  for await (const names of inSlices(single)) {
    if (isInUse()) break;
    for (const name of names) rmSync(join(path, name), { force: true });
  }
  for (const folder of removed) await deleteFolder(folder);
}
