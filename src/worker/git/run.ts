/** Runs git without a shell, and without letting it prompt for anything. */
import { execaSync } from "execa";
import { currentSandbox } from "./confinement.ts";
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

export async function rootOf(folder: string): Promise<string> {
  const root = await tryGit(folder, ["rev-parse", "--show-toplevel"]);
  if (root !== null) return root;
  // If git is missing or the folder is gone, this throws the more accurate error.
  await git(folder, ["version"]);
  const fix = currentSandbox()
    ? "Run `git init` on the machine, and use /clear."
    : "Ask pi to run `git init` and commit.";
  throw new Error(`this folder is not a git repository, so there is nothing to compare it with. ${fix}`);
}

export async function isAncestor(folder: string, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(folder, ["merge-base", "--is-ancestor", ancestor, commit])) !== null;
}

/** Splits the output of a command that was given `-z`. */
export function splitNul(output: string): string[] {
  return output.split("\0").slice(0, -1);
}
