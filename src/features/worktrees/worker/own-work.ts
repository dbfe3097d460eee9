/** Finds what exists only in a worktree, and would be lost with it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { nameFor } from "../../../host/home.ts";
import { entriesOf, hasLinkAbove, inspect, stampOf } from "../../../host/paths.ts";
import { isMerged } from "../../../worker/git/base.ts";
import { readStatus } from "../../../worker/git/changes.ts";
import { operationInProgress } from "../../../worker/git/layout.ts";
import { parseRefs } from "../../../worker/git/object-store.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, splitNul } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import {
  listRepositories,
  readSetupFiles,
  REPLACED_FILES,
  SAVED_FILES,
  stampUntrackedFiles,
} from "./untracked-files.ts";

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
  const saved = inspect(join(path, SAVED_FILES));
  if (saved) found.push([`files that were saved during its setup, in ${SAVED_FILES}`, stampOf(saved)]);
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
  const archives = entriesOf(join(repository.path, ".git"))
    .filter((entry) => entry.isFile() && entry.name.startsWith(REPLACED_FILES))
    .map(({ name }): [string, string] => [`.git/${name}`, ""]);
  return [...(await stampUntrackedFiles(repository.path)), ...archives].filter(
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
export async function findChangedFiles(repository: ThreadRepository, prefix: string): Promise<Item[]> {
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
