/**
 * Rebuilds a worktree from what worktree-export.ts has packed. Call it with git in the new worktree's sandbox. Nothing
 * of the source's git configuration or hooks arrives, and no program outside the sandbox opens the pack or a tar file.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { joinLines } from "../../../worker/git/quoted-paths.ts";
import { git, OWN_IDENTITY, runProgram } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { checkOutWorktree } from "../../../worker/git/worktree.ts";
import { type Contents, PARTS } from "./manifest.ts";

interface Import {
  readonly contents: Contents;
  readonly shared: readonly string[];
  /** It has the archive's parts, and the sandbox can read it. */
  readonly parts: string;
  /** pi's working directory. */
  readonly folder: string;
  readonly warn: (cause: string) => void;
  readonly signal: AbortSignal;
}

export async function unpackWorktree(repository: ThreadRepository, given: Import): Promise<void> {
  const { contents, shared, parts, folder, warn, signal } = given;
  const { path, branchRef } = repository;
  const { head, headRef, refs, stashes } = contents;
  const run = (args: readonly string[], input: string = ""): Promise<string> =>
    git(path, args, { input, signal, env: { ...OWN_IDENTITY, GIT_LITERAL_PATHSPECS: "1" } });
  const runOn = async (names: readonly string[], ...args: string[]): Promise<void> => {
    if (names.length > 0) await run(args, names.map((name) => `${name}\0`).join(""));
  };
  const extract = (part: string, into: string): Promise<string> =>
    runProgram("tar", path, ["-xpmf", join(parts, part), "--no-same-owner", "-C", into], { signal });
  const fromInput = ["--pathspec-from-file=-", "--pathspec-file-nul"];

  await runProgram("sh", path, ["-c", 'git index-pack --stdin < "$0"', join(parts, PARTS.objects)], { signal });
  const tips = [head, ...refs.map(([, id]) => id), ...stashes.map(([id]) => id)];
  const connectivity = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"];
  await run(connectivity, joinLines([...tips, ...shared.map((id) => `^${id}`)])).catch((error: unknown) => {
    throw new Error("its repository lacks older commits that the thread needs. Run `git fetch --unshallow` there.", {
      cause: error,
    });
  });
  for (const part of readdirSync(parts)) if (part.startsWith("lfs-")) await extract(part, join(path, ".git"));

  // The checkout is of the thread's branch, which gets its true commit afterwards.
  await run(["update-ref", branchRef, head]);
  await checkOutWorktree(repository, folder, warn);
  await run(["update-ref", "--no-deref", "HEAD", head]);
  // A branch of this machine's can be in the way of one of the thread's, as `fix` is of `fix/a`.
  const isInTheWay = (name: string): boolean =>
    refs.some(([own]) => own.startsWith(`${name}/`) || name.startsWith(`${own}/`));
  const removed = [branchRef, ...Object.keys(repository.state.givenRefs).filter(isInTheWay)];
  await run(["update-ref", "--no-deref", "--stdin"], joinLines(removed.map((name) => `delete ${name}`)));
  await run(["update-ref", "--no-deref", "--stdin"], joinLines(refs.map(([name, id]) => `update ${name} ${id}`)));
  if (headRef !== null) await run(["symbolic-ref", "HEAD", headRef]);
  for (const [id, message] of stashes)
    await run(["update-ref", "--create-reflog", "-m", message || "stash", "refs/stash", id]);

  // `git rm` also removes the folders that it empties, where the thread may now have a file.
  await runOn(contents.deleted, "rm", "--quiet", "--force", "--ignore-unmatch", ...fromInput);
  if (contents.deleted.length > 0) await run(["reset", "--quiet"]);
  if (existsSync(join(parts, PARTS.files))) await extract(PARTS.files, path);
  await run(["update-index", "--index-info"], joinLines(contents.staged));
  await runOn(contents.intendedToAdd, "add", "--intent-to-add", "--force", ...fromInput);
  await runOn(contents.assumedUnchanged, "update-index", "--assume-unchanged", "-z", "--stdin");
  await runOn(contents.skipped, "update-index", "--skip-worktree", "-z", "--stdin");
}
