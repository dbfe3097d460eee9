/**
 * Runs git, or a program that helps it, on the machine or in the thread's sandbox. It uses no shell, and lets nothing
 * prompt.
 */
import { closeSync, openSync, writeFileSync } from "node:fs";
import { execa, execaSync } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../host/processes.ts";
import { withCommandVariables } from "../secrets/command-variables.ts";
import { currentSandbox, type GitSandbox, isGitOutside } from "./confinement.ts";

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

const TIMEOUT_MS = 5 * 60_000;
const OUTPUT_LIMIT = 200_000_000;
const ERROR_OUTPUT_SHOWN = 350;

/** A session process later puts a `git` that runs in the sandbox on its own PATH. tiller's git must not find that one. */
export const HOST_PATH = process.env.PATH ?? "";

/** Without optional locks, a command that only reads can never make the user's own git fail on a lock. */
export const ENV = {
  ...INTERNAL_ENVIRONMENT,
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: "true",
  // A replacement object could make a diff show other content than a merge would take.
  GIT_NO_REPLACE_OBJECTS: "1",
  // See quoted-paths.ts.
  GIT_CONFIG_PARAMETERS: "'core.quotePath=true'",
};

/** For the commits that tiller makes to keep something, which must not fail where the user has set no identity. */
export const OWN_IDENTITY = {
  GIT_AUTHOR_NAME: "tiller",
  GIT_AUTHOR_EMAIL: "tiller@localhost",
  GIT_COMMITTER_NAME: "tiller",
  GIT_COMMITTER_EMAIL: "tiller@localhost",
};

export interface GitOptions {
  readonly input?: string;
  /** A file to read the input from, in place of `input`. It works only outside the sandbox. */
  readonly inputFile?: string;
  /** A file of tiller's that receives the standard output, which may then be binary and of any size. */
  readonly outputFile?: string;
  readonly env?: Record<string, string>;
  readonly signal?: AbortSignal | undefined;
  /** The cause of a failure may be on the standard output, as that of a push or of its hook is. */
  readonly explainsOnStdout?: boolean;
  /** Receives the standard error of a program that has succeeded. */
  readonly onStderr?: ((text: string) => void) | undefined;
}

type FullOptions = GitOptions & Required<Pick<GitOptions, "input" | "env">>;

interface Outcome {
  readonly ending: "succeeded" | "failed" | "stopped" | "missing" | "too-long";
  readonly stdout: string;
  readonly stderr: string;
}

/** Returns the standard output. If the program fails, the error's message ends with the last of what it printed. */
export async function runProgram(
  program: string,
  cwd: string,
  args: readonly string[],
  { input = "", env, onStderr, explainsOnStdout, ...rest }: GitOptions = {},
): Promise<string> {
  const sandbox = currentSandbox();
  const options = { ...rest, input, env: { ...ENV, ...env } };
  const { ending, stdout, stderr } = await (sandbox
    ? runInSandbox(sandbox, program, cwd, args, options)
    : runOnHost(program, cwd, args, options));
  if (ending === "succeeded") onStderr?.(stderr);
  if (ending === "succeeded") return stdout;
  const name = `${program} ${args[program === "git" && args[0] === "-c" ? 2 : 0]}`;
  if (ending === "stopped") throw new Error(`${name} was stopped, and may have run.`);
  if (ending === "too-long")
    throw new Error(`${name} printed over 200 MB. Ask pi to ignore or remove the largest files.`);
  if (ending === "missing") throw new Error(`${program} is not installed on the machine, or the folder is gone.`);
  const output = (explainsOnStdout && stdout !== stderr ? [stderr, stdout] : [stderr || stdout]).map((text) =>
    endOfOutput(
      withoutUserInfo(text)
        .replace(/^hint:.*\n?/gm, "")
        .trim(),
    ),
  );
  throw new Error(`${name} said: ${output.join("\n").trim()}`);
}

