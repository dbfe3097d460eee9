/**
 * Finds what exists only in a worktree, and would be lost with it. Of the files that git does not track, only two kinds
 * are disposable: those in a folder that is marked as a cache, and those that are unchanged since the setup created
 * them. A name, such as `out`, says nothing.
 */
import { constants, readFileSync } from "node:fs";
import { lstat, open, readdir } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { nameFor } from "../../../host/home.ts";
import { entriesOf, hasLinkAbove, inspect, stampOf } from "../../../host/paths.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { isMerged } from "../../../worker/git/base.ts";
import { readStatus } from "../../../worker/git/changes.ts";
import { operationInProgress } from "../../../worker/git/layout.ts";
import { parseRefs } from "../../../worker/git/object-store.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, splitNul } from "../../../worker/git/run.ts";
import { submodulesIn } from "../../../worker/git/submodules.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";

const COMPARED_BYTES = 10 * 1024 * 1024;

export interface OwnWork {
  /** Each names a file, or completes "The worktree has". */
  readonly items: readonly string[];
  /** It changes whenever any of the work does. */
  readonly fingerprint: string;
  readonly hasUnmergedCommits: boolean;
}

/** A description, and a value that changes with the thing described. */
type Item = readonly [description: string, stamp: string];

const UNMERGED_COMMITS = "commits that are not merged";

/** `merged` are commits that are known to be merged. Call `syncFromProject` first. */
export async function findOwnWork(repository: ThreadRepository, merged: readonly string[]): Promise<OwnWork> {
  const { path } = repository;
  const { present } = await listRepositories(path);
  const found = await findOwnRefs(repository, merged);
  for (const prefix of present) found.push(...(await findChangedFiles(repository, prefix)));
  for (const prefix of present.slice(1)) {
    const args = ["rev-list", "HEAD", "--branches", "--glob=refs/stash*", "--not", "--remotes"];
    const commits = splitLines(await git(join(path, prefix), args));
    if (commits.length > 0) found.push([`commits or a stash in the submodule ${prefix}`, commits.join()]);
  }
  for (const file of await findOwnUntrackedFiles(repository)) found.push(file);
  const items = [...new Set(found.map(([description]) => description))];
  return {
    items,
    fingerprint: nameFor(found.map(String).sort().join("\0")),
    hasUnmergedCommits: items.includes(UNMERGED_COMMITS),
  };
}

/** The untracked files, ignored or not, that neither the setup nor the project's folder could bring back. */
export async function findOwnUntrackedFiles(repository: ThreadRepository): Promise<[name: string, stamp: string][]> {
  const setupFiles = readSetupFiles(repository);
  return [...(await stampUntrackedFiles(repository.path))].filter(
    ([name, stamp]) => setupFiles.get(name) !== stamp && !isCopyOfUsersFile(repository, name),
  );
}

async function findOwnRefs(repository: ThreadRepository, merged: readonly string[]): Promise<Item[]> {
  const { path, branchRef, state } = repository;
  const refs = parseRefs(await git(path, ["for-each-ref", "--format=%(refname) %(objectname)"]));
  const checkedOut = await git(path, ["rev-parse", "--symbolic-full-name", "HEAD"]);
  const isOwn = async (id: string): Promise<boolean> => {
    // The thread goes on from its branch until that is merged, even if a push or the user has made a copy of it.
    const isWork = id === refs[branchRef] || id === state.published;
    const known = [state.start, ...(isWork ? [] : Object.values(state.givenRefs))].filter(Boolean);
    const input = joinLines(known.map((each) => `^${each}`));
    const isNew = (await git(path, ["rev-list", "-1", id, "--stdin"], { input })) !== "";
    return isNew && !merged.includes(id) && !(await isMerged(repository, id));
  };
  const found: Item[] = [];
  for (const id of new Set([await git(path, ["rev-parse", "HEAD"]), refs[branchRef] ?? []].flat()))
    if (await isOwn(id)) found.push([UNMERGED_COMMITS, id]);
  const isOnRemote = (branch: string, id: string): boolean =>
    Object.keys(state.givenRemotes).some((remote) => refs[`refs/remotes/${remote}/${branch}`] === id);
  const others = Object.entries(refs).filter(
    ([name, id]) =>
      ![branchRef, checkedOut].includes(name) && !name.startsWith("refs/remotes/") && id !== state.givenRefs[name],
  );
  // What came from a remote is in the store, and what a command has made is not.
  const madeHere = new Set(
    await repository.store.findMissing(others.map(([, id]) => id).filter((id) => /^\w+$/.test(id))),
  );
  for (const [name, id] of others) {
    const [, kind = "", short = ""] = /^refs\/(heads|tags)\/(.*)/.exec(name) ?? [];
    if (name === "refs/stash") found.push(["a stash", await git(path, ["rev-list", "--walk-reflogs", name])]);
    else if (kind === "heads") {
      const isCopy = name in state.givenRefs ? !(await isOwn(id)) : !madeHere.has(id) && isOnRemote(short, id);
      if (!isCopy) found.push([`the branch ${short}`, id]);
    } else if (madeHere.has(id)) found.push([kind ? `the tag ${short}` : `the reference ${name}`, id]);
  }
  const operation = operationInProgress(path);
  if (operation) found.push([`an unfinished ${operation}`, ""]);
  const linked = await git(path, ["worktree", "list", "--porcelain"]);
  for (const entry of linked.split("\n\n").slice(1))
    if (!/^prunable/m.test(entry)) found.push([`another working tree, ${entry.split("\n")[0]?.slice(9)}`, entry]);
  return found;
}

/** The tracked files that differ from the last commit. */
async function findChangedFiles(repository: ThreadRepository, prefix: string): Promise<Item[]> {
  const folder = join(repository.path, prefix);
  const list = async (...flags: string[]): Promise<string[]> =>
    splitNul(await git(folder, ["ls-files", "-z", ...flags]));
  const untracked = new Set(await list("--others", "--exclude-standard"));
  const changed = (await readStatus(folder)).changed.map(displayPath).filter((name) => !untracked.has(name));
  // git does not report the changes to a file that is marked assume-unchanged or skip-worktree.
  const unwatched = (await list("-v"))
    .flatMap((line) => (/^[a-zS] /.test(line) ? line.slice(2) : []))
    .filter((name) => inspect(join(folder, name)) && !isCopyOfUsersFile(repository, join(prefix, name)));
  return [...changed, ...unwatched].map((name) => [join(prefix, name), stampOf(inspect(join(folder, name)))]);
}

function isCopyOfUsersFile({ path, project }: ThreadRepository, name: string): boolean {
  const [own, original] = [join(path, name), join(project.root, name)];
  const [ownStats, originalStats] = [inspect(own), inspect(original)];
  if (!ownStats?.isFile() || !originalStats?.isFile() || hasLinkAbove(path, name)) return false;
  return (
    ownStats.size === originalStats.size &&
    ownStats.size < COMPARED_BYTES &&
    readFileSync(own).equals(readFileSync(original))
  );
}

/** The Cache Directory Tagging Specification has a file named CACHEDIR.TAG begin with this. */
const CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55";

/** For each path, relative to the worktree, a stamp that changes when the file does. */
type FileStamps = Map<string, string>;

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
async function stampUntrackedFiles(root: string): Promise<FileStamps> {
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
function readSetupFiles(repository: ThreadRepository): FileStamps {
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
