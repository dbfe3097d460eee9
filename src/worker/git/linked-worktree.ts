/**
 * Converts a worktree of home format 1, which git linked to the user's repository, into a repository of its own. The
 * working files are never touched, and every step can be repeated, so a crash loses nothing:
 *
 * 1. The new git folder is built beside the worktree, with copies of the index and the other files of the old one.
 * 2. A plan is saved. From then on, the old git folder is no longer read.
 * 3. The new git folder replaces the worktree's `.git` file, and the submodules are pointed at it.
 * 4. The old git folder is removed from the user's repository, and then the plan.
 */
import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { flush } from "../../host/home-migrations.ts";
import { entriesOf, filesUnder, hasLinkAbove, inspect, isWithin, realPath } from "../../host/paths.ts";
import { readStored } from "../../host/workspace-records.ts";
import { buildGitFolder } from "./git-folder.ts";
import { gitLayoutAt } from "./layout.ts";
import { gitOutside, tryGitOutside } from "./outside.ts";
import { splitLines } from "./quoted-paths.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/** These entries of the old git folder link it to the user's repository, or would replace a part of the new one. */
const NOT_COPIED = /^(commondir|gitdir|locked|HEAD|config|objects|hooks|packed-refs|reftable|shallow|.*\.lock)$/;

const planSchema = v.object({
  oldGitDir: v.string(),
  /** The path of each submodule's git folder within the worktree's, and of its files within the worktree. */
  submodules: v.array(v.tuple([v.string(), v.string()])),
  state: v.record(v.string(), v.unknown()),
});
type Plan = v.InferOutput<typeof planSchema>;

/** The folder in which the user's repository keeps the HEAD and the index of this worktree, if it is a linked one. */
export function findLinkedGitDir({ path, project }: ThreadRepository): string | null {
  const gitDir = gitLayoutAt(path)?.gitDir;
  if (gitDir === undefined || dirname(gitDir) !== join(project.commonDir, "worktrees")) return null;
  // A `.git` file that a command has written could name another of the user's worktrees.
  return basename(dirname(readFileSync(join(gitDir, "gitdir"), "utf8").trim())) === basename(path) ? gitDir : null;
}

/** Does nothing unless the worktree is a linked one, or its conversion was interrupted. */
export async function convertLinkedWorktree(repository: ThreadRepository): Promise<void> {
  const { path, stateFolder, stateFile } = repository;
  const [planFile, built, entry] = [join(stateFolder, "conversion.json"), join(stateFolder, "git"), join(path, ".git")];
  let plan = readStored(planFile, planSchema);
  if (!plan) {
    const oldGitDir = existsSync(stateFile) ? null : findLinkedGitDir(repository);
    if (oldGitDir === null) return;
    plan = await prepare(repository, oldGitDir, built);
    for (const file of filesUnder(built)) if (inspect(file)?.isFile()) flush(file);
    writeFileAtomic(planFile, JSON.stringify(plan));
  }
  if (existsSync(built)) {
    rmSync(entry, { force: true });
    renameSync(built, entry);
  }
  for (const [module, folder] of plan.submodules) await relinkSubmodule(repository, join(entry, module), folder);
  repository.update(plan.state);
  rmSync(plan.oldGitDir, { recursive: true, force: true });
  rmSync(planFile);
}

async function prepare(repository: ThreadRepository, oldGitDir: string, built: string): Promise<Plan> {
  const { project, store, branchRef } = repository;
  const read = (...args: string[]): Promise<string | null> => tryGitOutside(project.root, args, { gitDir: oldGitDir });
  // The index and an unfinished merge can need objects that no reference reaches.
  const refs = await store.update(true);
  const [checkedOut, commit] = [await read("symbolic-ref", "--quiet", "HEAD"), await read("rev-parse", "HEAD")];
  const own = Object.entries(refs).filter(([name]) => name === branchRef || name === checkedOut);
  const head = checkedOut === null ? (commit ?? `ref: ${branchRef}`) : `ref: ${checkedOut}`;
  const state = await buildGitFolder(repository, built, { refs, ownRefs: Object.fromEntries(own), head });
  for (const { name } of entriesOf(oldGitDir).filter((each) => !NOT_COPIED.test(each.name))) {
    // A link could make a later step write through it.
    const filter = (source: string): boolean => inspect(source)?.isSymbolicLink() === false;
    cpSync(join(oldGitDir, name), join(built, name), { recursive: true, preserveTimestamps: true, filter });
  }
  const start = splitLines((await read("rev-list", "--walk-reflogs", branchRef)) ?? "").at(-1) ?? commit ?? "";
  const submodules = await findSubmodules(repository, oldGitDir);
  return { oldGitDir, submodules, state: { ...state, start, published: refs[branchRef] ?? "", wasPushed: true } };
}

async function findSubmodules({ path, project }: ThreadRepository, oldGitDir: string): Promise<Plan["submodules"]> {
  const found: Plan["submodules"] = [];
  for (const file of filesUnder(join(oldGitDir, "modules")).filter((each) => basename(each) === "config")) {
    const value = await tryGitOutside(project.root, ["config", "--file", file, "core.worktree"]);
    const folder = value === null ? "/" : realPath(resolve(dirname(file), value));
    if (isWithin(folder, realPath(path)))
      found.push([relative(oldGitDir, dirname(file)), relative(realPath(path), folder)]);
  }
  return found;
}

async function relinkSubmodule({ path, project }: ThreadRepository, gitDir: string, name: string): Promise<void> {
  const [folder, entry] = [join(path, name), join(path, name, ".git")];
  await gitOutside(project.root, [
    "config",
    "--file",
    join(gitDir, "config"),
    "core.worktree",
    relative(gitDir, folder),
  ]);
  if (!hasLinkAbove(path, join(name, ".git")) && inspect(entry)?.isFile())
    writeFileSync(entry, `gitdir: ${relative(folder, gitDir)}\n`, { flush: true });
}
