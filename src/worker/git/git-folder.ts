/**
 * Builds a worktree's git folder, and later passes on to it the branches, tags and remotes that have changed in the
 * user's repository. It is built beside the worktree, where commands cannot reach, so git may run outside the sandbox.
 * The caller then moves the folder into place.
 */
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { inspect, isWithin, stampOf } from "../../host/paths.ts";
import { withoutCredential } from "../secrets/definition.ts";
import type { GitLayout } from "./layout.ts";
import { parseRefs, type Refs } from "./object-store.ts";
import { gitOutside, type GitSetting } from "./outside.ts";
import { joinLines, splitLines } from "./quoted-paths.ts";
import { knownDefaultBranch } from "./remotes.ts";
import { git, runProgram, tryGit } from "./run.ts";
import type { RepositoryState, ThreadRepository } from "./thread-repository.ts";
import {
  formatSettings,
  isRemoteSetting,
  publicSettings,
  readUserSettings,
  remoteNames,
  type UserSettings,
} from "./user-settings.ts";

/** Untrusted code gets no signature, so git would otherwise fail at each commit. */
const UNSIGNED: readonly GitSetting[] = [
  ["commit.gpgsign", "false"],
  ["tag.gpgsign", "false"],
  ["tag.forcesignannotated", "false"],
];

const URL_KEY = /^remote\..+\.(push)?url$/;

/** Other threads' branches are left out unless one is the base, and `origin/HEAD` is a symbolic reference, which is set by itself. */
function refsToGive(refs: Refs, baseRef: string): Refs {
  const isGiven = (name: string): boolean =>
    name === baseRef || !/^refs\/(heads\/tiller\/|remotes\/[^/]+\/HEAD$)/.test(name);
  return Object.fromEntries(Object.entries(refs).filter(([name]) => isGiven(name)));
}

/** A remote's address as a worktree has it: without a credential, and absolute if it is a path. */
export function publicAddress({ root }: GitLayout, url: string): string {
  return /^[^/]*:/.test(url) ? withoutCredential(url) : resolve(root, url);
}

function remoteAddresses(project: GitLayout, { all }: UserSettings): Record<string, string> {
  const urlOf = (name: string): string => all.find(([key]) => key === `remote.${name}.url`)?.[1] ?? "";
  return Object.fromEntries(remoteNames(all).map((name) => [name, publicAddress(project, urlOf(name))]));
}

/** `ownRefs` are the thread's own references. Returns the state that goes with the new folder. */
export async function buildGitFolder(
  repository: ThreadRepository,
  gitDir: string,
  { refs, ownRefs, head }: { readonly refs: Refs; readonly ownRefs: Refs; readonly head: string },
): Promise<Partial<RepositoryState>> {
  const { project, store } = repository;
  const [settings, format] = await Promise.all([
    readUserSettings(project),
    gitOutside(project.root, ["rev-parse", "--show-object-format"]),
  ]);
  const run = (args: readonly string[], input: string = ""): Promise<string> =>
    gitOutside(project.root, args, { gitDir, input });
  rmSync(gitDir, { recursive: true, force: true });
  mkdirSync(gitDir, { recursive: true });
  const env = { GIT_DEFAULT_REF_FORMAT: "files" };
  await gitOutside(project.root, ["init", "--quiet", "--bare", "--template=", `--object-format=${format}`], {
    gitDir,
    env,
  });
  for (const name of ["hooks", "info"]) mkdirSync(join(gitDir, name));
  writeFileSync(join(gitDir, "objects/info/alternates"), `${join(store.folder, "objects")}\n`);
  const copies = [
    ...["info/exclude", "info/attributes", "shallow"].map((name) => [project.commonDir, name] as const),
    [project.gitDir, "info/sparse-checkout"] as const,
  ];
  for (const [from, name] of copies)
    if (existsSync(join(from, name))) copyFileSync(join(from, name), join(gitDir, name));

  const givenRefs = refsToGive(refs, repository.baseRef);
  const created = Object.entries({ ...givenRefs, ...ownRefs }).filter(([name]) => name !== "HEAD");
  // A file for each of thousands of tags would take seconds. git sorts this file when it reads it.
  writeFileSync(join(gitDir, "packed-refs"), joinLines(created.map(([name, id]) => `${id} ${name}`)));
  const givenRemotes = remoteAddresses(project, settings);
  for (const remote of Object.keys(givenRemotes)) {
    const usual = await knownDefaultBranch(project.root, remote);
    if (usual) await run(["symbolic-ref", `refs/remotes/${remote}/HEAD`, `refs/remotes/${remote}/${usual}`]);
  }
  await run(["config", "core.bare", "false"]);
  const own = settings.all
    .filter((setting) => isRemoteSetting(setting) && !setting[0].startsWith("branch.tiller/"))
    .map(([key, value]): GitSetting => [key, URL_KEY.test(key) ? publicAddress(project, value) : value]);
  const config = formatSettings([["include.path", settingsFileOf(repository)], ...own]);
  writeFileSync(join(gitDir, "config"), config, { flag: "a" });
  writeFileSync(join(gitDir, "HEAD"), `${head}\n`);
  return { store: store.folder, givenRefs, givenRemotes };
}

