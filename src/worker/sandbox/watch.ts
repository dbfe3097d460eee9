/** Watches the paths that a running sandbox's mounts do not protect, or have stopped protecting. */
import { createHash } from "node:crypto";
import { readFileSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { filesUnder, hasLinkAbove, inspect, isWithin, stampOf } from "../../host/paths.ts";
import { describeError } from "../../protocol/text.ts";
import type { GitLayout } from "../git/layout.ts";
import { accessTo, type Policy } from "./policy.ts";
import type { RunningSandbox } from "./start.ts";

const CHECK_INTERVAL_MS = 200;
/** A change to a protected path is noticed within this time, unless the system has run out of file watches. */
const NOTICE_MS = 500;

/** Tells the thread something. */
export type Warn = (cause: string) => void;

export class SandboxWatch {
  /** Why new commands need a new sandbox, although this one still runs the earlier ones. It is null until then. */
  retiredBecause: string | null = null;
  /** Resolves when the sandbox has ended, and nothing that it may have written to an exposed path is left there. */
  readonly done: Promise<void>;
  readonly #running: RunningSandbox;
  readonly #exposed: ExposedPaths;
  readonly #watched: WatchedPaths;
  readonly #warn: Warn;
  #timer: NodeJS.Timeout | undefined;

  constructor(running: RunningSandbox, listUncommitted: ListUncommitted, warn: Warn) {
    this.#running = running;
    this.#exposed = new ExposedPaths(running.policy, listUncommitted);
    this.#watched = new WatchedPaths(running.policy);
    this.#warn = warn;
    running.launch.guard?.start(() => this.check());
    this.done = running.ended.then(() => this.#finish());
  }

  /** Ends or retires the sandbox if its rules have stopped holding. */
  check(): void {
    const { agent, launch } = this.#running;
    const changed = agent.endCause === null ? (launch.guard?.findChanges() ?? []) : [];
    if (changed.length === 0) return;
    const fatal = changed.find((path) => !this.#tolerate(path));
    const cause = `the protected path ${fatal ?? changed[0]} was changed`;
    if (fatal === undefined) return this.#retire(cause);
    const commands = agent.listCommands();
    agent.kill(cause);
    if (commands.length > 0)
      this.#warn(`The sandbox had to restart, because ${cause}. These ended: ${commands.join("; ")}`);
  }

  #tolerate(path: string): boolean {
    if (!this.#watched.has(path)) return this.#exposed.tolerate(path);
    if (this.#watched.isAccepted(path)) return true;
    const isUsers =
      this.#watched.isUsersToCreate(path) &&
      (this.#running.agent.wasIdleFor(NOTICE_MS) || this.#exposed.tolerate(path));
    if (isUsers) this.#watched.accept(path);
    return isUsers;
  }

  #retire(cause: string): void {
    if (this.retiredBecause !== null) return;
    this.retiredBecause = cause;
    const { agent } = this.#running;
    const poll = async (): Promise<void> => {
      const foreign = await this.#exposed.findForeignFiles(false);
      if (foreign.length > 0) agent.kill(`${foreign[0]} was changed while it was not protected`);
      else if (agent.isIdle) agent.kill(cause);
      else this.#timer = setTimeout(() => void poll(), CHECK_INTERVAL_MS);
    };
    void poll();
  }

  async #finish(): Promise<void> {
    clearTimeout(this.#timer);
    this.#running.launch.guard?.stop();
    const foreign = this.retiredBecause === null ? [] : await this.#exposed.findForeignFiles(true);
    const names = [...this.#exposed.setAside(foreign), ...this.#watched.putBack()];
    const { listingFailure } = this.#exposed;
    const doubt = listingFailure === null ? "" : `, and git could not tell whether they are yours (${listingFailure})`;
    if (names.length > 0)
      this.#warn(
        `A command may have written files that git or pi runs outside the sandbox${doubt}. They were renamed so that nothing runs them: ${names.join(", ")}. If they are yours, rename them back.`,
      );
  }
}

/**
 * No mount can protect a symbolic link, or a path that does not exist and can have no placeholder. Such a path is
 * watched instead: if a command changes it, the sandbox ends, and the path is put back as it was.
 */
class WatchedPaths {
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

/** git writes its index when it has finished with the working tree. */
const GIT_RECENT_MS = 5_000;
const HASHED = { files: 500, bytes: 1024 * 1024 };
const SET_ASIDE = ".unverified";

/** Returns the files at or under the paths that differ from the index, untracked and ignored ones included. */
type ListUncommitted = (repository: GitLayout, paths: readonly string[]) => Promise<string[]>;

/**
 * The user's own git can replace or remove a protected file, as a checkout does, and the kernel then drops the mount
 * that protected it. That must not end the commands that are running. They go on, while the path is watched: it may
 * have only what git's index has, or what it had when the sandbox started. Anything else may be a command's, and is set
 * aside.
 */
class ExposedPaths {
  /** Why git could not list the uncommitted files, if its last attempt failed. */
  listingFailure: string | null = null;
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
    const uncommitted = before === "" ? [] : await this.#listSuspects(repository);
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

  /** The files that differ from git's index. If git cannot tell, that may be any of them. */
  async #listSuspects(repository: GitLayout): Promise<string[]> {
    this.listingFailure = null;
    try {
      return await this.#listUncommitted(repository, [...this.#paths]);
    } catch (error) {
      this.listingFailure = describeError(error);
      return [...new Set([...this.#paths].flatMap(filesUnder))];
    }
  }

  /** Call it when the sandbox has ended. Returns the new names. */
  setAside(files: readonly string[]): string[] {
    const root = this.#policy.repository?.root ?? "/";
    const movable = files.filter((file) => inspect(file) && !hasLinkAbove(root, relative(root, file)));
    for (const file of movable) renameSync(file, file + SET_ASIDE);
    return movable.map((file) => file + SET_ASIDE);
  }
}

/** A file that is large or cannot be read is known by its stamp instead. */
function hashOf(file: string): string {
  const stats = inspect(file);
  if (!stats?.isFile() || stats.size > HASHED.bytes) return stampOf(stats);
  try {
    return createHash("sha256").update(readFileSync(file)).digest("hex");
  } catch {
    return stampOf(stats);
  }
}
