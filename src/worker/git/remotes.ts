/** Which remote a branch belongs to, and what that remote has. Every `folder` here is one of the user's. */
import type { ObjectStore } from "./object-store.ts";
import { gitOutside, tryGitOutside } from "./outside.ts";
import { joinLines, splitLines } from "./quoted-paths.ts";
import { readUserSettings } from "./user-settings.ts";

export interface RemoteRef {
  readonly name: string;
  readonly id: string;
  /** For `HEAD`, the branch that it names. */
  readonly target?: string | undefined;
}

export async function listRemotes(folder: string): Promise<string[]> {
  return splitLines(await gitOutside(folder, ["remote"]));
}

export async function remoteFor(folder: string, branch: string): Promise<string | null> {
  const remotes = await listRemotes(folder);
  const preferred = [await tryGitOutside(folder, ["config", `branch.${branch}.remote`]), "origin"];
  return preferred.find((name) => name !== null && remotes.includes(name)) ?? remotes[0] ?? null;
}

/** The remote's default branch as the repository last heard of it, or else the usual name that the remote has. */
export async function knownDefaultBranch(folder: string, remote: string): Promise<string | null> {
  const prefix = `refs/remotes/${remote}/`;
  const format = "--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)";
  const candidates = ["HEAD", "main", "master"].map((name) => prefix + name);
  const refs = await tryGitOutside(folder, ["for-each-ref", format, ...candidates]);
  return splitLines(refs ?? "")[0]?.slice(prefix.length) ?? null;
}

/** `typed` may begin with a remote's name. */
export async function parseBranch(folder: string, typed: string): Promise<{ remote?: string; branch: string }> {
  const remote = (await listRemotes(folder)).find((each) => typed.startsWith(`${each}/`));
  return remote ? { remote, branch: typed.slice(remote.length + 1) } : { branch: typed };
}

/** Asks the remote. `remote` must be one of the repository's own. Without `patterns`, all references are listed. */
export async function listRemoteRefs(
  folder: string,
  remote: string,
  signal: AbortSignal,
  patterns: readonly string[] = [],
): Promise<RemoteRef[]> {
  const lines = splitLines(await gitOutside(folder, ["ls-remote", "--symref", "--", remote, ...patterns], { signal }));
  const rows = lines.map((line) => line.split("\t"));
  const target = rows.find(([value, name]) => name === "HEAD" && value?.startsWith("ref: "))?.[0]?.slice(5);
  return rows.flatMap(([id = "", name = ""]) =>
    id.startsWith("ref: ") ? [] : { id, name, target: name === "HEAD" ? target : undefined },
  );
}

/**
 * Gets objects from the remote into the store, with the user's credentials. The user's repository does not change.
 * `flags` are options of `git fetch` that deepen a shallow store.
 */
export async function fetchObjects(
  store: ObjectStore,
  remote: string,
  ids: readonly string[],
  signal: AbortSignal,
  flags: readonly string[] = [],
): Promise<void> {
  const wanted = flags.length > 0 ? ids : await store.findMissing(ids);
  if (wanted.length === 0) return;
  const { specific: settings } = await readUserSettings(store.source);
  const usual = ["--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow", "--stdin"];
  await store.git(["fetch", ...usual, ...flags, "--", remote], { signal, settings, input: joinLines(wanted) });
}

/** Records where the remote's branches are. `refs` must be as the remote listed them, and must have been fetched. */
export async function recordFetched(store: ObjectStore, remote: string, refs: readonly RemoteRef[]): Promise<void> {
  const input = joinLines(refs.map(({ name, id }) => `update ${store.fetchedRef(remote, name)} ${id}`));
  // Another thread may be recording the same branch.
  await store.git(["update-ref", "--stdin"], { input }).catch(() => {});
}

/** Returns the branch's commit, or null if the remote has no such branch. */
export async function fetchBranch(
  store: ObjectStore,
  remote: string,
  branch: string,
  signal: AbortSignal,
): Promise<string | null> {
  const name = `refs/heads/${branch}`;
  const ref = (await listRemoteRefs(store.source.root, remote, signal, [name])).find((each) => each.name === name);
  if (!ref) return null;
  await fetchObjects(store, remote, [ref.id], signal);
  await recordFetched(store, remote, [ref]);
  return ref.id;
}
