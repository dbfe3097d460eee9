/**
 * The files in the project's own folder that git, pi or tiller would run outside the sandbox, so commands cannot change
 * them.
 */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "../../host/package-files.ts";
import { entriesOf, findProgram, inspect, isWithin, realPath, splitSearchPath } from "../../host/paths.ts";
import { INTERNAL_ENVIRONMENT } from "../../host/processes.ts";
import { type GitLayout, gitLayoutAt } from "../git/layout.ts";
import { HOST_PATH } from "../git/run.ts";
import { globalSettingsFiles } from "../git/user-settings.ts";
import type { SandboxSpec } from "./spec.ts";

/** The search for nested repositories is bounded, so that a large folder does not delay each session. */
const SEARCH = { depth: 4, folders: 2_000, skipped: /^(\.git|\.pi|node_modules|\.venv|target|__pycache__)$/ };

export interface Protection {
  readonly path: string;
  /**
   * What stands in for the path while it does not exist, so that a command cannot create it. For `watch`, see
   * watch.ts.
   */
  readonly ifMissing: "folder" | { readonly content: string } | "nothing" | "watch" | "refuse";
}

const folderAt = (path: string): Protection => ({ path, ifMissing: "folder" });
const fileAt = (path: string, content = ""): Protection => ({ path, ifMissing: { content } });
const watched = (path: string): Protection => ({ path, ifMissing: "watch" });
const ifPresent = (path: string): Protection => ({ path, ifMissing: "nothing" });

/** `git` is the path of the program, or null if it is not installed. */
export async function findProtections(
  { root, folder, agentDir, rights }: SandboxSpec,
  layout: GitLayout | null,
  git: string | null,
): Promise<Protection[]> {
  // Nothing of a worktree is ever run outside.
  if (rights === "worktree" || rights === "read") return [];
  const own = layout ? (rights === "edit" ? wholeGitFolder : gitFolderProtections)(layout) : [];
  if (rights === "checkout") return own;
  const holders = findHolders(root);
  const nested = holders.filter((each) => each !== root).flatMap((each) => gitLayoutAt(each) ?? []);
  const repositories = layout ? [layout, ...nested] : nested;
  const configured = await Promise.all(repositories.map((each) => configuredProtections(each, git)));
  const piFolders = [folder, ...holders].map((each) => join(each, ".pi"));
  const readOnly = [...(rights === "edit" ? own : []), ...nested.flatMap(wholeGitFolder)];
  // A mount on a file of a read-only folder adds nothing, and would be dropped whenever the user's git replaces that file.
  const isCovered = ({ path }: Protection): boolean => readOnly.some((each) => isWithin(path, each.path));
  return [
    ...own,
    ...nested.flatMap(wholeGitFolder),
    ...configured.flat().filter((each) => !isCovered(each)),
    ...(layout?.root === folder ? [] : [folderAt(join(folder, ".git"))]),
    folderAt(join(folder, ".pi")),
    ...piFolders.map(ifPresent),
    ...[...piFolders, agentDir].flatMap((each) => linkTargets(join(each, "extensions"))),
    ...[...piFolders, agentDir].flatMap(linkTargets),
    // MCP extensions start the programs that this file names. A placeholder would show in `git status`.
    watched(join(folder, ".mcp.json")),
    ...[PACKAGE_ROOT, process.execPath]
      .map(realPath)
      .filter((path) => !isWithin(root, path))
      .map(ifPresent),
  ];
}

/** What a Merge could not change in the user's working tree without the owner's consent, relative to its top. */
export async function listProtectedFiles(spec: SandboxSpec, layout: GitLayout): Promise<string[]> {
  const { root } = layout;
  const git = findProgram(["git"], splitSearchPath(HOST_PATH));
  const found = await findProtections({ ...spec, root, folder: root, rights: "commit" }, layout, git);
  return found
    .flatMap(({ path }) => [path, realPath(path)])
    .filter((path) => isWithin(path, root) && path !== root && !/\/\.git(\/|$)/.test(path))
    .map((path) => relative(root, path));
}

/** A folder stays protected while the user's git replaces the files in it, which a single file would not. */
function wholeGitFolder({ root, gitDir }: GitLayout): Protection[] {
  return [join(root, ".git"), gitDir].map(ifPresent);
}

