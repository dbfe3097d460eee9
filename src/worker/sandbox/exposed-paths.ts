/**
 * The user's own git can replace or remove a protected file, as a checkout does, and the kernel then drops the mount that
 * protected it. That must not end the commands that are running. They go on, while the path is watched: it may have only
 * what git's index has, or what it had when the sandbox started. Anything else may be a command's, and is set aside.
 */
import { createHash } from "node:crypto";
import { readFileSync, renameSync } from "node:fs";
import { join, relative } from "node:path";
import { filesUnder, hasLinkAbove, inspect, isWithin, stampOf } from "../../host/paths.ts";
import type { GitLayout } from "../git/layout.ts";
import type { Policy } from "./policy.ts";
import { accessTo } from "./rules.ts";

/** git writes its index when it has finished with the working tree. */
const GIT_RECENT_MS = 5_000;
const HASHED = { files: 500, bytes: 1024 * 1024 };
export const SET_ASIDE = ".unverified";

/** Returns the files at or under the paths that differ from the index, untracked and ignored ones included. */
export type ListUncommitted = (repository: GitLayout, paths: readonly string[]) => Promise<string[]>;

export class ExposedPaths {
  readonly #policy: Policy;
  readonly #listUncommitted: ListUncommitted;
  readonly #paths = new Set<string>();
  readonly #hashesAtStart: ReadonlyMap<string, string>;
  #checked = "";

  constructor(policy: Policy, listUncommitted: ListUncommitted) {
    this.#policy = policy;
    this.#listUncommitted = listUncommitted;
    const files = policy.protections.flatMap(({ path }) => (/\.git(\/|$)/.test(path) ? [] : filesUnder(path)));
    this.#hashesAtStart = new Map(files.slice(0, HASHED.files).map((file) => [file, hashOf(file)]));
  }

  /** Returns false if the change is not one that git has made, so that the sandbox must end. */
  tolerate(path: string): boolean {
    const { repository, rules, substitutes } = this.#policy;
    if (this.#paths.has(path) || substitutes.has(path)) return true;
    if (!repository || !isWithin(path, repository.root) || accessTo(rules, path) === "secret") return false;
    const indexAge = Date.now() - (inspect(join(repository.gitDir, "index"))?.mtimeMs ?? 0);
    // `git clean` removes a folder without writing the index.
    const wasFolderRemoved = !inspect(path) && !this.#hashesAtStart.has(path);
    const isSocket = inspect(path)?.isSocket() === true;
    if (isSocket || !(this.#isGitAtWork || indexAge < GIT_RECENT_MS || wasFolderRemoved)) return false;
    for (const each of this.#policy.protections) if (isWithin(each.path, path)) this.#paths.add(each.path);
    return true;
  }

  get #isGitAtWork(): boolean {
    return inspect(join(this.#policy.repository?.gitDir ?? "/", "index.lock")) !== null;
  }

  /** Returns the files that a command may have written. With `isFinal`, it does not wait for the user's git to finish. */
  async findForeignFiles(isFinal: boolean): Promise<string[]> {
    const { repository } = this.#policy;
    const stamp = (): string =>
      [...this.#paths]
        .flatMap(filesUnder)
        .map((file) => file + stampOf(inspect(file)))
        .join();
    const before = stamp();
    if (!repository || before === this.#checked || (this.#isGitAtWork && !isFinal)) return [];
    const uncommitted = before === "" ? [] : await this.#listUncommitted(repository, [...this.#paths]);
    const foreign = uncommitted.filter(
      (file) =>
        inspect(file) &&
        !file.endsWith(SET_ASIDE) &&
        !file.endsWith("/.gitignore") &&
        hashOf(file) !== this.#hashesAtStart.get(file),
    );
    if (foreign.length === 0) this.#checked = before;
    return !isFinal && this.#isGitAtWork ? [] : foreign;
  }

  /** Call it when the sandbox has ended. Returns the new names. */
  setAside(files: readonly string[]): string[] {
    const root = this.#policy.repository?.root ?? "/";
    const movable = files.filter((file) => inspect(file) && !hasLinkAbove(root, relative(root, file)));
    for (const file of movable) renameSync(file, file + SET_ASIDE);
    return movable.map((file) => file + SET_ASIDE);
  }
}

function hashOf(file: string): string {
  const stats = inspect(file);
  return stats?.isFile() && stats.size <= HASHED.bytes
    ? createHash("sha256").update(readFileSync(file)).digest("hex")
    : stampOf(stats);
}
