/** A folder that pi works in, with its settings. */
export interface Project {
  readonly name: string;
  readonly folder: string;
  /** Each thread gets a git worktree and a branch, unless it asks for none. */
  readonly worktree: boolean;
  readonly approvals: boolean;
  /** An approval that nobody answers is denied after this. */
  readonly approvalMinutes: number;
  /** In dollars, for each thread. 0 is none. */
  readonly spendCap: number;
}