/** For Commit and Merge, whose hooks may run what a command has written. */
function gitFolderProtections({ root, gitDir, commonDir }: GitLayout): Protection[] {
  const entry = join(root, ".git");
  return [
    ...(entry === gitDir ? [] : [ifPresent(entry)]),
    ifPresent(join(commonDir, "config")),
    folderAt(join(commonDir, "hooks")),
    // Its `alternates` file would make a push send the objects of another repository.
    folderAt(join(commonDir, "objects", "info")),
    commonDirProtection(gitDir),
    fileAt(join(gitDir, "config.worktree")),
    // The git folders of submodules and of other worktrees have hooks and configuration of their own.
    folderAt(join(gitDir, "modules")),
    folderAt(join(commonDir, "worktrees")),
    ...(gitDir === commonDir
      ? []
      : [
          ifPresent(join(gitDir, "gitdir")),
          folderAt(join(commonDir, "modules")),
          ...mainWorktreeProtections(commonDir),
        ]),
  ];
}

function mainWorktreeProtections(commonDir: string): Protection[] {
  return [commonDirProtection(commonDir), fileAt(join(commonDir, "config.worktree"))];
}

/** git takes its hooks and its configuration from the folder that this file names. */
function commonDirProtection(gitDir: string): Protection {
  const file = join(gitDir, "commondir");
  // git opens two reference tables if it finds the file, so a placeholder would disturb the user's own git.
  return existsSync(join(gitDir, "reftable")) ? watched(file) : fileAt(file, "./\n");
}

async function configuredProtections(layout: GitLayout, git: string | null): Promise<Protection[]> {
  const { files, hookFolders } = git ? await configuredPaths(git, layout) : { files: [], hookFolders: [] };
  return [
    // An empty file in the working tree would show in `git status`.
    ...files.map((path): Protection =>
      isWithin(path, layout.commonDir) ? fileAt(path) : { path, ifMissing: "refuse" },
    ),
    ...hookFolders.map(folderAt),
    ...[join(layout.commonDir, "hooks"), ...hookFolders].flatMap(linkTargets),
  ];
}

function linkTargets(folder: string): Protection[] {
  const links = entriesOf(folder).filter((entry) => entry.isSymbolicLink());
  return links.map(({ name }) => ifPresent(realPath(join(folder, name))));
}

/** The folders that have a `.git` or a `.pi`. */
function findHolders(root: string): string[] {
  const holders: string[] = [];
  const queue = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of queue) {
    const entries = entriesOf(folder);
    if (entries.some(({ name }) => name === ".git" || name === ".pi")) holders.push(folder);
    for (const entry of depth < SEARCH.depth ? entries : []) {
      if (entry.isDirectory() && !SEARCH.skipped.test(entry.name) && queue.length < SEARCH.folders)
        queue.push({ folder: join(folder, entry.name), depth: depth + 1 });
    }
  }
  return holders;
}

const TIMEOUT_MS = 5_000;

interface ConfiguredPaths {
  /** Every configuration file, and every file that one includes, whether or not it exists. */
  readonly files: readonly string[];
  readonly hookFolders: readonly string[];
}

/**
 * Finds the files and folders that a repository's configuration makes git read or run. Each file is read by itself, so
 * that a conditional include counts even while its condition is false.
 */
async function configuredPaths(git: string, { root, gitDir, commonDir }: GitLayout): Promise<ConfiguredPaths> {
  const files = new Set([
    "/etc/gitconfig",
    ...globalSettingsFiles(),
    join(commonDir, "config"),
    join(gitDir, "config.worktree"),
  ]);
  const hookFolders: string[] = [];
  // Iterating a Set also visits the items that are added meanwhile.
  for (const file of files) {
    for (const [key, value] of await readPathSettings(git, file)) {
      const path = resolve(key === "core.hookspath" ? root : dirname(file), value);
      if (key !== "core.hookspath") files.add(path);
      // husky's hooks in `.husky/_` only run the scripts in `.husky`.
      else hookFolders.push(basename(path) === "_" ? dirname(path) : path);
    }
  }
  return { files: [...files], hookFolders };
}

async function readPathSettings(git: string, file: string): Promise<(readonly [key: string, value: string])[]> {
  const stats = inspect(realPath(file));
  if (!stats?.isFile() || stats.size === 0) return [];
  const keys = String.raw`^(core\.hookspath|include\.path|includeif\..*\.path)$`;
  const options = { cwd: "/", env: { HOME: homedir(), ...INTERNAL_ENVIRONMENT }, timeout: TIMEOUT_MS };
  const args = ["config", "--file", file, "--no-includes", "--null", "--type=path", "--get-regexp", keys];
  // git exits with 1 if no key matches.
  const { stdout } = await promisify(execFile)(git, args, options).catch((error: Error & { code?: unknown }) =>
    error.code === 1 ? { stdout: "" } : Promise.reject(error),
  );
  return [...stdout.matchAll(/([^\n]+)\n([^\0]*)\0/g)].flatMap(([, key = "", value]) => (value ? [[key, value]] : []));
}
