/**
 * Decides where git runs. A repository's hooks, filters and configuration can name programs, so for a sandboxed thread
 * every git command runs in the sandbox, unless its caller uses `gitOutside`.
 */
import { AsyncLocalStorage } from "node:async_hooks";

/** What this folder needs of worker/sandbox/sandbox.ts. */
export interface GitSandbox {
  run(
    program: string,
    args: readonly string[],
    options: {
      readonly cwd: string;
      readonly ownEnv: Readonly<Record<string, string>>;
      readonly isCommand: boolean;
      readonly writesObjects: boolean;
      readonly input: string;
      readonly signal: AbortSignal;
      readonly stopSignal: NodeJS.Signals;
      readonly onOutput: (chunk: Buffer, stream: "stdout" | "stderr") => void;
    },
  ): Promise<number>;
  companion(changes: { readonly alsoWritable: string }): GitSandbox;
  withVariant<T>(changes: SandboxChanges, use: (sandbox: GitSandbox) => Promise<T>): Promise<T>;
}

/**
 * What a sandbox may do to the folder that it is for.
 * - `worktree`: change everything, because the folder is the thread's own repository.
 * - `edit`: change the user's files, but neither git's folder nor what git or pi runs outside the sandbox.
 * - `commit`: like `edit`, and change git's folder apart from its hooks and configuration.
 * - `checkout`: like `commit`, and change all files of the working tree. It needs the owner's consent.
 * - `read`: change nothing.
 */
export type FolderRights = "worktree" | "edit" | "commit" | "checkout" | "read";

interface SandboxChanges {
  readonly rights: FolderRights;
  readonly root?: string;
  readonly folder?: string;
}

const scoped = new AsyncLocalStorage<{ readonly sandbox: GitSandbox | null }>();
let ofProcess: GitSandbox | null = null;

export function currentSandbox(): GitSandbox | null {
  return (scoped.getStore() ?? { sandbox: ofProcess }).sandbox;
}

/** Whether git runs in the user's repository and with their credentials, rather than where the thread's commands do. */
export function isGitOutside(): boolean {
  return scoped.getStore()?.sandbox === null;
}

/** For a process that serves one thread. */
export function confineGit(sandbox: GitSandbox | null): void {
  ofProcess = sandbox;
}

/** For a process that serves several threads. */
export function withGitIn<T>(sandbox: GitSandbox | null, use: () => Promise<T>): Promise<T> {
  return scoped.run({ sandbox }, use);
}

/** Runs `use` with git in a second sandbox that has other rules. For a thread without a sandbox, it just runs `use`. */
export function withGitInVariant<T>(changes: SandboxChanges, use: () => Promise<T>): Promise<T> {
  return currentSandbox()?.withVariant(changes, (variant) => withGitIn(variant, use)) ?? use();
}
