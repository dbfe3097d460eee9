/** Copies ignored files of the project into a worktree: those that `.worktreeinclude` names, or else its env files. */
import { basename, join } from "node:path";
import { hasLinkAbove, inspect, isWithin } from "../../host/paths.ts";
import { describeSize } from "../../protocol/text.ts";
import { copyIntoWorktree } from "./copy-in.ts";
import { linkOrCopy } from "./object-store.ts";
import { gitOutside } from "./outside.ts";
import { splitNul } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";

const LIST_FILE = ".worktreeinclude";
const LIMITS = { files: 5_000, bytes: 500 * 1024 * 1024 } as const;
const ENV_FILE = /^(\.env(\..+)?|.+\.env|\.envrc|\.dev\.vars(\..+)?)$/;

/** The paths are relative to the top of the user's repository. */
export interface IgnoredFiles {
  /** With `env`, the project has no `.worktreeinclude`, so the owner decides whether they are copied. */
  readonly kind: "included" | "env";
  readonly paths: readonly string[];
}

/** git only lists names here, so it runs no filter. */
export async function findIgnoredFiles({ project: { root }, projectFolder }: ThreadRepository): Promise<IgnoredFiles> {
  // A project that is a subfolder of its repository may have a list of its own.
  const lists = [...new Set([root, projectFolder])].flatMap((folder) => inspect(join(folder, LIST_FILE)) ?? []);
  if (lists.length === 0) {
    // A folder that is ignored as a whole, such as node_modules, is listed without its files.
    const ignored = splitNul(
      await gitOutside(root, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
    );
    const isOfProject = (path: string): boolean =>
      isWithin(join(root, path), projectFolder) || isWithin(projectFolder, join(root, path, ".."));
    const isEnvFile = (path: string): boolean => ENV_FILE.test(basename(path)) && !path.endsWith("/");
    return { kind: "env", paths: ignored.filter((path) => isEnvFile(path) && isOfProject(path)) };
  }
  if (!lists.every((stats) => stats.isFile())) throw new Error(`${LIST_FILE} is not an ordinary file.`);
  const input = await gitOutside(root, [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    `--exclude-per-directory=${LIST_FILE}`,
  ]);
  // It fails if none of the paths is ignored.
  const paths = splitNul(await gitOutside(root, ["check-ignore", "-z", "--stdin"], { input }).catch(() => ""));
  return { kind: "included", paths };
}

/** It follows no symbolic link on either side, and replaces no file. Returns the files that it copied. */
export async function copyIgnoredFiles(
  repository: ThreadRepository,
  paths: readonly string[],
  warn: (cause: string) => void,
): Promise<string[]> {
  const { root } = repository.project;
  const bytes = paths.reduce((sum, path) => sum + (inspect(join(root, path))?.size ?? 0), 0);
  if (paths.length > LIMITS.files || bytes > LIMITS.bytes) {
    const found = `${paths.length} files with ${describeSize(bytes)}`;
    warn(
      `${LIST_FILE} names ${found}, so none was copied: the limit is ${LIMITS.files} files and ${describeSize(LIMITS.bytes)}. Install dependencies with the project's "setup" instead.`,
    );
    return [];
  }
  const isPlain = (path: string): boolean =>
    inspect(join(root, path))?.isFile() === true && !hasLinkAbove(root, path) && !hasLinkAbove(repository.path, path);
  const refused = paths.filter((path) => !isPlain(path));
  if (refused.length > 0)
    warn(`Not copied into the worktree, because a symbolic link is never followed: ${refused.slice(0, 5).join(", ")}`);
  const copied = paths.filter((path) => isPlain(path) && !inspect(join(repository.path, path)));
  if (copied.length === 0) return [];
  await copyIntoWorktree(repository, async (staging) => {
    for (const path of copied) await linkOrCopy(join(root, path), join(staging, path));
  });
  return copied;
}
