/**
 * No mount can protect a symbolic link, or a path that does not exist and can have no placeholder. Such a path is watched
 * instead: if a command changes it, the sandbox ends, and the path is put back as it was.
 */
import { readlinkSync, renameSync, symlinkSync } from "node:fs";
import { inspect } from "../../host/paths.ts";
import { SET_ASIDE } from "./exposed-paths.ts";
import type { Policy } from "./policy.ts";

export class WatchedPaths {
  /** What each path was when the sandbox started. See `stateOf`. */
  readonly #states: Map<string, string | null>;
  readonly #accepted = new Set<string>();

  constructor({ protections }: Policy) {
    const paths = protections.flatMap(({ path, ifMissing }) => (ifMissing === "watch" ? path : []));
    this.#states = new Map(paths.map((path) => [path, stateOf(path)]));
  }

  /** Whether the path is a missing file of the working tree, which the user may create at any time. */
  isUsersToCreate(path: string): boolean {
    return this.#states.get(path) === null && !path.includes("/.git/");
  }

  has(path: string): boolean {
    return this.#states.has(path);
  }

  isAccepted(path: string): boolean {
    return this.#accepted.has(path);
  }

  /** The user has created the file, so it stays. */
  accept(path: string): void {
    this.#accepted.add(path);
  }

  /** Call it when the sandbox has ended. Returns the new names of what was in the way. */
  putBack(): string[] {
    return [...this.#states].flatMap(([path, before]) => {
      const now = stateOf(path);
      if (now === before || this.#accepted.has(path)) return [];
      if (now !== null) renameSync(path, path + SET_ASIDE);
      if (before) symlinkSync(before, path);
      return now === null ? [] : path + SET_ASIDE;
    });
  }
}

/** A link's target, null if nothing is at the path, or "" for anything else. */
function stateOf(path: string): string | null {
  const stats = inspect(path);
  return stats && (stats.isSymbolicLink() ? readlinkSync(path) : "");
}
