/**
 * Finds and packs all that a worktree has beyond the commits that the target has too. Call these with git in the
 * worktree's sandbox: only programs in there read a file's content, and they change nothing.
 */
import { join } from "node:path";
import { entriesOf, hasLinkAbove, inspect, isWithin } from "../../../host/paths.ts";
import { flatMapInSlices } from "../../../host/slices.ts";
import { describeOperation, operationInProgress } from "../../../worker/git/layout.ts";
import { OBJECT_ID, resolveInWorktree } from "../../../worker/git/publish.ts";
import { joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, runProgram, splitNul, tryGit } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { holdsSecrets } from "../../../worker/secrets/sources.ts";
import { listRepositories, SAVED_FILES } from "../../worktrees/worker/api.ts";
import { commitsIn, type Contents, PARTS } from "./manifest.ts";
import type { Sized } from "./transfer.ts";

const LFS_POINTER_BYTES = 1_024;

interface Files extends Pick<Contents, "files" | "deleted" | "assumedUnchanged" | "skipped"> {
  readonly secrets: string[];
  readonly sizes: Sized[];
}

async function listNames(folder: string, command: string, ...flags: string[]): Promise<string[]> {
  return splitNul(await git(folder, [command, "-z", ...flags]));
}

function filterInSlices(names: readonly string[], isWanted: (name: string) => boolean): Promise<string[]> {
  return flatMapInSlices(names, (name) => (isWanted(name) ? [name] : []));
}

/** A repository inside the worktree is listed as one folder, and needs its empty folders too. */
function withContents(root: string, name: string): string[] {
  const isFolder = inspect(join(root, name))?.isDirectory() === true;
  const inside = isFolder ? entriesOf(join(root, name)) : [];
  return [name, ...inside.flatMap((entry) => withContents(root, join(name, entry.name)))];
}

/** The files that a checkout of the last commit would not give, or not as they are. */
export async function findFiles({ path }: ThreadRepository): Promise<Files> {
  const statsOf = (name: string): ReturnType<typeof inspect> =>
    isWithin(join(path, name), path) && !hasLinkAbove(path, name) ? inspect(join(path, name)) : null;
  const isPresent = (name: string): boolean => statsOf(name)?.isDirectory() === false;
  // Unlike `git diff`, this takes no lock, on which a command of pi's could fail.
  const status = await listNames(path, "status", "--porcelain", "--no-renames", "--ignore-submodules=all", "-uno");
  const changed = status.map((line) => line.slice("XY ".length));
  const others = await listNames(path, "ls-files", "--others", "--exclude-standard");
  const tagged = await listNames(path, "ls-files", "-v");
  const withTag = (tag: RegExp): string[] =>
    tagged.flatMap((line) => (tag.test(line) && isPresent(line.slice(2)) ? line.slice(2) : []));
  // git reports no change to these two kinds of file, nor a change of permissions.
  const [assumedUnchanged, skipped] = [withTag(/^[a-z]/), withTag(/^S/i)];
  // The worktree's folder was made with the same umask as the files that git checked out.
  const usualMode = (inspect(path)?.mode ?? 0) & 0o777;
  const hasOwnMode = (name: string): boolean => {
    const stats = inspect(join(path, name));
    return stats?.isFile() === true && ![usualMode, usualMode & 0o666].includes(stats.mode & 0o777);
  };
  const withOwnMode = await filterInSlices(
    tagged.map((line) => line.slice(2)),
    (name) => hasOwnMode(name) && isPresent(name),
  );
  const untracked = await flatMapInSlices(others, (name) =>
    statsOf(name) ? withContents(path, name.replace(/\/$/, "")) : [name],
  );
  const unreadable = [...changed, ...untracked].find((name) => name.includes("\ufffd") && !statsOf(name));
  if (unreadable !== undefined) throw new Error(`the name of ${unreadable} is not in UTF-8. Ask pi to rename it.`);
  const deleted = await filterInSlices(changed, (name) => !isPresent(name));
  const all = [
    ...new Set([
      ...(await filterInSlices(changed, isPresent)),
      ...untracked,
      ...assumedUnchanged,
      ...skipped,
      ...withOwnMode,
    ]),
  ];
  const secrets = await filterInSlices(
    all,
    (name) => statsOf(name)?.isFile() === true && holdsSecrets(join(path, name)),
  );
  const files = await filterInSlices(all, (name) => !secrets.includes(name) && statsOf(name)?.isSocket() === false);
  const sizes = await flatMapInSlices(files, (name): Sized[] => [[name, statsOf(name)?.size ?? 0]]);
  return { files, deleted, assumedUnchanged, skipped, secrets, sizes };
}

