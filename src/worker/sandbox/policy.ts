/**
 * Works out a sandbox's rules for files, from its spec and from what is on the disk. The rule with the longest path
 * decides, and a path under no rule is readable.
 */
import { accessSync, constants, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import {
  ancestorsOf,
  findProgram,
  inspect,
  isWithin,
  isWithinAny,
  realPath,
  splitSearchPath,
} from "../../host/paths.ts";
import { findRepository } from "../git/changes.ts";
import type { GitLayout } from "../git/layout.ts";
import { HOST_PATH } from "../git/run.ts";
import {
  projectFolders,
  resourcePaths,
  secretPaths,
  sharedFolders,
  toolchainPaths,
  userFolders,
} from "./hidden-paths.ts";
import { findProtections, type Protection } from "./protected-paths.ts";
import { cacheFolder, filesFolder, SandboxError, sandboxFolders, type SandboxSpec } from "./spec.ts";

export interface Policy {
  readonly rules: readonly Rule[];
  /** Those of the protected paths that a command could otherwise change. */
  readonly protections: readonly Protection[];
  /** The repository of the user's that the sandbox is for. It is null for a worktree, and outside git. */
  readonly repository: GitLayout | null;
  /** For each file that has a credential, the copy without it that the sandbox shows in its place. */
  readonly substitutes: ReadonlyMap<string, string>;
  /** The real path of the thread's temporary folder. */
  readonly temporary: string;
  /** The real path of the folder that commands get as their home. */
  readonly privateHome: string;
  /** What is written to the home is there at the next start. */
  readonly keepsHome: boolean;
  /** Has the socket through which git asks for what needs credentials. */
  readonly gitSocketFolder: string;
  /** The folders of the PATH in which no command can have put a program. */
  readonly trustedPath: readonly string[];
}

/** What the user's git configuration, and the owner's answers, add to the rules. */
export interface Additions {
  readonly readable: readonly string[];
  readonly substitutes: ReadonlyMap<string, string>;
}

export async function buildPolicy(
  given: SandboxSpec,
  additions: Additions = { readable: [], substitutes: new Map() },
): Promise<Policy> {
  const root = realPath(given.root);
  const spec = { ...given, root, folder: root + given.folder.slice(given.root.length) };
  const { rights, isForCommands, isReadOnly } = spec;
  const folders = sandboxFolders(spec);
  const [temporary, commandsHome] = isReadOnly
    ? [folders.readOnlyTemporary, folders.readOnlyHome]
    : [folders.temporary, folders.privateHome];
  const privateHome = isForCommands ? commandsHome : folders.gitHome;
  // On Linux, the private home is mounted in the place of the user's, and needs no rule.
  const own = [temporary, cacheFolder(spec), spec.alsoWritable ?? [], process.platform === "linux" ? [] : privateHome];
  for (const folder of [...own.flat(), privateHome, folders.tools, filesFolder(spec)])
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  const layout = rights === "worktree" ? null : findRepository(root);
  const gitFolders = layout ? [layout.gitDir, layout.commonDir] : [];
  const extra = extraFolders(spec);
  const writable = [
    ...(rights === "read" || isReadOnly ? [] : [root]),
    ...own.flat().map(realPath),
    ...(isReadOnly ? [] : extra),
    ...(rights === "commit" || rights === "checkout" ? gitFolders : []),
  ];
  const userHome = realPath(homedir());
  const tooWide = [root, ...writable].find((folder) => isWithin(userHome, folder));
  if (tooWide !== undefined) {
    throw new SandboxError(
      `${tooWide} contains your home folder, so a command could change your shell's start-up files. Use a narrower folder.`,
    );
  }

  // A repository of dotfiles has the whole home as its working tree.
  const tree = layout && !isWithin(userHome, layout.root) ? layout.root : null;
  const allowed = allowedReads(spec);
  const hidden = [...sharedFolders(), ...userFolders(), ...projectFolders(spec, tree)].filter((path) => path !== "/");
  const base = sortRules([
    ...rulesFor("shared", hidden),
    ...rulesFor(
      "secret",
      secretPaths(spec).filter((path) => !allowed.includes(path)),
    ),
    ...rulesFor("writable", writable),
  ]);
  const isWritable = (path: string): boolean => accessTo(base, path) === "writable";
  const toolchains = [...toolchainPaths((path) => isHidden(base, path)), ...additions.readable]
    .filter((path) => ![path, ...ancestorsOf(path)].some(isWritable))
    .filter((path) => accessTo(base, realPath(path)) !== "secret" && !hidden.includes(realPath(path)));
  const ofTiller = [folders.tools, ...spec.alsoReadable].map(realPath);
  const readable = [root, tree ?? [], gitFolders, ofTiller, resourcePaths(spec), toolchains, allowed, extra].flat();
  const unsafe = [realPath(spec.projectFolder), ...(isReadOnly ? [root, ...extra] : []), ...writable];
  const trustedPath = splitSearchPath(HOST_PATH).filter((folder) => !isWithinAny(realPath(folder), unsafe));
  const found = await findProtections(spec, layout, findProgram(["git"], trustedPath));
  const protections = found.flatMap((protection) => applicable(protection, isWritable, isForCommands));
  const rules = withReadable(
    sortRules([...base, ...protections.map(({ path }): Rule => ({ path, access: "protected" }))]),
    readable.flatMap((path) => (inspect(realPath(path)) ? [path, realPath(path)] : [])),
  );
  return {
    rules,
    protections,
    repository: layout,
    substitutes: new Map([...additions.substitutes].filter(([path]) => !isHidden(rules, path))),
    temporary: realPath(temporary),
    privateHome: realPath(privateHome),
    keepsHome: isForCommands,
    gitSocketFolder: realPath(folders.tools),
    trustedPath,
  };
}

/** Adds a rule for each path that is still hidden, the shortest first, so that no rule is needless. */
function withReadable(base: readonly Rule[], paths: readonly string[]): readonly Rule[] {
  return [...new Set(paths)]
    .sort((a, b) => a.length - b.length)
    .reduce(
      (rules, path) => (isHidden(rules, path) ? sortRules([...rules, { path, access: "readable" }]) : rules),
      base,
    );
}

/** The paths of `sandboxRead`. One that is a link is shown both under its own name and at its target. */
function allowedReads(spec: SandboxSpec): string[] {
  return (spec.settings.read ?? []).flatMap((path) => {
    const real = checkedPath(spec, path, "sandboxRead");
    return [real, join(realPath(dirname(path)), path.slice(dirname(path).length))];
  });
}

/** Returns the real path, and throws if commands must not get it. */
function checkedPath({ projectFolder, home, agentDir }: SandboxSpec, path: string, setting: string): string {
  const real = realPath(path);
  const isInProject = isWithin(real, realPath(projectFolder));
  // Another thread can replace a folder of the project with a link to anywhere.
  if (isWithin(path, projectFolder) && !isInProject)
    throw new SandboxError(`${path} of ${setting} is a link that leads out of the project. List its target instead.`);
  if (isWithinAny(real, [realPath(home.root), realPath(agentDir)]) && !isInProject)
    throw new SandboxError(`${path} is one of tiller's or pi's own folders. Take it out of ${setting}.`);
  return real;
}

/** The folders of `sandboxWrite`, which are created if they are missing. */
function extraFolders(spec: SandboxSpec): string[] {
  return spec.settings.write.map((path) => {
    const real = checkedPath(spec, path, "sandboxWrite");
    if (inspect(real)) return real;
    if (foreignAncestorOf(real))
      throw new SandboxError(
        `${path} of sandboxWrite does not exist, and this user may not create it. Create it first.`,
      );
    mkdirSync(real, { recursive: true });
    return real;
  });
}

/** Returns the protection with its real path, or nothing if a command could not change that path anyway. */
function applicable(
  { path, ifMissing }: Protection,
  isWritable: (path: string) => boolean,
  isForCommands: boolean,
): Protection[] {
  const link = [path, ...ancestorsOf(path)].find((each) => isWritable(each) && inspect(each)?.isSymbolicLink());
  // The sandbox of a Commit or a Merge lasts a moment, and runs only git with the user's own hooks.
  if (link !== undefined && !isForCommands)
    return [
      { path: link, ifMissing: "watch" },
      ...applicable({ path: realPath(path), ifMissing: "nothing" }, isWritable, true),
    ];
  if (link !== undefined) {
    throw new SandboxError(
      `${link} is a symbolic link, which a command could point at code of its own. Put the real file or folder there.`,
    );
  }
  const real = realPath(path);
  const exists = inspect(real) !== null;
  if (!isWritable(real) || (!exists && ifMissing === "nothing")) return [];
  if (!exists && ifMissing === "refuse")
    throw new SandboxError(
      `git's configuration includes ${path}, which a command could create. Create it, even empty.`,
    );
  if (ifMissing === "watch") return [{ path: real, ifMissing: exists ? "nothing" : "watch" }];
  // No placeholder can be put into another user's folder, such as one that a container has left.
  return [{ path: (!exists && foreignAncestorOf(real)) || real, ifMissing }];
}

/** The nearest folder above the path that exists, if this user may not write to it. */
function foreignAncestorOf(path: string): string | null {
  const folder = ancestorsOf(path).find((each) => inspect(each)) ?? "/";
  try {
    accessSync(folder, constants.W_OK);
    return null;
  } catch {
    return folder;
  }
}

/** If two rules have the same path, the one whose access comes later here decides. */
const ACCESSES = ["shared", "readable", "writable", "protected", "secret"] as const;

/**
 * - `shared`: a folder that is hidden because it belongs to others: /tmp, the user's home folder, or another project.
 * - `secret`: hidden because it may hold credentials. It stays hidden inside a folder that is made readable.
 * - `protected`: read-only, in a folder that is writable.
 */
export type Access = (typeof ACCESSES)[number];

export interface Rule {
  readonly path: string;
  readonly access: Access;
}

export function rulesFor(access: Access, paths: readonly string[]): Rule[] {
  return paths.map((path) => ({ path, access }));
}

export function pathsWith(rules: readonly Rule[], ...accesses: Access[]): string[] {
  return rules.filter(({ access }) => accesses.includes(access)).map(({ path }) => path);
}

/** Returns one rule for each path, with every folder before what is in it. */
export function sortRules(rules: readonly Rule[]): Rule[] {
  const sorted = rules.toSorted(
    (a, b) => a.path.length - b.path.length || ACCESSES.indexOf(a.access) - ACCESSES.indexOf(b.access),
  );
  return [...new Map(sorted.map((rule) => [rule.path, rule])).values()];
}

/** `rules` must be sorted. */
export function accessTo(rules: readonly Rule[], path: string): Access {
  return rules.findLast((rule) => isWithin(path, rule.path))?.access ?? "readable";
}

export function isHidden(rules: readonly Rule[], path: string): boolean {
  return ["secret", "shared"].includes(accessTo(rules, path));
}

/**
 * The writable folders that have a protected or secret path in them. A command that could rename one of those could
 * put a file of its own at that path.
 */
export function foldersToPin(rules: readonly Rule[]): string[] {
  const ancestors = new Set(pathsWith(rules, "protected", "secret").flatMap(ancestorsOf));
  return [...ancestors].filter((folder) => accessTo(rules, folder) === "writable");
}
