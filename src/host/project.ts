export interface SandboxSettings {
  /** The patterns of the hosts that commands may connect to without a question: see sandbox-hosts.ts. */
  readonly hosts: readonly string[];
  /** The folders that commands may change, besides the thread's own. */
  readonly write: readonly string[];
  /** The files and folders that commands may read, although they would be hidden. */
  readonly read?: readonly string[] | undefined;
  /** No setting asks for the sandbox, so the owner may let the project run without it where it cannot start. */
  readonly isDefault?: boolean | undefined;
}

/** A folder that pi works in, with its settings. */
export interface Project {
  readonly name: string;
  readonly folder: string;
  /** Each thread gets a git worktree and a branch, unless it asks for none. */
  readonly worktree: boolean;
  /** No setting has chosen `worktree`. */
  readonly isWorktreeDefault?: boolean | undefined;
  /** A tool call that can run or write something needs a person's approval. */
  readonly approvals: boolean;
  /** A request for approval that nobody answers is denied after this many minutes. */
  readonly approvalMinutes: number;
  /** In dollars, for each thread. 0 means no cap. */
  readonly spendCap: number;
  /** A shell command that prepares each new worktree, such as `npm ci`. */
  readonly setup?: string | undefined;
  /** The branch that new worktrees start from, after a fetch. Without it they start from the checked-out branch. */
  readonly base?: string | undefined;
  /** It is absent if commands run without a sandbox. */
  readonly sandbox?: SandboxSettings | undefined;
}
