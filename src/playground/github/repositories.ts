/** The bare git repositories behind the stand-in for GitHub. */
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";

export type MergeMethod = "merge" | "squash" | "rebase";

/** Each repository is identified by its `OWNER/NAME`. */
export interface Repositories {
  add(fullName: string, sourceFolder: string): void;
  has(fullName: string): boolean;
  remove(fullName: string): void;
  defaultBranch(fullName: string): string;
  setRef(fullName: string, ref: string, commit: string): void;
  /** Whether merging `commit` into the branch `base` would have conflicts. Always false before git 2.38. */
  conflicts(fullName: string, base: string, commit: string): boolean;
  /** The hunks of one of `changedFiles`. */
  patch(fullName: string, base: string, commit: string, path: string): string;
  /** The commit that a branch points at, or undefined if there is no such branch. */
  tip(fullName: string, branch: string): string | undefined;
  /** Copies a fork's commit into `fullName`, so that it can be compared and merged there. */
  fetch(fullName: string, fork: string, commit: string): void;
  contains(fullName: string, branch: string, commit: string): boolean;
  /** Whether the branch `base` has commits that `commit` lacks. */
  isBehind(fullName: string, base: string, commit: string): boolean;
  /** The commit that a branch, a tag or the start of a hash names, if any. */
  resolve(fullName: string, name: string): string | undefined;
  /** The files that `commit` has changed since it left the branch `base`. */
  changedFiles(fullName: string, base: string, commit: string): string[];
  /** Returns undefined if the commit has no such file. */
  read(fullName: string, commit: string, path: string): string | undefined;
  /** Returns false, and changes nothing, if there are conflicts. */
  merge(fullName: string, base: string, commit: string, method: MergeMethod, message: string): boolean;
}

/** The user's hooks, signing and identity must not apply to what the server does. */
const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "GitHub",
  GIT_AUTHOR_EMAIL: "github@example.invalid",
  GIT_COMMITTER_NAME: "GitHub",
  GIT_COMMITTER_EMAIL: "github@example.invalid",
};

/** Synchronous, so that a merge cannot interleave with another request. */
function git(cwd: string, ...args: string[]): string {
  return execaSync("git", args, { cwd, env: ENV, extendEnv: false }).stdout;
}

function tryGit(cwd: string, ...args: string[]): string | undefined {
  const { failed, stdout } = execaSync("git", args, { cwd, env: ENV, extendEnv: false, reject: false });
  return failed ? undefined : stdout;
}

export function openRepositories(root: string): Repositories {
  mkdirSync(root, { recursive: true });
  const pathOf = (fullName: string): string => join(root, `${fullName}.git`);
  return {
    add(fullName, sourceFolder): void {
      if (!/^[\w-]+\/[\w.-]+$/.test(fullName)) throw new Error(`${fullName} must have the form OWNER/NAME.`);
      rmSync(pathOf(fullName), { recursive: true, force: true });
      git(sourceFolder, "clone", "--bare", "--no-hardlinks", ".", pathOf(fullName));
    },
    has: (fullName) => existsSync(pathOf(fullName)),
    remove: (fullName) => rmSync(pathOf(fullName), { recursive: true, force: true }),
    defaultBranch: (fullName) => git(pathOf(fullName), "symbolic-ref", "--short", "HEAD"),
    setRef: (fullName, ref, commit) => void git(pathOf(fullName), "update-ref", ref, commit),
    conflicts(fullName, base, commit): boolean {
      const args = ["merge-tree", "--write-tree", `refs/heads/${base}`, commit];
      return (
        execaSync("git", args, { cwd: pathOf(fullName), env: ENV, extendEnv: false, reject: false }).exitCode === 1
      );
    },
    patch: (fullName, base, commit, path) =>
      git(pathOf(fullName), "diff", `refs/heads/${base}...${commit}`, "--", path).replace(/^[^]*?^(?=@@)/m, ""),
    tip: (fullName, branch) => tryGit(pathOf(fullName), "rev-parse", "--verify", `refs/heads/${branch}`),
    fetch: (fullName, fork, commit) => void git(pathOf(fullName), "fetch", pathOf(fork), commit),
    contains: (fullName, branch, commit) =>
      tryGit(pathOf(fullName), "merge-base", "--is-ancestor", commit, `refs/heads/${branch}`) !== undefined,
    isBehind: (fullName, base, commit) => git(pathOf(fullName), "rev-list", `${commit}..refs/heads/${base}`) !== "",
    resolve: (fullName, name) =>
      tryGit(pathOf(fullName), "rev-parse", "--verify", "--end-of-options", `${name}^{commit}`),
    changedFiles: (fullName, base, commit) =>
      git(pathOf(fullName), "diff", "--name-only", "-z", `refs/heads/${base}...${commit}`).split("\0").filter(Boolean),
    read: (fullName, commit, path) => tryGit(pathOf(fullName), "cat-file", "blob", `${commit}:${path}`),
    merge(fullName, base, commit, method, message): boolean {
      const clone = mkdtempSync(join(root, ".merge-"));
      try {
        git(clone, "clone", "--shared", `--branch=${base}`, pathOf(fullName), ".");
        const steps = {
          merge: [["merge", "--no-ff", "-m", message, commit]],
          squash: [
            ["merge", "--squash", commit],
            ["commit", "--allow-empty", "-m", message],
          ],
          rebase: [["rebase", base, commit]],
        }[method];
        if (!steps.every((args) => tryGit(clone, ...args) !== undefined)) return false;
        git(clone, "push", "origin", `HEAD:refs/heads/${base}`);
        return true;
      } finally {
        rmSync(clone, { recursive: true, force: true });
      }
    },
  };
}