/** The project's hooks get its `env`, as its commands do. */
function runsHooks(program: string, args: readonly string[]): boolean {
  const command = args.find((arg, at) => arg !== "-c" && args[at - 1] !== "-c") ?? "";
  return program === "git" && !isGitOutside() && ["commit", "merge", "rebase", "checkout", "switch"].includes(command);
}

/** A remote's URL can contain a user name and a password. */
export function withoutUserInfo(output: string): string {
  return output.replace(/\/\/[^/@\s]+@/g, "//");
}

async function runOnHost(
  program: string,
  cwd: string,
  args: readonly string[],
  { input, inputFile, outputFile, env, signal }: FullOptions,
): Promise<Outcome> {
  const {
    failed,
    isCanceled,
    isMaxBuffer,
    code,
    stdout = "",
    stderr,
    shortMessage,
  } = await execa(program, args, {
    cwd,
    ...(inputFile === undefined ? { input } : { inputFile }),
    stdout: outputFile === undefined ? "pipe" : { file: outputFile },
    buffer: { stdout: outputFile === undefined },
    env: { ...(runsHooks(program, args) ? withCommandVariables({ PATH: HOST_PATH }) : { PATH: HOST_PATH }), ...env },
    timeout: TIMEOUT_MS,
    maxBuffer: OUTPUT_LIMIT,
    reject: false,
    // A detached process has no terminal, so ssh fails instead of asking for a passphrase.
    detached: true,
    ...(signal && { cancelSignal: signal }),
  });
  const failure = isMaxBuffer ? "too-long" : isCanceled ? "stopped" : code === "ENOENT" ? "missing" : "failed";
  return { ending: failed ? failure : "succeeded", stdout, stderr: stderr || stdout || (shortMessage ?? "") };
}

async function runInSandbox(
  sandbox: GitSandbox,
  program: string,
  cwd: string,
  args: readonly string[],
  { input, outputFile, env, signal }: FullOptions,
): Promise<Outcome> {
  const file = outputFile === undefined ? null : openSync(outputFile, "w");
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const limits = new AbortController();
  const anySignal = AbortSignal.any([limits.signal, signal ?? []].flat());
  // AbortSignal.timeout would stay in memory until it is due, and each turn runs git dozens of times.
  const timer = setTimeout(() => limits.abort(), TIMEOUT_MS).unref();
  let size = 0;
  const onOutput = (chunk: Buffer, stream: keyof typeof chunks): void => {
    try {
      if (file !== null && stream === "stdout") writeFileSync(file, chunk);
      else if ((size += chunk.length) > OUTPUT_LIMIT) limits.abort();
      else chunks[stream].push(chunk);
    } catch {
      // The disk is full.
      limits.abort();
    }
  };
  // A command that names its repository works on one of tiller's own.
  const options = { cwd, ownEnv: env, writesObjects: env.GIT_DIR === undefined, isCommand: runsHooks(program, args) };
  // After SIGKILL, git would leave its lock files behind.
  const code = await sandbox
    .run(program, args, { ...options, input, signal: anySignal, stopSignal: "SIGTERM", onOutput })
    .catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" || anySignal.aborted ? null : Promise.reject(error),
    )
    .finally(() => {
      clearTimeout(timer);
      if (file !== null) closeSync(file);
    });
  const failure =
    size > OUTPUT_LIMIT ? "too-long" : anySignal.aborted ? "stopped" : code === null ? "missing" : "failed";
  const text = (stream: Buffer[]): string =>
    Buffer.concat(stream)
      .toString()
      .replace(/\r?\n$/, "");
  const ending = code === 0 && !limits.signal.aborted ? "succeeded" : failure;
  return { ending, stdout: text(chunks.stdout), stderr: text(chunks.stderr) };
}

/**
 * The result starts at the beginning of a word, because a secret that was cut in two could no longer be found and
 * hidden.
 */
function endOfOutput(output: string): string {
  const cut = output.length - ERROR_OUTPUT_SHOWN;
  return cut <= 0 ? output : output.slice(Math.max(output.lastIndexOf(" ", cut), output.lastIndexOf("\n", cut)) + 1);
}
