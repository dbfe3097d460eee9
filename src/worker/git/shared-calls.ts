/** Starting a program blocks a process of this size for several milliseconds, and with it every thread's results. */

/** One that can wait lets the message go first. */
export const SPAWN_DELAY_MS = 100;

/** One look at a folder at a time. All who ask meanwhile share the next, so none is given what was seen before it asked. */
export function sharedByFolder<T>(look: (folder: string) => Promise<T>): (folder: string) => Promise<T> {
  const unstarted = new Map<string, Promise<T>>();
  const latest = new Map<string, Promise<T>>();
  async function after(earlier: Promise<T> | undefined, folder: string): Promise<T> {
    await Promise.allSettled([earlier]);
    unstarted.delete(folder);
    try {
      return await look(folder);
    } finally {
      if (!unstarted.has(folder)) latest.delete(folder);
    }
  }
  return (folder) => {
    const next = unstarted.get(folder) ?? after(latest.get(folder), folder);
    unstarted.set(folder, next);
    latest.set(folder, next);
    return next;
  };
}
