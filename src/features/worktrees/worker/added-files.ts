/**
 * The files that a new worktree gets besides those of its commit. Of the project's ignored files, these are the ones
 * that `.worktreeinclude` names, or else its env files.
 */
import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { hasLinkAbove, inspect, isWithin, stampOf } from "../../../host/paths.ts";
import { createEvent } from "../../../protocol/events.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { describeError, describeSize } from "../../../protocol/text.ts";
import { copyIntoWorktree } from "../../../worker/git/hooks.ts";
import { linkOrCopy } from "../../../worker/git/object-store.ts";
import { gitOutside } from "../../../worker/git/outside.ts";
import { splitNul } from "../../../worker/git/run.ts";
import { repositoryOf, requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import { Workspace } from "../../../worker/workspace/workspace.ts";
import { isForked } from "../../../worker/workspace/worktree.ts";
import { applyChange, changesOf, listUpdates, takeSnapshot, writeChange } from "../../snapshots/worker/api.ts";
import { events } from "../contract.ts";
import { addSetupFiles, trackSetupFiles } from "./untracked-files.ts";

const LIST_FILE = ".worktreeinclude";
const LIMITS = { files: 5_000, bytes: 500 * 1024 * 1024 } as const;
const ENV_FILE = /^(\.env(\..+)?|.+\.env|\.envrc|\.dev\.vars(\..+)?)$/;

/** The paths are relative to the top of the user's repository. */
interface IgnoredFiles {
  /** With `env`, the project has no `.worktreeinclude`, so the owner decides whether they are copied. */
  readonly kind: "included" | "env";
  readonly paths: readonly string[];
}

/** git only lists names here, so it runs no filter. */
async function findIgnoredFiles({ project: { root }, projectFolder }: ThreadRepository): Promise<IgnoredFiles> {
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
async function copyIgnoredFiles(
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

/** Adds to a worktree that git has just checked out: a fork's earlier files, and then the project's ignored ones. */
export async function addFiles(workspace: Workspace): Promise<void> {
  const repository = requireRepository(workspace);
  // A prepared worktree has its files and its setup already.
  if (!repository.worktree.setup) return;
  await restoreSnapshot(workspace, repository);
  // What the checkout's hooks and the copies add is part of the setup. A fork's uncommitted files are its own work.
  const recordFiles = await trackSetupFiles(repository, { isEmpty: !isForked(repository.worktree) });
  if (repository.worktree.isUntrusted) withholdIgnoredFiles(repository);
  else await addIgnoredFiles(workspace, repository);
  await recordFiles();
}

/** This file exists while the worktree lacks the project's ignored files. */
function withheldMarker({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "files-withheld");
}

/** The worktree gets the project's ignored files before the first prompt at which its code is trusted. */
export function withholdIgnoredFiles(repository: ThreadRepository): void {
  writeFileAtomic(withheldMarker(repository), "");
}

/** Adds the ignored files that were withheld, unless the worktree's code is still not trusted. */
export function addWithheldFiles(workspace: Workspace): Promise<void> | undefined {
  const repository = repositoryOf(workspace);
  if (!repository || repository.worktree.isUntrusted || !existsSync(withheldMarker(repository))) return undefined;
  return trackSetupFiles(repository).then(async (recordFiles) => {
    await addIgnoredFiles(workspace, repository);
    await recordFiles();
    rmSync(withheldMarker(repository), { force: true });
  });
}

function addIgnoredFiles(workspace: Workspace, repository: ThreadRepository): Promise<void> {
  return copyOrAskAboutFiles(workspace, repository).catch((error: unknown) =>
    workspace.warn(`The project's ignored files could not all be copied into the worktree: ${describeError(error)}`),
  );
}

async function restoreSnapshot(workspace: Workspace, fork: ThreadRepository): Promise<void> {
  const [{ snapshot }, { repository }] = [fork.worktree, changesOf(workspace)];
  if (!snapshot || !repository) return;
  const updates = await listUpdates(repository, (await takeSnapshot(repository, fork)).snapshot.tree, snapshot);
  await applyChange(repository, await writeChange(repository, updates));
}

/** The ignored files that a new worktree gets. With `mustAsk`, it gets none yet, and the owner is asked about them. */
export async function planIgnoredFiles(
  home: Home,
  repository: ThreadRepository,
): Promise<{ readonly paths: readonly string[]; readonly mustAsk: boolean }> {
  const { kind, paths } = await findIgnoredFiles(repository);
  const answer = new Grants(home, repository.projectFolder).list("env-files").at(-1);
  if (kind === "included" || answer === "copy") return { paths, mustAsk: false };
  return answer === undefined && paths.length > 0 ? { paths, mustAsk: true } : { paths: [], mustAsk: false };
}

async function copyOrAskAboutFiles({ home, inform, warn }: Workspace, repository: ThreadRepository): Promise<void> {
  const { paths, mustAsk } = await planIgnoredFiles(home, repository);
  if (!mustAsk) await copyIgnoredFiles(repository, paths, warn);
  else {
    new Grants(home, repository.projectFolder).add("env-files", "asked");
    inform(createEvent(events["env-files"], { files: paths.slice(0, FILES_LISTED), fileCount: paths.length }));
  }
}

/** Copies the env files into a worktree that is already in use. Returns how many it lacked. */
export async function copyEnvFiles(repository: ThreadRepository, warn: (cause: string) => void): Promise<number> {
  const copied = await copyIgnoredFiles(repository, (await findIgnoredFiles(repository)).paths, warn);
  addSetupFiles(
    repository,
    copied.map((path) => [path, stampOf(inspect(join(repository.path, path)))] as const),
  );
  return copied.length;
}
