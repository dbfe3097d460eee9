/** Operations that change one repository's branches or worktrees run one at a time, across all session processes. */

/** Resolves to the function that releases the lock. */
type Acquire = (projectFolder: string) => Promise<() => void>;

/** For each project, a promise that resolves when the last in line releases the lock. */
const lastInLine = new Map<string, Promise<void>>();
let acquireFromSupervisor: Acquire | null = null;

/** A session process calls this once. Its locks are then held in the supervisor too. */
export function delegateRepositoryLocks(acquire: Acquire): void {
  acquireFromSupervisor = acquire;
}

export async function acquireRepositoryLock(projectFolder: string): Promise<() => void> {
  const earlier = lastInLine.get(projectFolder);
  const { promise, resolve: release } = Promise.withResolvers<void>();
  lastInLine.set(projectFolder, promise);
  await earlier;
  const releaseInSupervisor = await acquireFromSupervisor?.(projectFolder);
  return () => {
    releaseInSupervisor?.();
    release();
  };
}

export async function withRepositoryLock<T>(projectFolder: string, operation: () => Promise<T>): Promise<T> {
  const release = await acquireRepositoryLock(projectFolder);
  try {
    return await operation();
  } finally {
    release();
  }
}
