/** Runs git without a shell, and without letting it prompt for anything. */
import { execaSync } from "execa";
import { ENV, type GitOptions, HOST_PATH, runProgram } from "./program.ts";

/** Returns the standard output. If git fails, the error's message ends with the last of what git printed. */
export function git(cwd: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return runProgram("git", cwd, args, options);
}

/** Like `git`, but returns null if the command fails. */
export function tryGit(cwd: string, args: readonly string[]): Promise<string | null> {
  return git(cwd, args).catch(() => null);
}

export function tryGitSync(cwd: string, args: readonly string[]): string | null {
  const result = execaSync("git", args, { cwd, env: { ...ENV, PATH: HOST_PATH }, reject: false });
  return result.failed ? null : result.stdout;
}

/** Returns null outside a repository, and on a detached HEAD. */
export async function currentBranch(folder: string): Promise<string | null> {
  return (await tryGit(folder, ["branch", "--show-current"])) || null;
}

/** Before the first commit, this is the empty tree. */
export async function lastCommitOf(root: string): Promise<string> {
  return (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) ?? git(root, ["mktree"]);
}

export async function isAncestor(folder: string, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(folder, ["merge-base", "--is-ancestor", ancestor, commit])) !== null;
}

/** Splits the output of a command that was given `-z`. */
export function splitNul(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** The ids that the output of `git cat-file --batch-check` reports as missing. */
export function parseMissing(output: string): string[] {
  return output.split("\n").flatMap((line) => /^(\w+) missing$/.exec(line)?.[1] ?? []);
}
