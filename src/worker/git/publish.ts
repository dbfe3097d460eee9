/**
 * Takes commits out of a worktree. git inside writes them to a pack, and git outside only unpacks that, so nothing of
 * the worktree's configuration or hooks ever runs outside.
 */
import { createHash, randomUUID } from "node:crypto";
import { constants, createWriteStream, existsSync } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { filesUnder, hasLinkAbove, inspect } from "../../host/paths.ts";
import { describeError } from "../../protocol/text.ts";
import { isMerged } from "./base.ts";
import { operationInProgress } from "./layout.ts";
import { gitOutside, refuseLinkedRefs, tryGitOutside } from "./outside.ts";
import { joinLines, splitLines } from "./quoted-paths.ts";
import { git, type GitOptions, isAncestor, tryGit } from "./run.ts";
import { listUserSubmodules } from "./submodules.ts";
import type { ThreadRepository } from "./thread-repository.ts";

export const OBJECT_ID = /^([\da-f]{40}|[\da-f]{64})$/;

/** Asks git in the worktree, whose answer is checked because it may become an argument of git outside. */
export async function resolveInWorktree({ path }: ThreadRepository, name: string): Promise<string | null> {
  const id = await tryGit(path, ["rev-parse", "--quiet", "--verify", `${name}^{commit}`]);
  return id !== null && OBJECT_ID.test(id) ? id : null;
}

type RunOutside = (args: readonly string[], options?: GitOptions) => Promise<string>;

/** Copies the objects, with all that they reach and the worktree's LFS files, to the user's repository or the store. */
export async function exportObjects(
  repository: ThreadRepository,
  ids: readonly string[],
  destination: "project" | "store",
  signal?: AbortSignal,
): Promise<void> {
  const { path, project, store } = repository;
  const outside: RunOutside = (args, options = {}) =>
    destination === "store"
      ? store.git(args, { signal, ...options })
      : gitOutside(project.root, args, { signal, ...options });
  // The pack leaves out what both sides have. The worktree may lack the user's latest commits.
  const tips = new Set(splitLines(await outside(["for-each-ref", "--format=%(objectname)"])));
  for (const id of await store.findMissing([...tips])) tips.delete(id);
  const shared = [...tips, repository.state.givenRefs.HEAD ?? []].flat();
  await transferObjects(repository, path, { ids, shared, signal }, outside);
  await exportLfsObjects(path, destination === "store" ? store.folder : project.commonDir);
}

/** Packs what `ids` reach and `shared` do not in `folder`, which is in the worktree, and unpacks that with `outside`. */
async function transferObjects(
  { stateFolder }: ThreadRepository,
  folder: string,
  { ids, shared, signal }: { ids: readonly string[]; shared: readonly string[]; signal?: AbortSignal | undefined },
  outside: RunOutside,
): Promise<void> {
  if (!ids.every((id) => OBJECT_ID.test(id)))
    throw new Error("git in the worktree gave an answer that is not an object's id.");
  const pack = join(stateFolder, `${randomUUID()}.pack`);
  try {
    const input = joinLines([...ids, ...shared.map((id) => `^${id}`)]);
    const flags = ["--revs", "--stdout", "--quiet", "--missing=allow-promisor"];
    await git(folder, ["pack-objects", ...flags], { input, outputFile: pack, signal });
    await outside(["unpack-objects", "-q"], { inputFile: pack });
  } finally {
    await rm(pack, { force: true });
  }
  // This fails if the pack lacked an object.
  await outside(["rev-list", "--objects", "--quiet", "--missing=allow-promisor", ...ids, "--not", "--all"]);
}

/** An object's name is the hash of its content, so a link or a forged file cannot put anything else there. */
async function exportLfsObjects(worktree: string, gitDir: string): Promise<void> {
  if (hasLinkAbove(worktree, ".git/lfs/objects")) return;
  for (const file of filesUnder(join(worktree, ".git/lfs/objects"))) {
    const id = basename(file);
    const copy = join(gitDir, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
    if (!/^[\da-f]{64}$/.test(id) || existsSync(copy)) continue;
    const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => null);
    const temporary = `${copy}.${randomUUID()}`;
    try {
      if (!handle || !(await handle.stat()).isFile()) continue;
      await mkdir(dirname(copy), { recursive: true });
      const hash = createHash("sha256");
      const source = handle.createReadStream({ autoClose: false }).on("data", (chunk) => hash.update(chunk));
      await pipeline(source, createWriteStream(temporary, { flush: true }));
      if (hash.digest("hex") === id) await rename(temporary, copy);
    } finally {
      await Promise.all([handle?.close(), rm(temporary, { force: true })]);
    }
  }
}

