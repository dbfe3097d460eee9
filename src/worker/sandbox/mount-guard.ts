/**
 * Notices when a running sandbox's mounts no longer enforce its rules. That happens when a program outside replaces a
 * protected file, as `git config` does, or creates a credential store or a socket where commands can see it.
 */
import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { visibleSockets } from "./mounts.ts";
import { identityOf } from "./paths.ts";
import type { Policy } from "./policy.ts";

/** Background processes run between commands too, and new sockets cause no event. */
const POLL_INTERVAL_MS = 2_000;

export class MountGuard {
  readonly #policy: Policy;
  readonly #sockets: readonly string[];
  readonly #identities: ReadonlyMap<string, string>;
  readonly #watchers: FSWatcher[] = [];
  #timer: NodeJS.Timeout | undefined;

  /** Create it before the mounts are made, so that no change can fall in between. */
  constructor(policy: Policy, paths: readonly string[], sockets: readonly string[]) {
    this.#policy = policy;
    this.#sockets = sockets;
    this.#identities = new Map(paths.map((path) => [path, identityOf(path)]));
  }

  /** Returns a path that has changed, or null if the mounts still hold. A file that was only removed hides nothing. */
  findChange(): string | null {
    const isProtected = (path: string): boolean => this.#policy.protections.some((each) => each.path === path);
    for (const [path, before] of this.#identities) {
      const now = identityOf(path);
      if (now !== before && (now !== "missing" || isProtected(path))) return path;
    }
    return visibleSockets(this.#policy).find((path) => !this.#sockets.includes(path)) ?? null;
  }

  start(onChange: (path: string) => void): void {
    const paths = this.#policy.protections.map(({ path }) => path);
    for (const [folder, inFolder] of Map.groupBy(paths, (path) => dirname(path))) {
      const onEvent = (event: string, name: string | null): void => {
        const path = inFolder.find((each) => basename(each) === name);
        if (path !== undefined && event === "rename" && this.#isReplaced(path)) onChange(path);
      };
      try {
        this.#watchers.push(watch(folder, { persistent: false }, onEvent).on("error", () => {}));
      } catch {
        // The system has run out of watches. The timer and the check before each command remain.
      }
    }
    this.#timer = setInterval(() => {
      const path = this.findChange();
      if (path !== null) onChange(path);
    }, POLL_INTERVAL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  #isReplaced(path: string): boolean {
    return identityOf(path) !== this.#identities.get(path);
  }
}
