/** The branch from which a worktree starts: where it is now, and whether the worktree's commits have reached it. */
import type { Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { gitOutside, tryGitOutside } from "./outside.ts";
import { splitLines } from "./quoted-paths.ts";
import { fetchBranch, knownDefaultBranch, listRemoteRefs, parseBranch, remoteFor } from "./remotes.ts";
import { isAncestor, tryGit } from "./run.ts";
import { DETACHED, type ThreadRepository } from "./thread-repository.ts";

const FETCH_TIMEOUT_MS = 120_000;
const LOOKUP_TIMEOUT_MS = 15_000;

type Start = Pick<Worktree, "base" | "start" | "startedFrom">;

/** The worktree's `base` may begin with a remote's name. If the remote cannot be reached, the last known state is used. */
export async function fetchBase(repository: ThreadRepository, warn: (cause: string) => void): Promise<Start> {
  const { projectFolder: folder, store } = repository;
  const typed = repository.worktree.base;
  const { remote: named, branch: base } = await parseBranch(folder, typed);
  const unknown = `there is no branch "${typed}". Send it again with /pi, and pick its base from the list.`;
  if (base.startsWith("-") || (await tryGitOutside(folder, ["check-ref-format", `refs/heads/${base}`])) === null)
    throw new Error(unknown);
  const remote = named ?? (await remoteFor(folder, base));
  const refs = await store.update();
  const local = { base, start: refs[`refs/heads/${base}`], startedFrom: base };
  const ofRemote = (start: string | null | undefined): Start | null =>
    start ? { base, start, startedFrom: `${remote}/${base}` } : null;
  const orLocal = (found: Start | null, cause: string): Start => {
    if (found) return found;
    if (local.start === undefined) throw new Error(cause);
    return { ...local, start: local.start };
  };
  if (remote === null) return orLocal(null, unknown);
  const fetched = await fetchBranch(store, remote, base, AbortSignal.timeout(FETCH_TIMEOUT_MS)).catch(
    (error: unknown) => new Error(describeError(error)),
  );
  if (!(fetched instanceof Error)) return orLocal(ofRemote(fetched), unknown);
  const known = ofRemote(refs[`refs/remotes/${remote}/${base}`]);
  const start = orLocal(known, `its base "${typed}" could not be fetched. ${fetched.message}`);
  warn(`${base} could not be fetched, so the worktree may start from an old state of it. ${fetched.message}`);
  return start;
}

/** Asks the remote where the base is now. If that fails, the last known state still holds. */
export async function refreshRemoteBase({ store, projectFolder, worktree }: ThreadRepository): Promise<string | null> {
  const remote = worktree.base === DETACHED ? null : await remoteFor(projectFolder, worktree.base);
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT_MS);
  return remote && fetchBranch(store, remote, worktree.base, signal).catch(() => null);
}

/**
 * The commits at which the base is known to be: in the user's repository, and on the remotes. The worktree's own copies
 * of those branches do not count, because a command can move them.
 */
export async function findBaseTips(repository: ThreadRepository): Promise<string[]> {
  const { store, baseRef, worktree, state } = repository;
  const remotes = Object.keys(state.givenRemotes);
  const known = [baseRef, ...remotes.map((remote) => `refs/remotes/${remote}/${worktree.base}`)];
  const patterns = remotes.map((remote) => store.fetchedRef(remote, baseRef));
  const fetched = remotes.length > 0 ? await store.git(["for-each-ref", "--format=%(objectname)", ...patterns]) : "";
  return [...new Set([...known.flatMap((name) => state.givenRefs[name] ?? []), ...splitLines(fetched)])];
}

/** Says if the worktree started from a branch other than the default, or from one that is behind its remote. */
export async function findBaseWarnings(folder: string, { base, start, fetchesBase }: Worktree): Promise<string[]> {
  const remote = base === DETACHED ? null : await remoteFor(folder, base);
  if (remote === null) return [];
  const [ref, signal] = [`refs/heads/${base}`, AbortSignal.timeout(LOOKUP_TIMEOUT_MS)];
  const listed = await listRemoteRefs(folder, remote, signal, ["HEAD", ref]).catch(() => []);
  const usual =
    listed.find(({ target }) => target)?.target?.replace("refs/heads/", "") ??
    (await knownDefaultBranch(folder, remote));
  const tip =
    listed.find(({ name }) => name === ref)?.id ??
    (await tryGitOutside(folder, ["rev-parse", "--verify", "--quiet", `refs/remotes/${remote}/${base}`]));
  const isBehind = !fetchesBase && tip !== null && !(await contains(folder, start, tip));
  return [
    usual &&
      usual !== base &&
      `This worktree starts from ${base}, which is not the default branch. For that one, use /pi base:${usual} in the channel.`,
    isBehind &&
      `This worktree starts from the machine's ${base}, which is behind ${remote}. For the latest, use /pi base:${base} in the channel.`,
  ].filter((warning) => typeof warning === "string" && warning !== "") as string[];
}

/** Throws if git fails, so that a failure is not taken for an answer. */
async function contains(folder: string, commit: string, other: string): Promise<boolean> {
  const [start, tip] = await Promise.all(
    [commit, other].map((id) =>
      gitOutside(folder, ["rev-list", "--ignore-missing", "--no-walk", "--missing=allow-any", id]),
    ),
  );
  if (!start) throw new Error("The commit is gone.");
  return tip !== "" && (await gitOutside(folder, ["rev-list", "--count", `${commit}..${other}`])) === "0";
}

/** The local and the remote branches, without the threads' own, the most recently changed first. */
export async function listBranches(folder: string): Promise<string[]> {
  const args = ["for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads", "refs/remotes"];
  const refs = splitLines((await tryGitOutside(folder, args)) ?? "");
  const names = refs.map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
  return [...new Set(names)].filter((name) => name !== "HEAD" && !name.startsWith("tiller/"));
}

const COMMITS_SEARCHED = 200;

/** Whether the base, here or on a remote, has the commit. */
export async function isMerged(repository: ThreadRepository, commit: string): Promise<boolean> {
  for (const target of await findBaseTips(repository))
    if (await isMergedInto(repository.path, commit, target)) return true;
  return false;
}

/** Whether `target` has the commit itself or all of its changes, as after a squash merge. */
export async function isMergedInto(path: string, commit: string, target: string): Promise<boolean> {
  if (await isAncestor(path, commit, target)) return true;
  // The first commit since the fork that absorbs the branch is the squashed one. Later ones may change the same lines.
  const later = await tryGit(path, ["log", "--first-parent", "--reverse", "--format=%H %T", `${commit}..${target}`]);
  for (const line of splitLines(later ?? "").slice(0, COMMITS_SEARCHED)) {
    const [candidate = "", tree] = line.split(" ");
    if ((await tryGit(path, ["merge-tree", "--write-tree", candidate, commit])) === tree) return true;
  }
  return false;
}

/** Whether the user has amended, rebased or reset the base, so that `tip` lacks the commit at which the thread began. */
export async function isBaseRewritten({ path, worktree, state }: ThreadRepository, tip: string): Promise<boolean> {
  if (worktree.fetchesBase || state.isStartRemote || !state.start || (await isAncestor(path, state.start, tip)))
    return false;
  // If the user has taken back a Merge, the commits that the base lacks are this thread's work.
  return state.merged === "" || isMergedInto(path, state.merged, tip);
}