/** The commit that has the thread's work. pi may have renamed the thread's branch, or gone on in a new one. */
async function findWorkTip(repository: ThreadRepository): Promise<string | null> {
  const { path, branchRef, state } = repository;
  const [own = null, head = null] = await Promise.all(
    [branchRef, "HEAD"].map((name) => resolveInWorktree(repository, name)),
  );
  if (!own) return operationInProgress(path) ? null : head;
  const input = joinLines([state.start, ...Object.values(state.givenRefs)].filter(Boolean).map((id) => `^${id}`));
  const isNew = async (id: string): Promise<boolean> =>
    (await git(path, ["rev-list", "-1", id, "--stdin", "--not", "--remotes"], { input })) !== "";
  const isElsewhere = head !== null && head !== own && !operationInProgress(path);
  if (isElsewhere && (await isNew(head)) && (!(await isNew(own)) || (await isAncestor(path, own, head)))) return head;
  // Work that was done on another branch stays published when pi switches back, or when that branch has been pushed.
  const { published } = state;
  if (published === "" || published === own || !(await isAncestor(path, own, published))) return own;
  const holders = await git(path, ["for-each-ref", "--count=1", `--contains=${published}`, "refs/heads"]);
  return holders === "" ? own : published;
}

/**
 * Puts the thread's commits on its branch in the user's repository. Returns why it did not, or null. A thread that has
 * never committed gets no branch there.
 */
export async function publish(repository: ThreadRepository, signal?: AbortSignal): Promise<string | null> {
  const { project, branchRef, worktree } = repository;
  const notThere = `This thread's latest commits are not on ${worktree.branch} in the project's repository`;
  try {
    const tip = await findWorkTip(repository);
    const { published, start } = repository.state;
    if (tip === null || (published === "" && tip === start)) return null;
    const format = "--format=%(objectname)%00%(worktreepath)";
    const [current = "", checkout] = (await gitOutside(project.root, ["for-each-ref", format, branchRef])).split("\0");
    // A branch that the user has deleted comes back, unless it is merged.
    if (tip === published && (current !== "" || (await isMerged(repository, tip)))) return null;
    await exportObjects(repository, [tip], "project", signal);
    if (current !== tip) {
      if (checkout)
        return `${notThere}, because that branch is checked out in ${checkout}. Switch to another branch there.`;
      const isKept =
        ["", published].includes(current) ||
        (await tryGitOutside(project.root, ["merge-base", "--is-ancestor", current, tip])) !== null;
      if (!isKept)
        return `${notThere}, because someone has added to that branch. To join the two, ask pi to merge ${current.slice(0, 12)}.`;
      refuseLinkedRefs(project);
      await gitOutside(project.root, ["branch", "--force", "--no-track", worktree.branch, tip]);
    }
    repository.update({ published: tip });
    return null;
  } catch (error) {
    return signal?.aborted ? null : `${notThere}: ${describeError(error)}`;
  }
}

/**
 * A commit that a thread makes in a submodule exists only in its worktree, so a commit that points to it cannot land
 * alone. Puts the submodule commits that `commit` points to, and that the thread has made, on the thread's branch in
 * the user's copy of each submodule. Returns the paths of the submodules whose remote is not known to have that commit.
 */
export async function exportSubmoduleCommits(repository: ThreadRepository, commit: string): Promise<string[]> {
  const { path, project, worktree, state } = repository;
  const unpushed: string[] = [];
  for (const { layout } of await listUserSubmodules(project)) {
    const name = relative(project.root, layout.root);
    const folder = join(path, name);
    const pointerIn = (id: string): Promise<string | null> => tryGit(path, ["rev-parse", "--verify", `${id}:${name}`]);
    const id = await pointerIn(commit);
    if (!id || !OBJECT_ID.test(id) || id === (await pointerIn(state.start)) || !inspect(join(folder, ".git"))) continue;
    const isLocalOnly = ["rev-list", "-1", id, "--not", "--remotes"];
    if (!(await tryGit(folder, isLocalOnly))) continue;
    const outside = (args: readonly string[], options = {}): Promise<string> => gitOutside(layout.root, args, options);
    const shared = splitLines(await git(folder, ["for-each-ref", "--format=%(objectname)", "refs/remotes"]));
    const listed = await outside([
      "rev-list",
      "--no-walk",
      "--ignore-missing",
      ...shared.filter((each) => OBJECT_ID.test(each)),
      "--",
    ]).catch(() => "");
    await transferObjects(repository, folder, { ids: [id], shared: splitLines(listed) }, outside);
    await outside(["branch", "--force", "--no-track", worktree.branch, id]);
    if ((await outside(isLocalOnly)) !== "") unpushed.push(name);
  }
  return unpushed;
}

/** Throws if whoever fetched `commit` could not check out its submodules. */
export async function refuseUnpushedSubmodules(repository: ThreadRepository, commit: string): Promise<void> {
  const [name] = await exportSubmoduleCommits(repository, commit);
  if (name !== undefined)
    throw new Error(
      `nothing was pushed, because the submodule ${name} is at a commit that its remote lacks. On the machine, push the branch ${repository.worktree.branch} from that submodule, and then push again.`,
    );
}
