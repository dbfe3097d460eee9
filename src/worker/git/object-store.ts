/**
 * tiller's copy of the objects of one of the user's repositories, which all of its worktrees borrow. They cannot borrow
 * from the user's repository itself, because git there prunes whatever only a worktree still needs. The copy begins as
 * hard links, is never pruned, and is read-only in a sandbox.
 */
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { copyFile, link, mkdir, readdir, rename, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { entriesOf } from "../../host/paths.ts";
import { withGitIn } from "./confinement.ts";
import type { GitLayout } from "./layout.ts";
import { gitOutside, type GitSetting, type OutsideOptions, settingVariables, tryGitOutside } from "./outside.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, parseMissing } from "./run.ts";

/** The ids of references, by their full names. */
export type Refs = Readonly<Record<string, string>>;

const OBJECT_FILE = /^([\da-f]{2}\/[\da-f]{38,}|pack\/pack-\w+\.(pack|idx|promisor))$/;
const LFS_FILE = /^[\da-f]{2}\/[\da-f]{2}\/[\da-f]{64}$/;

/** With these, git accepts that the store lacks what a partial clone has left out. */
const PARTIAL_SETTINGS: readonly GitSetting[] = [
  ["remote.tiller-partial.promisor", "true"],
  ["remote.tiller-partial.url", "/dev/null"],
];

function hasPromisorPacks(gitDir: string): boolean {
  return entriesOf(join(gitDir, "objects", "pack")).some(({ name }) => name.endsWith(".promisor"));
}

export function storeFolderOf(home: Home, { commonDir }: GitLayout): string {
  return join(home.objectStores, nameFor(commonDir));
}

export class ObjectStore {
  readonly folder: string;
  /** The user's repository. */
  readonly source: GitLayout;

  constructor(folder: string, source: GitLayout) {
    this.folder = folder;
    this.source = source;
  }

  /** The store of a submodule is inside that of its project, so that a sandbox which sees one sees both. */
  ofSubmodule(submodule: GitLayout): ObjectStore {
    return new ObjectStore(join(this.folder, "modules", nameFor(submodule.commonDir)), submodule);
  }

  git(args: readonly string[], options: OutsideOptions = {}): Promise<string> {
    const settings = [...(hasPromisorPacks(this.folder) ? PARTIAL_SETTINGS : []), ...(options.settings ?? [])];
    return gitOutside(this.source.root, args, { ...options, settings, gitDir: this.folder });
  }

  /** Keeps the store from being removed for as long as the thread has a worktree. */
  addBorrower(threadId: string): void {
    writeFileAtomic(join(this.folder, "borrowers", threadId), "");
  }

  /**
   * Brings the store up to date with the user's repository, and returns that repository's branches, remote branches and
   * tags. `HEAD` is among them if it is detached. With `isComplete`, objects that no reference reaches are taken too.
   */
  update(isComplete: boolean = false): Promise<Refs> {
    return withRepositoryLock(this.folder, async () => {
      const { root, gitDir, commonDir } = this.source;
      const isNew = !existsSync(join(this.folder, "HEAD"));
      // git cannot fetch from a partial clone, unless it has all of that clone's objects already.
      const isPartial = hasPromisorPacks(commonDir);
      if (isNew) await this.#create();
      if (isNew || isPartial || isComplete) await this.#linkObjects();
      await linkFiles(join(commonDir, "lfs", "objects"), join(this.folder, "lfs", "objects"), LFS_FILE, false);
      const isDetached = (await tryGitOutside(root, ["symbolic-ref", "--quiet", "HEAD"])) === null;
      const refspecs = ["heads", "remotes", "tags"].map((kind) => `+refs/${kind}/*:refs/project/refs/${kind}/*`);
      const flags = ["--quiet", "--prune", "--no-tags", "--update-shallow", "--no-write-fetch-head"];
      await this.git(
        ["fetch", ...flags, "--", gitDir, ...refspecs, ...(isDetached ? ["+HEAD:refs/project/HEAD"] : [])],
        {
          env: { GIT_ALLOW_PROTOCOL: "file" },
        },
      );
      const refs = await this.git(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/project"]);
      return Object.fromEntries(Object.entries(parseRefs(refs)).filter(([name]) => isDetached || name !== "HEAD"));
    });
  }

  async findMissing(ids: readonly string[]): Promise<string[]> {
    // With the settings of a partial clone, git would try to download each missing object.
    const options = { gitDir: this.folder, input: joinLines(ids) };
    return parseMissing(await gitOutside(this.source.root, ["cat-file", "--batch-check"], options));
  }

  /** The reference under which the store remembers the last state of a remote's branch that it has fetched. */
  fetchedRef(remote: string, ref: string): string {
    return `refs/fetched/${nameFor(`${remote} ${ref}`)}`;
  }

  async #create(): Promise<void> {
    const format = await gitOutside(this.source.root, ["rev-parse", "--show-object-format"]);
    for (const name of ["objects/pack", "refs"]) mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 });
    const config = [
      "[core]\n\trepositoryformatversion = 1\n\tbare = true",
      "[gc]\n\tpruneExpire = never",
      "[uploadpack]\n\tallowAnySHA1InWant = true",
      ...(format === "sha1" ? [] : [`[extensions]\n\tobjectFormat = ${format}`]),
    ];
    writeFileSync(join(this.folder, "config"), joinLines(config));
    writeFileAtomic(join(this.folder, "HEAD"), "ref: refs/heads/none\n");
  }

  async #linkObjects(): Promise<void> {
    for (const folder of [join(this.source.commonDir, "objects"), ...(await listAlternates(this.source))])
      await linkFiles(folder, join(this.folder, "objects"), OBJECT_FILE, true);
  }
}

