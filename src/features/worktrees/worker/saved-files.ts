/**
 * Keeps the setup's command from replacing a thread's work, as `cp .env.example .env` would, or `npm ci` with a patched
 * dependency. The thread's files are saved before the command, and put back after it or after a crash.
 */
import { existsSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { inspect, stampOf } from "../../../host/paths.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { git, runProgram, splitNul } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { disposedMarker, hasLockfileChangedSinceDisposal } from "./disposal.ts";
import { findChangedFiles } from "./own-work.ts";
import {
  findUntrackedFiles,
  isInAny,
  listRepositories,
  readSetupFiles,
  readSetupFolders,
  readSetupOutputs,
  REPLACED_FILES,
  SAVED_FILES,
} from "./untracked-files.ts";

const FILES_NAMED = 5;
const PACK = 'tar -cf "$0.tmp" --null -T - && mv "$0.tmp" "$0"';
const UNPACK = 'test ! -e "$0" || { tar -xpf "$0" && rm "$0"; }';
const DELETE = "xargs -0 rm -rf";

/** It exists while files are saved. It has the stamps of those outside the setup's folders, and of the deleted ones. */
function savedListOf({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "saved-files.json");
}

/** Runs a script in the sandbox with these paths as its input, unless there are none. */
async function runOnPaths(root: string, script: string, names: readonly string[], archive: string = ""): Promise<void> {
  const input = names.map((name) => `./${name}\0`).join("");
  if (input !== "") await runProgram("sh", root, ["-c", script, archive], { input });
}

/** `run` runs the setup's command, and resolves to its exit code. The files in `hidden` are set aside meanwhile. */
export async function protectOwnFiles(
  workspace: Workspace,
  run: () => Promise<number | null>,
  hidden: readonly string[] = [],
): Promise<number | null> {
  const repository = requireRepository(workspace);
  let [isOutdated, stampFiles] = [false, [] as string[]];
  try {
    if (await saveOwnFiles(repository, hidden))
      isOutdated = await hasLockfileChangedSinceDisposal(repository, workspace.record.project);
    const code = await run();
    if (code !== 0) return code;
    if (hidden.length === 0) stampFiles = findStampFiles(repository);
  } finally {
    await restoreOwnFiles(repository, workspace.warn);
  }
  if (stampFiles.length > 0) return protectOwnFiles(workspace, run, stampFiles);
  rmSync(disposedMarker(repository), { force: true });
  // The files that were put back can be a dependency's old version. A second run is free to replace them.
  return isOutdated ? protectOwnFiles(workspace, run) : 0;
}

/**
 * A setup that has not brought a disposed folder back may have skipped its install because of a file that it wrote
 * earlier, as make does. Returns the files that could be such a stamp file.
 */
function findStampFiles(repository: ThreadRepository): string[] {
  const find = (name: string): Stats | null => inspect(join(repository.path, name));
  if (!existsSync(disposedMarker(repository)) || readSetupFolders(repository).every(find)) return [];
  const created = readSetupFiles(repository);
  return readSetupOutputs(repository).filter((name) => stampOf(find(name)) === created.get(name));
}

/**
 * The files in the setup's folders are saved only after a disposal. At any other time the dependencies have changed, and
 * old files would spoil the new ones. Resolves to whether a file in those folders was saved.
 */
async function saveOwnFiles(repository: ThreadRepository, hidden: readonly string[]): Promise<boolean> {
  const { path } = repository;
  if (existsSync(savedListOf(repository))) return false;
  const [created, setupFolders] = [readSetupFiles(repository), readSetupFolders(repository)];
  const disposed = existsSync(disposedMarker(repository)) ? setupFolders : [];
  const { stamps, folders } = await findUntrackedFiles(path);
  const own = new Set<string>();
  for (const [name, stamp] of stamps) {
    const isAtRisk = isInAny(name, setupFolders) ? isInAny(name, disposed) : created.has(name);
    if (isAtRisk && stamp !== created.get(name)) own.add(name);
  }
  for (const prefix of (await listRepositories(path)).present) {
    for (const [name] of await findChangedFiles(repository, prefix)) own.add(name);
    const tracked = disposed.length > 0 ? splitNul(await git(join(path, prefix), ["ls-files", "-z"])) : [];
    for (const name of tracked) if (isInAny(join(prefix, name), disposed)) own.add(join(prefix, name));
  }
  const files = [...own].map((name) => [name, inspect(join(path, name))] as const);
  const saved = files.flatMap(([name, stats]) => (stats && !stats.isDirectory() ? name : [])).concat(hidden);
  const watched = files.filter(([name, stats]) => !stats || !(stats.isDirectory() || isInAny(name, setupFolders)));
  if (saved.length + watched.length > 0)
    writeFileAtomic(savedListOf(repository), JSON.stringify(watched.map(([name, stats]) => [name, stampOf(stats)])));
  await runOnPaths(path, PACK, saved, SAVED_FILES);
  // A package manager would take what the disposal has left of its folder for a complete install.
  const remains = disposed.flatMap((folder) => (isInAny(folder, folders) ? folder.slice(0, -1) : []));
  await runOnPaths(path, DELETE, [...remains, ...hidden]);
  return saved.some((name) => isInAny(name, disposed));
}

/** Does nothing if no files are saved. A person may have edited one meanwhile, so the version that it replaces is kept. */
export async function restoreOwnFiles(repository: ThreadRepository, warn: (cause: string) => void): Promise<void> {
  const { path } = repository;
  const watched = readStored(savedListOf(repository), v.array(v.tuple([v.string(), v.string()])));
  if (!watched) return;
  const changed = watched.filter(
    ([name, stamp]) => ![stamp, stampOf(null)].includes(stampOf(inspect(join(path, name)))),
  );
  const [names, archive] = [changed.map(([name]) => name), `.git/${REPLACED_FILES}${Date.now()}.tar`];
  await runOnPaths(path, PACK, names, archive);
  const wereDeleted = changed.flatMap(([name, stamp]) => (stamp === stampOf(null) ? name : []));
  await runOnPaths(path, DELETE, wereDeleted);
  await runProgram("sh", path, ["-c", UNPACK, SAVED_FILES]);
  rmSync(savedListOf(repository));
  if (names.length === 0) return;
  const more = names.length > FILES_NAMED ? ` and ${names.length - FILES_NAMED} more` : "";
  warn(
    `These files changed during the setup, and are now as the thread had left them: ${names.slice(0, FILES_NAMED).join(", ")}${more}. The other versions are in the worktree's ${archive}.`,
  );
}