export function settingsFileOf({ sharedFolder }: ThreadRepository): string {
  return join(sharedFolder, "gitconfig");
}

/**
 * Writes the file through which the worktree has the user's settings for the project. Call it each time that the worktree
 * is opened: outside a sandbox the file may have credentials, which must be gone before a sandbox can read it.
 */
export async function writeRepositorySettings(repository: ThreadRepository, isSandboxed: boolean): Promise<void> {
  const { project } = repository;
  const { all, specific } = await readUserSettings(project);
  const isIncluded = (setting: GitSetting): boolean => !isRemoteSetting(setting);
  const credentials = all.flatMap(([key, url]): GitSetting[] =>
    URL_KEY.test(key) && withoutCredential(url) !== url ? [[`url.${url}.insteadOf`, withoutCredential(url)]] : [],
  );
  const settings = [
    ...(isSandboxed ? publicSettings(all) : [...specific, ...credentials]),
    ...(repository.worktree.isUntrusted ? UNSIGNED : []),
  ];
  const inWorktree = ([key, value]: GitSetting): GitSetting => {
    const path = value.replace(/^~(?=\/)/, homedir());
    if (key !== "core.hookspath" || !isAbsolute(path)) return [key, value];
    if (isWithin(path, join(project.commonDir, "hooks"))) return [key, join(repository.path, ".git", "hooks")];
    return [key, isWithin(path, project.root) ? relative(project.root, path) : value];
  };
  writeFileAtomic(settingsFileOf(repository), formatSettings(settings.filter(isIncluded).map(inWorktree)), false);
}

/**
 * The commands for `git update-ref --stdin`. A reference is updated only if the worktree has it as it was last given, so
 * nothing that the thread has changed is replaced.
 */
function planRefUpdates(given: Refs, wanted: Refs, present: Refs): string[] {
  return Object.keys({ ...given, ...wanted })
    .filter((name) => name !== "HEAD" && given[name] !== wanted[name] && present[name] === given[name])
    .map((name) => (wanted[name] ? `update ${name} ${wanted[name]}` : `delete ${name}`));
}

/** Changes when the user commits, fetches or switches branches. Reading it starts no process. */
export function projectStamp({ project: { gitDir, commonDir }, baseRef }: ThreadRepository): string {
  const shared = ["packed-refs", "config", "refs/heads", "refs/tags", "reftable", baseRef];
  const files = [
    ...["HEAD", "FETCH_HEAD", "logs/HEAD"].map((name) => join(gitDir, name)),
    ...shared.map((name) => join(commonDir, name)),
  ];
  return files.map((file) => stampOf(inspect(file))).join();
}

/** `stored` is the result of updating the object store, if that has just been done. */
export async function syncFromProject(repository: ThreadRepository, stored?: Refs): Promise<void> {
  const { path, project, store, state } = repository;
  const [refs, settings] = await Promise.all([stored ?? store.update(), readUserSettings(project)]);
  const [givenRefs, givenRemotes] = [refsToGive(refs, repository.baseRef), remoteAddresses(project, settings)];
  for (const [name, url] of Object.entries(givenRemotes)) {
    const earlier = state.givenRemotes[name];
    if (earlier !== url) await tryGit(path, ["remote", earlier === undefined ? "add" : "set-url", "--", name, url]);
  }
  if (JSON.stringify(givenRefs) !== JSON.stringify(state.givenRefs)) {
    await addShallowRoots(repository);
    // A branch that is checked out gets another value here, so that it counts as changed and stays.
    const format = "--format=%(refname) %(objectname)%(if)%(worktreepath)%(then)*%(end)";
    const updates = planRefUpdates(state.givenRefs, givenRefs, parseRefs(await git(path, ["for-each-ref", format])));
    const apply = (lines: readonly string[]): Promise<string> =>
      git(path, ["update-ref", "--no-deref", "--stdin"], { input: joinLines(lines) });
    // One name can conflict with another, as `fix` does with `fix/a`, which must not hold up the rest.
    await apply(updates).catch(async () => {
      for (const line of updates.sort()) await apply([line]).catch(() => {});
    });
  }
  repository.update({ givenRefs, givenRemotes });
}

/** After a shallow fetch in the user's repository, the worktree must know which of the new commits lack their parents. */
async function addShallowRoots({ project, path, store }: ThreadRepository): Promise<void> {
  if (!existsSync(join(project.commonDir, "shallow")) || !existsSync(join(store.folder, "shallow"))) return;
  const input = joinLines(splitLines(readFileSync(join(store.folder, "shallow"), "utf8").trim()));
  await runProgram("sh", path, ["-c", "cat >> .git/shallow && sort -u -o .git/shallow .git/shallow"], { input });
}
