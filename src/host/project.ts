export interface SandboxSettings {
  /** The patterns of the hosts that commands may connect to without a question: see sandbox-hosts.ts. */
  readonly hosts: readonly string[];
  /** The folders that commands may change, besides the thread's own. */
  readonly write: readonly string[];
}

/** A folder that pi works in, with its settings. */
export interface Project {
  readonly name: string;
  readonly folder: string;
  /** Each thread gets a git worktree and a branch, unless it asks for none. */
  readonly worktree: boolean;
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