export function listIgnored({ path }: ThreadRepository): Promise<string[]> {
  return listNames(path, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory");
}

/** Throws if the worktree has work that a move cannot carry. */
async function refuseUnmovable({ path }: ThreadRepository): Promise<void> {
  const operation = operationInProgress(path);
  if (operation) throw new Error(describeOperation(operation));
  if (inspect(join(path, SAVED_FILES)))
    throw new Error(
      "an unfinished setup has set some of the thread's files aside. Have pi run a command, which finishes it.",
    );
  const linked = (await git(path, ["worktree", "list", "--porcelain"])).split("\n\n").slice(1);
  if (linked.some((entry) => entry !== "" && !/^prunable/m.test(entry)))
    throw new Error("the thread's repository has another working tree. Ask pi to commit its work and remove it.");
  const moved = await listNames(path, "diff", "--name-only", "--ignore-submodules=none");
  for (const name of (await listRepositories(path)).present.slice(1)) {
    const own = ["rev-list", "-1", "HEAD", "--branches", "--glob=refs/stash*", "--not", "--remotes"];
    const folder = join(path, name);
    if (moved.includes(name) || (await git(folder, ["status", "--porcelain"])) || (await git(folder, own)))
      throw new Error(
        `the submodule ${name} has changes or commits that exist only here. Ask pi to commit and push them, and to stage the submodule.`,
      );
  }
}

/** The references that the thread has made or changed. What it has only fetched can be fetched again. */
async function findOwnRefs(
  { path, state, branchRef }: ThreadRepository,
  headRef: string | null,
): Promise<Contents["refs"]> {
  const lines = splitLines(await git(path, ["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]));
  const changed = lines.flatMap((line): Contents["refs"] => {
    const [name = "", id = "", symbolic] = line.split(" ");
    const isOwn = name === branchRef || name === headRef || id !== state.givenRefs[name];
    return isOwn && !symbolic && name !== "refs/stash" ? [[name, id]] : [];
  });
  const branches = changed.flatMap(([name]) => /^refs\/heads\/(.+)/.exec(name)?.[1] ?? []);
  const isWanted = (name: string): boolean => {
    const remoteBranch = /^refs\/remotes\/[^/]+\/(.+)/.exec(name)?.[1];
    return remoteBranch === undefined || [...branches, state.upstream?.branch].includes(remoteBranch);
  };
  return changed.filter(([name]) => isWanted(name));
}

async function findStaged(path: string): Promise<string[]> {
  const flags = ["--cached", "--no-renames", "--no-abbrev", "--ita-invisible-in-index", "--ignore-submodules=none"];
  const changes = splitLines(await git(path, ["diff-index", ...flags, "HEAD", "--"]));
  // A file with a conflict has the mode 0 here, which removes it before its stages are added.
  const entries = changes.map((line) => line.replace(/^:\d+ (\d+) \w+ (\w+) \w+\t/, "$1 $2 0\t"));
  return [...entries, ...splitLines(await git(path, ["ls-files", "--unmerged"]))];
}

/** The LFS objects that these git objects point to, in each folder that has some of them. */
async function findLfsObjects({ path, store }: ThreadRepository, revisions: string): Promise<LfsObjects[]> {
  const roots = [join(path, ".git"), store.folder].filter((root) => entriesOf(join(root, "lfs/objects")).length > 0);
  if (roots.length === 0) return [];
  const flags = [
    "--objects",
    "--no-object-names",
    "--missing=allow-promisor",
    `--filter=blob:limit=${LFS_POINTER_BYTES}`,
  ];
  const ids = await git(path, ["rev-list", ...flags, "--stdin"], { input: revisions });
  const types = await git(path, ["cat-file", "--batch-check=%(objecttype) %(objectname)"], { input: `${ids}\n` });
  const blobs = splitLines(types).flatMap((line) => /^blob (\w+)$/.exec(line)?.[1] ?? []);
  const contents = await git(path, ["cat-file", "--batch"], { input: joinLines(blobs) });
  const pointers = contents.matchAll(/^oid sha256:((\w\w)(\w\w)[\da-f]{60})$/gm);
  const wanted = new Set(Array.from(pointers, ([, id, first, second]) => `lfs/objects/${first}/${second}/${id}`));
  return roots
    .map((root) => ({ root, names: [...wanted].filter((name) => inspect(join(root, name)) && wanted.delete(name)) }))
    .filter(({ names }) => names.length > 0);
}

interface LfsObjects {
  readonly root: string;
  readonly names: readonly string[];
}

export interface Survey {
  readonly contents: Contents;
  readonly secrets: string[];
  /** The input of `git pack-objects --revs`. */
  readonly revisions: string;
  readonly lfs: readonly LfsObjects[];
  readonly sizes: readonly Sized[];
}

export async function surveyWorktree(
  repository: ThreadRepository,
  shared: readonly string[],
  kept: string[],
): Promise<Survey> {
  const { path, state } = repository;
  await refuseUnmovable(repository);
  const head = await resolveInWorktree(repository, "HEAD");
  if (head === null)
    throw new Error("the branch that is checked out has no commit. Ask pi to commit or switch branches.");
  const headRef = await tryGit(path, ["symbolic-ref", "--quiet", "HEAD"]);
  const [refs, staged] = [await findOwnRefs(repository, headRef), await findStaged(path)];
  const stashes = splitLines(await git(path, ["stash", "list", "--format=%H %gs"]))
    .map((line): Contents["stashes"][number] => [line.replace(/ .*/, ""), line.replace(/^\w+ /, "")])
    .reverse();
  const intendedToAdd = await listNames(path, "diff", "--name-only", "--no-renames", "--diff-filter=A");
  const { secrets, sizes, ...files } = await findFiles(repository);

  const blobs = staged.flatMap((line) => /^1[02]\d{4} (\w+)/.exec(line)?.[1] ?? []);
  const named = await git(path, ["rev-list", "--no-walk", "--ignore-missing", ...commitsIn(state), "--"]);
  const tips = [
    head,
    ...refs.map(([, id]) => id),
    ...stashes.map(([id]) => id),
    ...blobs,
    ...kept,
    ...splitLines(named),
  ];
  const revisions = joinLines([...tips, ...shared.filter((id) => OBJECT_ID.test(id)).map((id) => `^${id}`)]);
  const usage = ["rev-list", "--objects", "--disk-usage", "--missing=allow-promisor", "--stdin"];
  const lfs = await findLfsObjects(repository, revisions);
  const lfsSizes = lfs.flatMap(({ root, names }) => names.map((name) => inspect(join(root, name))?.size ?? 0));
  return {
    contents: {
      ...files,
      head,
      headRef,
      refs,
      kept,
      stashes,
      staged,
      intendedToAdd: intendedToAdd.filter((name) => !secrets.includes(name)),
    },
    secrets,
    revisions,
    lfs,
    sizes: [
      ...sizes,
      ["its commits", Number(await git(path, usage, { input: revisions }))],
      ["its LFS files", lfsSizes.reduce((sum, bytes) => sum + bytes, 0)],
    ],
  };
}

/** Writes the worktree's parts of the archive to `folder`. */
export async function packWorktree(
  { path }: ThreadRepository,
  { contents, revisions, lfs }: Survey,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const tar = (root: string, names: readonly string[], part: string): Promise<string> =>
    runProgram("tar", path, ["-cf", "-", "-C", root, "--no-recursion", "--null", "-T", "-"], {
      input: names.map((name) => `./${name}\0`).join(""),
      outputFile: join(folder, part),
      // macOS would add a second file for each file's attributes.
      env: { COPYFILE_DISABLE: "1" },
      signal,
    });
  const flags = ["--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-promisor"];
  await git(path, ["pack-objects", ...flags], { input: revisions, outputFile: join(folder, PARTS.objects), signal });
  if (contents.files.length > 0) await tar(path, contents.files, PARTS.files);
  for (const [index, { root, names }] of lfs.entries()) await tar(root, names, PARTS.lfs(index));
}
