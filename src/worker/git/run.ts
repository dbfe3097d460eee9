/** Runs git without a shell, and without letting it prompt for anything. */
import { execa, execaSync } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";

const TIMEOUT_MS = 5 * 60_000;
const OUTPUT_LIMIT = 200_000_000;
const ERROR_OUTPUT_SHOWN = 350;

/** Without optional locks, a command that only reads can never make the user's own git fail on a lock. */
const ENV = { ...INTERNAL_ENVIRONMENT, GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", GIT_EDITOR: "true" };

export interface GitOptions {
  readonly input?: string;
  readonly env?: Record<string, string>;
  readonly signal?: AbortSignal | undefined;
}

/** Returns the standard output. If git fails, the error's message ends with the last of what git printed. */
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
    // A detached process has no terminal, so ssh fails instead of asking for a passphrase.
    detached: true,
    ...(signal && { cancelSignal: signal }),
  });
  if (!result.failed) return result.stdout;
  if (result.isCanceled) throw new Error(`git ${args[0]} was stopped, and may have run.`);
  if (result.code === "ENOENT") throw new Error("git is not installed on the machine, or the folder is gone.");
  // A remote's URL can contain a user name and a password.
  const output = (result.stderr || result.stdout || result.shortMessage || "").replace(/\/\/[^/@\s]+@/g, "//");
  throw new Error(`git ${args[0]} said: ${endOfOutput(output.replace(/^hint:.*\n?/gm, "").trim())}`);
}

/**
 * The result starts at the beginning of a word, because a secret that was cut in two could no longer be found and
 * hidden.
 */
function endOfOutput(output: string): string {
  const cut = output.length - ERROR_OUTPUT_SHOWN;
  return cut <= 0 ? output : output.slice(Math.max(output.lastIndexOf(" ", cut), output.lastIndexOf("\n", cut)) + 1);
}

/** Like `git`, but returns null if the command fails. */
export function tryGit(cwd: string, args: readonly string[]): Promise<string | null> {
  return git(cwd, args).catch(() => null);
}

export function tryGitSync(cwd: string, args: readonly string[]): string | null {
  const result = execaSync("git", args, { cwd, env: ENV, reject: false });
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
  throw new Error(
    "this folder is not a git repository, so there is nothing to compare it with. Ask pi to run `git init` and commit.",
  );
}

/** Splits the output of a command that was given `-z`. */
export function splitNul(output: string): string[] {
  return output.split("\0").slice(0, -1);
}
