/**
 * Gives a worktree the user's git hooks and other files, and finds the files of the user's repository that are hooks.
 */
import { copyFileSync, mkdirSync, mkdtempSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { nameFor } from "../../host/home.ts";
import { filesUnder, hasLinkAbove, inspect, isWithin, realPath, stampOf } from "../../host/paths.ts";
import type { GitLayout } from "./layout.ts";
import { linkOrCopy } from "./object-store.ts";
import { runProgram } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";
import { readUserSettings, valueOf } from "./user-settings.ts";

function installedHooks({ commonDir }: GitLayout): string[] {
  return filesUnder(realPath(join(commonDir, "hooks"))).filter((file) => !file.endsWith(".sample"));
}

/** The folder that `core.hooksPath` names, or null if that is not set. */
async function findHooksFolder(layout: GitLayout): Promise<string | null> {
  const value = valueOf((await readUserSettings(layout)).all, "core.hookspath");
  return value ? resolve(layout.root, value.replace(/^~(?=\/)/, homedir())) : null;
}

/** Copies the hooks of the user's git folder, if they have changed since the last copy. */
export async function copyHooks(repository: ThreadRepository): Promise<void> {
  const { project, path } = repository;
  const files = installedHooks(project);
  const hooks = files.length === 0 ? "" : nameFor(files.map((file) => file + stampOf(inspect(realPath(file)))).join());
  if (hooks === repository.state.hooks) return;
  await copyIntoWorktree(repository, (staging) => {
    for (const file of files) {
      const name = join(".git/hooks", relative(realPath(join(project.commonDir, "hooks")), file));
      const [copy, target] = [join(staging, name), realPath(file)];
      mkdirSync(dirname(copy), { recursive: true });
      // A link to a script of the project must lead to the thread's version of that script.
      if (isWithin(target, project.root) && !isWithin(target, project.commonDir))
        symlinkSync(relative(dirname(join(path, name)), join(path, relative(project.root, target))), copy);
      else if (inspect(target)?.isFile()) copyFileSync(target, copy);
    }
  });
  repository.update({ hooks });
}

/** husky keeps the hooks that git calls in an ignored folder. Without them, git would skip the project's hooks in silence. */
export async function copyIgnoredHooks(repository: ThreadRepository): Promise<void> {
  const { project, path } = repository;
  const folder = await findHooksFolder(project);
  if (folder === null || folder === project.root || !isWithin(folder, project.root)) return;
  const names = filesUnder(folder)
    .filter((file) => inspect(file)?.isFile() && !isWithin(file, project.commonDir))
    .map((file) => relative(project.root, file))
    .filter((name) => !hasLinkAbove(project.root, name) && !inspect(join(path, name)));
  if (names.length === 0) return;
  await copyIntoWorktree(repository, async (staging) => {
    for (const name of names) await linkOrCopy(join(project.root, name), join(staging, name));
  });
}

/** The files and folders of the working tree, relative to its top, that git runs as hooks. */
export async function listHookPaths(layout: GitLayout): Promise<string[]> {
  const folder = await findHooksFolder(layout);
  // husky's hooks in `.husky/_` only run the scripts in `.husky`.
  const folders = folder === null ? [] : [basename(folder) === "_" ? dirname(folder) : folder];
  const links = [...installedHooks(layout), ...folders.flatMap(filesUnder)]
    .filter((file) => inspect(file)?.isSymbolicLink())
    .map((file) => resolve(dirname(file), readlinkSync(file)));
  return [...folders, ...links]
    .filter((each) => isWithin(each, layout.root))
    .map((each) => relative(layout.root, each));
}

/**
 * Copies files of the user's into a worktree. A command could swap a folder there for a link at any moment, so the
 * files are first put where the sandbox can read them, and are copied from there by a program inside. `fill` gets an
 * empty folder that stands for the worktree's top. Files that exist there are replaced.
 */
export async function copyIntoWorktree(
  { path, sharedFolder }: ThreadRepository,
  fill: (staging: string) => Promise<void> | void,
): Promise<void> {
  mkdirSync(sharedFolder, { recursive: true });
  const staging = mkdtempSync(join(sharedFolder, "copy-"));
  try {
    await fill(staging);
    await runProgram("cp", path, ["-RPf", `${staging}/.`, "."]);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
