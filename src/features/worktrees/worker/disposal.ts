/** Frees the space of an idle worktree's dependencies and caches, and keeps the setup that restores them from harming its work. */
import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { deleteFolder, hasLinkAbove, inspect, REMOVED } from "../../../host/paths.ts";
import { git, runProgram } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import type { WorktreeRecord } from "../../../worker/workspace/record.ts";
import { findChangedFiles } from "./own-work.ts";
import { findUntrackedFiles, readSetupFiles, readSetupFolders, SAVED_FILES } from "./untracked-files.ts";

/** The worker's main process deletes this many files before it lets other work run. */
const FILES_AT_ONCE = 200;

/** This file exists from the disposal until the setup has succeeded again. */
function disposedMarker({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "disposed");
}

/**
 * Deletes the caches, and the unchanged files in the folders that the setup's command has created. It ends as soon as the
 * thread is in use, so no command can swap a folder for a link meanwhile.
 */
export async function disposeOfFiles(
  repository: ThreadRepository,
  worktreeRecord: WorktreeRecord,
  isInUse: () => boolean,
): Promise<void> {
  const { path } = repository;
  const [{ stamps, caches }, created] = [await findUntrackedFiles(path), readSetupFiles(repository)];
  const isDisposable = (name: string): boolean => stamps.get(name) === created.get(name);
  const [whole, single] = [[...caches], [] as string[]];
  for (const folder of readSetupFolders(repository)) {
    const names = [...stamps.keys()].filter((name) => name.startsWith(folder));
    if (!names.every(isDisposable)) for (const name of names.filter(isDisposable)) single.push(name);
    else if (names.length > 0 && (await isUntracked(path, folder))) whole.push(folder.slice(0, -1));
  }
  if (whole.length + single.length === 0 || isInUse()) return;
  writeFileAtomic(disposedMarker(repository), "");
  worktreeRecord.setSetup("pending");
  const removed = whole.flatMap((name) => {
    if (!inspect(join(path, name))?.isDirectory() || hasLinkAbove(path, name)) return [];
    const aside = `${path}.${randomUUID()}${REMOVED}`;
    renameSync(join(path, name), aside);
    return aside;
  });
  for (let at = 0; at < single.length && !isInUse(); at += FILES_AT_ONCE) {
    for (const name of single.slice(at, at + FILES_AT_ONCE)) rmSync(join(path, name), { force: true });
    await setImmediate();
  }
  for (const folder of removed) await deleteFolder(folder);
}

/** pi may have put one of the setup's folders, or a file in it, under version control since. */
async function isUntracked(root: string, folder: string): Promise<boolean> {
  return (await git(root, ["ls-files", "--", `:(literal)${folder}`])) === "";
}

/**
 * Runs the setup's command, which resolves to its exit code. After a disposal, the command could replace files that the
 * thread has changed, as `npm ci` does with a patched dependency. Those are saved first, and put back afterwards.
 */
export async function protectOwnFiles(
  repository: ThreadRepository,
  run: () => Promise<number | null>,
): Promise<number | null> {
  const { path } = repository;
  if (!existsSync(disposedMarker(repository))) return run();
  // After a crash, the archive has the files as they were before the command began.
  if (!inspect(join(path, SAVED_FILES))) await saveOwnFiles(repository);
  const code = await run().finally(() =>
    runProgram("sh", path, ["-c", 'test ! -e "$0" || { tar -xpf "$0" && rm "$0"; }', SAVED_FILES]),
  );
  if (code === 0) rmSync(disposedMarker(repository), { force: true });
  return code;
}

async function saveOwnFiles(repository: ThreadRepository): Promise<void> {
  const { path } = repository;
  const [created, folders] = [readSetupFiles(repository), readSetupFolders(repository)];
  const untracked = [...(await findUntrackedFiles(path)).stamps].flatMap(([name, stamp]) => {
    const isOfSetup = created.has(name) || folders.some((folder) => name.startsWith(folder));
    return isOfSetup && stamp !== created.get(name) ? name : [];
  });
  const tracked = (await findChangedFiles(repository, ""))
    .map(([name]) => name)
    .filter((name) => inspect(join(path, name))?.isFile());
  const input = [...untracked, ...tracked].map((name) => `./${name}\0`).join("");
  const script = 'tar -cf "$0.tmp" --null -T - && mv "$0.tmp" "$0"';
  if (input !== "") await runProgram("sh", path, ["-c", script, SAVED_FILES], { input });
}
