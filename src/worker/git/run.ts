/** Runs git, with no shell and no prompt. */
import { execa, execaSync } from "execa";
import { tail } from "../../protocol/text.ts";

const TIMEOUT_MS = 5 * 60_000;
const OUTPUT_LIMIT = 200_000_000;

/** A command that only reads takes no lock from the user's own git. */
const ENV = { GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", GIT_EDITOR: "true" };

export interface GitOptions {
  readonly input?: string;
  readonly env?: Record<string, string>;
  readonly signal?: AbortSignal | undefined;
}

/** Throws with git's own last words. */
export async function git(
  cwd: string,
  args: readonly string[],
  { input = "", env, signal }: GitOptions = {},
): Promise<string> {
  const result = await execa("git", args, {
    cwd,
    input,
    env: { ...ENV, ...env },
    timeout: TIMEOUT_MS,
    maxBuffer: OUTPUT_LIMIT,
    reject: false,
    // With no terminal, ssh fails instead of asking for a passphrase.
    detached: true,
    ...(signal && { cancelSignal: signal }),
  });
  if (!result.failed) return result.stdout;
  if (result.isCanceled) throw new Error(`git ${args[0]} was stopped, and may have run.`);
  if (result.code === "ENOENT") throw new Error("git is not installed on the machine, or the folder is gone.");
  const words = (result.stderr || result.stdout || result.shortMessage || "").replace(/\/\/[^/@\s]+@/g, "//");
  throw new Error(`git ${args[0]} said: ${tail(words.replace(/^hint:.*\n?/gm, "").trim(), 350)}`);
}

/** For a question whose answer may be no. */
export function askGit(cwd: string, args: readonly string[]): Promise<string | null> {
  return git(cwd, args).catch(() => null);
}

export function askGitSync(cwd: string, args: readonly string[]): string | null {
  const result = execaSync("git", args, { cwd, env: ENV, reject: false });
  return result.failed ? null : result.stdout;
}

/** Null outside a repository, and on no branch. */
export async function currentBranch(folder: string): Promise<string | null> {
  return (await askGit(folder, ["branch", "--show-current"])) || null;
}

export async function rootOf(folder: string): Promise<string> {
  const root = await askGit(folder, ["rev-parse", "--show-toplevel"]);
  if (root !== null) return root;
  await git(folder, ["version"]);
  throw new Error(
    "this folder is not a git repository, so there is nothing to compare it with. Ask pi to run `git init` and commit.",
  );
}

/** The output of a command that was given `-z`. */
export function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}
