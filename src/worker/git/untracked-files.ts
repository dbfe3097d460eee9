/**
 * The files of a worktree that git does not track, and which of them are disposable. Only two kinds are: those in a folder
 * that is marked as a cache, and those that are unchanged since the setup created them. A name, such as `out`, says nothing.
 */
import { constants } from "node:fs";
import { lstat, open, readdir } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { entriesOf, inspect, stampOf } from "../../host/paths.ts";
import { readStored } from "../../host/workspace-records.ts";
import { git, splitNul } from "./run.ts";
import { submodulesIn } from "./submodules.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/** The Cache Directory Tagging Specification has a file named CACHEDIR.TAG begin with this. */
const CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55";

/** For each path, relative to the worktree, a stamp that changes when the file does. */
export type FileStamps = Map<string, string>;

/** The paths of the worktree itself, which is "", and of its submodules that are checked out, at any depth. */
export async function listRepositories(
  root: string,
  prefix: string = "",
): Promise<{ present: string[]; absent: string[] }> {
  const found = { present: [prefix], absent: [] as string[] };
  for (const path of submodulesIn(await git(join(root, prefix), ["ls-files", "--stage"]))) {
    const name = join(prefix, path);
    const inner = inspect(join(root, name, ".git"))
      ? await listRepositories(root, name)
      : { present: [], absent: [name] };
    found.present.push(...inner.present);
    found.absent.push(...inner.absent);
  }
  return found;
}

/** Ignored files are included, and caches are not. No link is followed, and no file's content is read. */
export async function stampUntrackedFiles(root: string): Promise<FileStamps> {
  const stamps: FileStamps = new Map();
  async function visit(path: string): Promise<void> {
    const stats = await lstat(join(root, path)).catch(() => null);
    if (!stats?.isDirectory()) return void stamps.set(path, stampOf(stats));
    const names = await readdir(join(root, path));
    if (names.includes("CACHEDIR.TAG") && (await isCacheTag(join(root, path, "CACHEDIR.TAG")))) return;
    await Promise.all(names.map((name) => visit(join(path, name))));
  }
  const { present, absent } = await listRepositories(root);
  for (const prefix of present) {
    const paths = splitNul(await git(join(root, prefix), ["ls-files", "-z", "--others", "--directory"]));
    await Promise.all(paths.map((path) => visit(join(prefix, path.replace(/\/$/, "")))));
  }
  // git does not look into the folder of a submodule that is not checked out.
  await Promise.all(absent.filter((path) => entriesOf(join(root, path)).length > 0).map(visit));
  return stamps;
}

async function isCacheTag(file: string): Promise<boolean> {
  try {
    const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const { buffer } = await handle.read(Buffer.alloc(CACHE_SIGNATURE.length)).finally(() => handle.close());
    return buffer.toString() === CACHE_SIGNATURE;
  } catch {
    return false;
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

/** Returns the function that records what was created since. A file that was someone's work before stays theirs. */
export async function trackSetupFiles(
  repository: ThreadRepository,
  existing?: FileStamps,
): Promise<() => Promise<void>> {
  const [before, known] = [existing ?? (await stampUntrackedFiles(repository.path)), readSetupFiles(repository)];
  return async () => {
    const after = [...(await stampUntrackedFiles(repository.path))];
    addSetupFiles(
      repository,
      after.filter(([path]) => !before.has(path) || before.get(path) === known.get(path)),
    );
  };
}
