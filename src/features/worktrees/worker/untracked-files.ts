/**
 * The files of a worktree that git does not track. Only two kinds are disposable: those in a folder that is marked as a
 * cache, and those that are unchanged since the setup created them. A name, such as `out`, says nothing.
 */
import { closeSync, constants, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { entriesOf, hasLinkAbove, inspect, isWithin, stampOf } from "../../../host/paths.ts";
import { flatMapInSlices } from "../../../host/slices.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { git, splitNul } from "../../../worker/git/run.ts";
import { submodulesIn } from "../../../worker/git/submodules.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";

/** An archive of the thread's own files, which exists while a setup that could replace them runs: see saved-files.ts. */
export const SAVED_FILES = ".git/tiller-saved-files.tar";
/** The start of the name of an archive in `.git` with the versions that putting those files back has replaced. */
export const REPLACED_FILES = "tiller-replaced-";

/** The Cache Directory Tagging Specification has a file named CACHEDIR.TAG begin with this. */
const CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55";

/** For each path, relative to the worktree, a stamp that changes when the file does. */
type FileStamps = Map<string, string>;

/** Each of the folders ends with a slash. */
export function isInAny(name: string, folders: readonly string[]): boolean {
  return folders.some((folder) => name.startsWith(folder));
}

/** git can name a path that leads out of the worktree, because commands can write its index and its settings. */
function staysInside(root: string, name: string): boolean {
  return isWithin(join(root, name), root) && !hasLinkAbove(root, name);
}

/** The paths of the worktree itself, which is "", and of its submodules that are checked out, at any depth. */
export async function listRepositories(
  root: string,
  prefix: string = "",
): Promise<{ present: string[]; absent: string[] }> {
  const found = { present: [prefix], absent: [] as string[] };
  for (const path of submodulesIn(await git(join(root, prefix), ["ls-files", "--stage"]))) {
    const name = join(prefix, path);
    if (!staysInside(root, name)) continue;
    const inner = inspect(join(root, name, ".git"))
      ? await listRepositories(root, name)
      : { present: [], absent: [name] };
    found.present.push(...inner.present);
    found.absent.push(...inner.absent);
  }
  return found;
}

interface UntrackedFiles {
  readonly stamps: FileStamps;
  /** The outermost folders in which git tracks nothing, each with a slash at its end. */
  readonly folders: readonly string[];
  readonly caches: readonly string[];
}

/** Ignored files are included, and the files of caches are not. No link is followed, and no file's content is read. */
export async function findUntrackedFiles(root: string): Promise<UntrackedFiles> {
  const found = { stamps: new Map<string, string>(), folders: [] as string[], caches: [] as string[] };
  /** Returns the paths to visit next. */
  function visit(path: string): string[] {
    const stats = inspect(join(root, path));
    if (!stats?.isDirectory()) {
      found.stamps.set(path, stampOf(stats));
      return [];
    }
    const names = readdirSync(join(root, path));
    if (!names.includes("CACHEDIR.TAG") || !isCacheTag(join(root, path, "CACHEDIR.TAG")))
      return names.map((name) => `${path}/${name}`);
    found.caches.push(path);
    return [];
  }
  const { present, absent } = await listRepositories(root);
  // git does not look into the folder of a submodule that is not checked out.
  let pending = absent.filter((path) => entriesOf(join(root, path)).length > 0);
  for (const prefix of present) {
    const paths = splitNul(await git(join(root, prefix), ["ls-files", "-z", "--others", "--directory"]))
      .map((path) => join(prefix, path))
      .filter((path) => staysInside(root, path));
    found.folders.push(...paths.filter((path) => path.endsWith("/")));
    pending = pending.concat(paths.map((path) => path.replace(/\/$/, "")));
  }
  while (pending.length > 0) pending = await flatMapInSlices(pending, visit);
  return found;
}

export async function stampUntrackedFiles(root: string): Promise<FileStamps> {
  return (await findUntrackedFiles(root)).stamps;
}

function isCacheTag(file: string): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const start = Buffer.alloc(CACHE_SIGNATURE.length);
    readSync(descriptor, start);
    return start.toString() === CACHE_SIGNATURE;
  } catch {
    return false;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function setupFileOf({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "setup-files.json");
}

/** The files that the setup has created, as they were then. */
export function readSetupFiles(repository: ThreadRepository): FileStamps {
  return new Map(readStored(setupFileOf(repository), v.array(v.tuple([v.string(), v.string()]))));
}

export function addSetupFiles(repository: ThreadRepository, created: Iterable<readonly [string, string]>): void {
  writeFileAtomic(
    setupFileOf(repository),
    JSON.stringify([...new Map([...readSetupFiles(repository), ...created])]),
    false,
  );
}

/** The setup leaves these untracked files as they are, like those of its own that the thread has changed. No file has this stamp. */
export function protectFromSetup(repository: ThreadRepository, names: readonly string[]): void {
  addSetupFiles(
    repository,
    names.map((name) => [name, ""]),
  );
}

/** The folders that the setup's command has created, and can create again. Each ends with a slash. */
export function readSetupFolders({ stateFolder }: ThreadRepository): string[] {
  return readStored(join(stateFolder, "setup-folders.json"), v.array(v.string())) ?? [];
}

/** The files that the setup's command has created outside the folders that it has created. */
export function readSetupOutputs({ stateFolder }: ThreadRepository): string[] {
  return readStored(join(stateFolder, "setup-outputs.json"), v.array(v.string())) ?? [];
}

interface TrackOptions {
  /** The worktree has no untracked file that is someone's work. */
  readonly isEmpty?: boolean;
  /** What creates the files is the setup's command. */
  readonly isCommand?: boolean;
}

/** Returns the function that records what was created since. A file that was someone's work before stays theirs. */
export async function trackSetupFiles(
  repository: ThreadRepository,
  { isEmpty, isCommand }: TrackOptions = {},
): Promise<() => Promise<void>> {
  const before: FileStamps = isEmpty ? new Map() : await stampUntrackedFiles(repository.path);
  const known = readSetupFiles(repository);
  return async () => {
    const { stamps, folders } = await findUntrackedFiles(repository.path);
    addSetupFiles(
      repository,
      [...stamps].filter(([path]) => !before.has(path) || before.get(path) === known.get(path)),
    );
    if (!isCommand) return;
    const earlier = [...before.keys()];
    const created = folders.filter((folder) => !earlier.some((path) => path.startsWith(folder)));
    const all = [...new Set([...readSetupFolders(repository), ...created])];
    writeFileAtomic(join(repository.stateFolder, "setup-folders.json"), JSON.stringify(all), false);
    const added = [...stamps.keys()].filter((path) => !before.has(path) && !isInAny(path, all));
    const outputs = [...new Set([...readSetupOutputs(repository), ...added])];
    writeFileAtomic(join(repository.stateFolder, "setup-outputs.json"), JSON.stringify(outputs), false);
  };
}
