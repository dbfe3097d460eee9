/**
 * Spawning a program blocks a process of the worker's size for several milliseconds, which delays the results of every
 * thread. So spawns are delayed or shared where that is possible.
 */

/** A spawn that is not urgent waits for this long, so that the message which caused it reaches pi first. */
export const SPAWN_DELAY_MS = 400;

/**
 * Wraps `read` so that only one call runs for a folder at a time. All callers that arrive during a call share the next
 * one, so nobody receives a result that is older than their request.
 */
export function coalesceByFolder<T>(read: (folder: string) => Promise<T>): (folder: string) => Promise<T> {
  const queued = new Map<string, Promise<T>>();
  const latest = new Map<string, Promise<T>>();
  async function readAfter(earlier: Promise<T> | undefined, folder: string): Promise<T> {
    await Promise.allSettled([earlier]);
    queued.delete(folder);
    try {
      return await read(folder);
    } finally {
      if (!queued.has(folder)) latest.delete(folder);
    }
  }
  return (folder) => {
    const next = queued.get(folder) ?? readAfter(latest.get(folder), folder);
    queued.set(folder, next);
    latest.set(folder, next);
    return next;
  };
}
