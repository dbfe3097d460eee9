/** The promise of the latest operation on each project's repository. It never rejects. */
const latestOperations = new Map<string, Promise<unknown>>();

/** Runs operations that change one repository's branches or worktrees one at a time, within this process. */
export function withRepositoryLock<T>(projectFolder: string, operation: () => Promise<T>): Promise<T> {
  const result = (latestOperations.get(projectFolder) ?? Promise.resolve()).then(operation);
  const settled = result.catch(() => {});
  latestOperations.set(projectFolder, settled);
  return result;
}
