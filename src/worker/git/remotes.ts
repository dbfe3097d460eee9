/** Which remote a branch belongs to, and what that remote has. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { gitOutside } from "./outside.ts";
import { splitLines } from "./quoted-paths.ts";
import { tryGit } from "./run.ts";

export async function listRemotes(folder: string): Promise<string[]> {
  return splitLines(await gitOutside(folder, ["remote"]));
}

export async function remoteFor(folder: string, branch: string): Promise<string | null> {
  const remotes = await listRemotes(folder);
  const preferred = [await gitOutside(folder, ["config", `branch.${branch}.remote`]).catch(() => null), "origin"];
  return preferred.find((name) => name !== null && remotes.includes(name)) ?? remotes[0] ?? null;
}

/** The remote's default branch as the repository last heard of it, or else the usual name that the remote has. */
export async function knownDefaultBranch(folder: string, remote: string): Promise<string | null> {
  const prefix = `refs/remotes/${remote}/`;
  const format = "--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)";
  const refs = await tryGit(folder, [
    "for-each-ref",
    format,
    ...["HEAD", "main", "master"].map((name) => prefix + name),
  ]);
  return splitLines(refs ?? "")[0]?.slice(prefix.length) ?? null;
}

/** `typed` may begin with a remote's name. */
export async function parseBranch(folder: string, typed: string): Promise<{ remote?: string; branch: string }> {
  const remote = (await listRemotes(folder)).find((each) => typed.startsWith(`${each}/`));
  return remote ? { remote, branch: typed.slice(remote.length + 1) } : { branch: typed };
}

/**
 * The branch that a pull request from `branch` would go into. It is null if `branch` is a base or the default branch,
 * because opening the pull request would push the work straight there.
 */
export async function pullRequestBase(
  { worktree, project, folder }: WorkspaceRecord,
  remote: string,
  branch: string,
): Promise<string | null> {
  const configured = project.base && (await parseBranch(folder, project.base)).branch;
  const bases = [worktree?.base, configured, await knownDefaultBranch(folder, remote)];
  return bases.includes(branch) ? null : (bases.find(Boolean) ?? null);
}

/** Updates the repository's copy of the remote's branch, and returns that copy's reference. */
export async function fetchBranch(
  folder: string,
  remote: string,
  branch: string,
  signal: AbortSignal,
): Promise<string> {
  const ref = `refs/remotes/${remote}/${branch}`;
  const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
  await gitOutside(folder, ["fetch", ...flags, "--", remote, `+refs/heads/${branch}:${ref}`], { signal });
  return ref;
}
