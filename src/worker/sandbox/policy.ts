/** Works out a sandbox's rules for files, from its spec and from what is on the disk. */
import { accessSync, constants, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { findGitLayout } from "../git/layout.ts";
import { readablePaths, secretPaths, sharedFolders } from "./hidden-paths.ts";
import { ancestorsOf, findProgram, inspect, isWithin, isWithinAny, realPath, searchPath } from "./paths.ts";
import { findProtections, type Protection, writableGitFolders } from "./protected-paths.ts";
import { accessTo, type Rule, rulesFor, sortRules } from "./rules.ts";
import { cacheFolder, filesFolder, SandboxError, type SandboxSpec, temporaryFolder } from "./spec.ts";

export interface Policy {
  readonly rules: readonly Rule[];
  /** Those of the protected paths that a command could otherwise change. */
  readonly protections: readonly Protection[];
  /** For a linked worktree on Linux, the git folder that it shares with the project's own checkout. */
  readonly sharedGitFolder: string | null;
  /** The real path of the thread's temporary folder. */
  readonly temporary: string;
  /** The folders of the PATH in which no command can have put a program. */
  readonly trustedPath: readonly string[];
}

export async function buildPolicy(given: SandboxSpec): Promise<Policy> {
  const root = realPath(given.root);
  const spec = { ...given, root, folder: root + given.folder.slice(given.root.length) };
  const own = [temporaryFolder(spec), cacheFolder(spec), spec.alsoWritable ?? []].flat();
  for (const folder of [...own, filesFolder(spec)]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const layout = findGitLayout(root);
  const writable = [root, ...own.map(realPath), ...extraFolders(spec), ...(layout ? writableGitFolders(layout) : [])];
  const tooWide = writable.find((folder) => isWithin(realPath(homedir()), folder));
  if (tooWide !== undefined) {
    throw new SandboxError(
      `${tooWide} contains your home folder, so a command could change your shell's start-up files. Use a narrower folder, or turn the sandbox off for this project.`,
    );
  }

  const secrets = secretPaths(spec);
  const readable = [...readablePaths(spec, secrets), ...(layout ? [layout.commonDir] : [])];
  const base = sortRules([
    ...rulesFor("shared", sharedFolders()),
    ...rulesFor("secret", secrets),
    ...rulesFor("writable", writable),
  ]);
  const isWritable = (path: string): boolean => accessTo(base, path) === "writable";
  const projectFolders = [realPath(spec.projectFolder), ...writable];
  const trustedPath = searchPath().filter((folder) => !isWithinAny(realPath(folder), projectFolders));
  const found = await findProtections(spec, layout, findProgram(["git"], trustedPath));
  const protections = found.flatMap((protection) => applicable(protection, isWritable));
  const sharedGitFolder =
    layout && process.platform === "linux" && !isWritable(layout.commonDir) && layout.gitDir !== layout.commonDir
      ? layout.commonDir
      : null;
  // Without this file, `git pack-refs` would move every branch into the private folder that mounts.ts puts there.
  if (sharedGitFolder) protections.push({ path: join(sharedGitFolder, "packed-refs"), ifMissing: { content: "" } });
  const rules = sortRules([
    ...base,
    ...rulesFor("readable", readable).filter(({ path }) => !isWritable(path) && inspect(path)),
    ...protections.map(({ path }): Rule => ({ path, access: "protected" })),
  ]);
  return { rules, protections, sharedGitFolder, temporary: realPath(temporaryFolder(spec)), trustedPath };
}

/** The folders of `sandboxWrite`, which are created if they are missing. */
function extraFolders({ settings, projectFolder, home, agentDir }: SandboxSpec): string[] {
  return settings.write.map((path) => {
    const real = realPath(path);
    // Another thread can replace a folder of the project with a link to anywhere.
    if (isWithin(path, projectFolder) && !isWithin(real, realPath(projectFolder)))
      throw new SandboxError(
        `${path} of sandboxWrite is a link that leads out of the project. List its target instead.`,
      );
    if (isWithinAny(real, [realPath(home.root), realPath(agentDir)]) && !isWithin(real, realPath(projectFolder)))
      throw new SandboxError(`${path} is one of tiller's or pi's own folders. Take it out of sandboxWrite.`);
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
function applicable({ path, ifMissing }: Protection, isWritable: (path: string) => boolean): Protection[] {
  const link = [path, ...ancestorsOf(path)].find((each) => isWritable(each) && inspect(each)?.isSymbolicLink());
  if (link !== undefined) {
    throw new SandboxError(
      `${link} is a symbolic link, which a command could point at code of its own. Put the real file or folder there, or turn the sandbox off for this project.`,
    );
  }
  const real = realPath(path);
  const exists = inspect(real) !== null;
  if (!isWritable(real) || (!exists && ifMissing === "nothing")) return [];
  if (!exists && ifMissing === "refuse")
    throw new SandboxError(
      `git's configuration includes ${path}, which a command could create. Create it, even empty.`,
    );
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
