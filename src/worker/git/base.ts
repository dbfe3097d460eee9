/** The branch from which a new worktree starts, and what the thread should know about it. */
import type { Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { gitOutside } from "./outside.ts";
import { splitLines } from "./quoted-paths.ts";
import { fetchBranch, knownDefaultBranch, parseBranch, remoteFor } from "./remotes.ts";
import { tryGit } from "./run.ts";

const FETCH_TIMEOUT_MS = 120_000;
const LOOKUP_TIMEOUT_MS = 15_000;

type Start = Pick<Worktree, "base" | "start" | "startedFrom">;

/**
 * `typed` may begin with a remote's name. If the remote cannot be reached, the last known state is used, with a warning.
 * Nothing here may start the thread's sandbox, which has to find the worktree in place when it starts.
 */
export async function fetchBase(folder: string, typed: string, warn: (cause: string) => void): Promise<Start> {
  const { remote: named, branch: base } = await parseBranch(folder, typed);
  const unknown = `there is no branch "${typed}". Send it again with /pi, and pick its base from the list.`;
  if (
    base.startsWith("-") ||
    (await gitOutside(folder, ["check-ref-format", `refs/heads/${base}`]).catch(() => null)) === null
  )
    throw new Error(unknown);
  const remote = named ?? (await remoteFor(folder, base));
  const failure =
    remote &&
    (await fetchBranch(folder, remote, base, AbortSignal.timeout(FETCH_TIMEOUT_MS)).then(() => null, describeError));
  const isOnlyLocal = !remote || /couldn't find remote ref/i.test(failure ?? "");
  const candidates = [
    ...(isOnlyLocal ? [] : [[`refs/remotes/${remote}/${base}`, `${remote}/${base}`]]),
    [`refs/heads/${base}`, base],
  ];
  for (const [ref, startedFrom] of candidates) {
    const start = await gitOutside(folder, ["rev-parse", "--verify", "--quiet", `${ref}^{commit}`]).catch(() => null);
    if (start === null) continue;
    if (failure && !isOnlyLocal)
      warn(`${base} could not be fetched, so the worktree may start from an old state of it. ${failure}`);
    return { base, start, startedFrom };
  }
  throw new Error(isOnlyLocal ? unknown : `its base "${typed}" could not be fetched. ${failure}`);
}

/** Says if the worktree started from a branch other than the default, or from one that is behind its remote. */
export async function findBaseWarnings(folder: string, { base, start, fetchesBase }: Worktree): Promise<string[]> {
  const remote = await remoteFor(folder, base);
  if (remote === null) return [];
  const options = { signal: AbortSignal.timeout(LOOKUP_TIMEOUT_MS) };
  const args = ["ls-remote", "--symref", "--", remote, "HEAD", `refs/heads/${base}`];
  const listed = await gitOutside(folder, args, options).catch(() => "");
  const usual = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listed)?.[1] ?? (await knownDefaultBranch(folder, remote));
  const tip =
    splitLines(listed)
      .find((line) => line.endsWith(`\trefs/heads/${base}`))
      ?.split("\t")[0] ??
    (await tryGit(folder, ["rev-parse", "--verify", "--quiet", `refs/remotes/${remote}/${base}`]));
  const isBehind =
    !fetchesBase && tip !== null && (await tryGit(folder, ["merge-base", "--is-ancestor", tip, start])) === null;
  return [
    usual &&
      usual !== base &&
      `This worktree starts from ${base}, which is not the default branch. For that one, use /pi base:${usual} in the channel.`,
    isBehind &&
      `This worktree starts from the machine's ${base}, which is behind ${remote}. For the latest, use /pi base:${base} in the channel.`,
  ].filter((warning) => typeof warning === "string" && warning !== "") as string[];
}

/** The local and the remote branches, without the threads' own, the most recently changed first. */
export async function listBranches(folder: string): Promise<string[]> {
  const args = ["for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads", "refs/remotes"];
  const refs = splitLines(await gitOutside(folder, args).catch(() => ""));
  const names = refs.map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
  return [...new Set(names)].filter((name) => name !== "HEAD" && !name.startsWith("tiller/"));
}
