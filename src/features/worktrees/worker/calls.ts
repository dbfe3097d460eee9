/** What the supervisor and a session process call in each other, to have a worktree prepared. */

export interface PrepareRequest {
  readonly projectFolder: string;
  /** The shell that pi's settings name. */
  readonly shellPath: string | undefined;
}

/** In the supervisor. It returns at once. */
export interface WorktreeCalls {
  requestWorktree(request: PrepareRequest): void;
}

/** In a session process that has no thread. */
export interface PrepareCalls {
  prepareWorktree(request: PrepareRequest): Promise<void>;
}
