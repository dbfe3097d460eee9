/** Decides which uncommitted files of a shared folder have only this thread's changes. */
import type { ContentIds } from "../git/snapshots.ts";

/**
 * `own` is what the thread's files contained when it last changed them. `before` is null if no run has written since.
 * A file stays the thread's for as long as nobody else changes it, and becomes the thread's if a run changed it while it
 * had no changes of anyone else's.
 */
export function ownFiles(own: ContentIds, before: ContentIds | null, now: ContentIds): ContentIds {
  const isOwn = ([path, id]: [string, string]): boolean => {
    if (!before) return own[path] === id;
    return !Object.hasOwn(before, path) || own[path] === before[path] || own[path] === id;
  };
  return Object.fromEntries(Object.entries(now).filter(isOwn));
}
