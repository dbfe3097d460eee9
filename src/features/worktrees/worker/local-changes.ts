/** The uncommitted changes in the project's folder, which a worktree lacks until someone brings them. */
import { join, relative } from "node:path";
import { nameFor } from "../../../host/home.ts";
import { quoteForShell } from "../../../host/shell.ts";
import {
  listChangedVersions,
  makeScratchFolder,
  readStatus,
  stage,
  withIndexCopy,
  writeWorkingTree,
} from "../../../worker/git/changes.ts";
import { withGitInVariant } from "../../../worker/git/confinement.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { gitOutside, type GitSetting, tryGitOutside } from "../../../worker/git/outside.ts";
import { displayPath, joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, runProgram, splitNul } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";

/**
 * The paths are relative to the top of the user's repository. This is asked in each run, so it starts no sandbox. git
 * runs no filter but that of LFS here, because a filter may be a script of the project that a command has written.
 */
export async function listLocalChanges({ project, projectFolder }: ThreadRepository): Promise<string[]> {
  const filters = splitLines(
    (await tryGitOutside(project.root, ["config", "--name-only", "--get-regexp", "^filter\\."])) ?? "",
  );
  const settings = filters
    .filter((key) => !key.startsWith("filter.lfs."))
    .map((key): GitSetting => [key, key.endsWith(".required") ? "false" : ""]);
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
  const scope = relative(project.root, projectFolder) || ".";
  const entries = splitNul(
    await gitOutside(project.root, [...args, "--", scope], { settings, env: { GIT_LITERAL_PATHSPECS: "1" } }),
  );
  return [...new Set(entries.map((entry) => entry.slice(3)))].filter((path) => !path.endsWith("/"));
}

/** Identifies which files are changed. Further edits to those same files do not change it. */
export function fingerprintOf(paths: readonly string[]): string {
  return nameFor(paths.toSorted().join("\0"));
}

/** `changed` are the files that are changed now, if they are no longer those of the fingerprint. */
export type Brought =
  { readonly changed: readonly string[] } | { readonly files: string[]; readonly conflicts: string[] };

/** Merges the user's uncommitted changes into the worktree's files. Neither index changes, nor the user's files. */
export async function bringChanges(repository: ThreadRepository, fingerprint: string): Promise<Brought> {
  const { path, project } = repository;
  const operation = operationInProgress(path);
  if (operation) throw new Error(describeOperation(operation));
  const changed = await listLocalChanges(repository);
  if (fingerprintOf(changed) !== fingerprint) return { changed };
  await syncFromProject(repository);
  // The worktree's sandbox cannot read the project's folder, so a second one does. Both have the thread's temporary folder, through which the
  // new objects pass.
  const scratch = await makeScratchFolder(path);
  try {
    await runProgram("mkdir", path, [join(scratch, "objects")]);
    const env = {
      GIT_OBJECT_DIRECTORY: join(scratch, "objects"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(project.commonDir, "objects")),
      GIT_CONFIG_PARAMETERS: `'core.quotePath=true' ${quoteForShell(`lfs.storage=${join(scratch, "lfs")}`)}`,
    };
    const { root } = project;
    const found = await withGitInVariant({ root, folder: root, rights: "read" }, async () => {
      const [status, shown] = [await readStatus(root), new Set(changed)];
      const wanted = { ...status, changed: status.changed.filter((each) => shown.has(displayPath(each))) };
      return { head: await git(root, ["rev-parse", "HEAD"]), tree: await writeWorkingTree(root, wanted, { env }) };
    });
    await runProgram("cp", path, ["-RPf", `${scratch}/.`, ".git"]);
    return await applyTree(repository, found.head, found.tree, join(scratch, "patch"));
  } finally {
    await runProgram("rm", "/", ["-rf", scratch]);
  }
}

async function applyTree(repository: ThreadRepository, head: string, tree: string, patch: string): Promise<Brought> {
  const { path, state } = repository;
  const versions = await listChangedVersions(path, head, tree);
  // A file that was brought before is merged from that version, so that only the edits since then are applied.
  // If the worktree has the committed version again, the earlier edits are brought too.
  const status = await readStatus(path);
  const edited = await listChangedVersions(path, head, await writeWorkingTree(path, status));
  const earlier = Object.entries(state.brought).filter(([name]) => versions.has(name) && edited.has(name));
  const base = await withIndexCopy(path, async (env) => {
    await git(path, ["read-tree", head], { env });
    const lines = earlier.map(([name, version]) => `${version || `0 ${"0".repeat(head.length)}`}\t${name}`);
    await git(path, ["update-index", "--index-info"], { env, input: joinLines(lines) });
    return git(path, ["write-tree"], { env }).catch(() => head);
  });
  const files = [...(await listChangedVersions(path, base, tree)).keys()].map(displayPath);
  if (files.length === 0) return { files, conflicts: [] };
  await git(path, ["diff-tree", "-r", "--patch", "--binary", `--output=${patch}`, base, tree, "--"]);
  const conflicts = await withIndexCopy(path, async (env) => {
    await stage(path, status, status.changed, { env });
    await git(path, ["update-index", "-q", "--refresh"], { env });
    return git(path, ["apply", "--3way", "--whitespace=nowarn", patch], { env }).then(
      () => [],
      async (error: unknown) => {
        const unmerged = splitLines(await git(path, ["diff", "--name-only", "--diff-filter=U"], { env }));
        return unmerged.length > 0 ? unmerged.map(displayPath) : Promise.reject(error);
      },
    );
  });
  repository.update({ brought: { ...state.brought, ...Object.fromEntries(versions) } });
  return { files, conflicts };
}