/** The object folders from which the user's repository itself borrows, as after `git clone --reference`. */
export async function listAlternates({ root, commonDir }: GitLayout): Promise<string[]> {
  if (!existsSync(join(commonDir, "objects/info/alternates"))) return [];
  const lines = splitLines(await gitOutside(root, ["count-objects", "--verbose"]));
  return lines.flatMap((line) => (line.startsWith("alternate: ") ? displayPath(line.slice("alternate: ".length)) : []));
}

/** Reads lines that each have a reference's name and its id. */
export function parseRefs(output: string): Refs {
  return Object.fromEntries(splitLines(output).map((line) => line.split(" ") as [string, string]));
}

/** With `mayCopy`, a file is copied if the two folders are on different file systems. */
async function linkFiles(from: string, to: string, wanted: RegExp, mayCopy: boolean): Promise<void> {
  const list = async (root: string): Promise<string[]> =>
    (await readdir(root, { recursive: true, withFileTypes: true }).catch(() => []))
      .filter((entry) => entry.isFile())
      .map((entry) => relative(root, join(entry.parentPath, entry.name)));
  const present = new Set(await list(to));
  const missing = (await list(from)).filter((path) => wanted.test(path) && !present.has(path));
  // git finds a pack by its index, so that comes last.
  for (const path of missing.sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")))) {
    // The user's git may have packed or pruned the file meanwhile. The fetch that follows gets what is then missing.
    await linkOrCopy(join(from, path), join(to, path), mayCopy).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
  }
}

export async function linkOrCopy(from: string, to: string, mayCopy: boolean = true): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  await link(from, to).catch(async ({ code }: NodeJS.ErrnoException) => {
    if (code === "EEXIST" || !mayCopy) return;
    await copyFile(from, `${to}.${process.pid}.tmp`);
    await rename(`${to}.${process.pid}.tmp`, to);
  });
}

/** Removes the stores that no worktree borrows from, and packs the others. */
export async function tidyObjectStores(home: Home): Promise<void> {
  for (const { name } of entriesOf(home.objectStores)) {
    const folder = join(home.objectStores, name);
    const removed = `${folder.replace(/\.removed$/, "")}.removed`;
    const isBorrower = ({ name: threadId }: { name: string }): boolean =>
      [home.worktrees, home.worktreeState].some((parent) => existsSync(join(parent, threadId)));
    const isUsed = folder !== removed && entriesOf(join(folder, "borrowers")).some(isBorrower);
    if (isUsed) {
      const env = {
        GIT_DIR: folder,
        GIT_CONFIG_GLOBAL: "/dev/null",
        ...settingVariables(hasPromisorPacks(folder) ? PARTIAL_SETTINGS : []),
      };
      await withGitIn(null, () => git(folder, ["-c", "gc.autoDetach=false", "gc", "--auto", "--quiet"], { env })).catch(
        () => {},
      );
      continue;
    }
    await withRepositoryLock(folder, async () => {
      if (folder !== removed && !entriesOf(join(folder, "borrowers")).some(isBorrower)) renameSync(folder, removed);
    });
    await rm(removed, { recursive: true, force: true });
  }
}
