/**
 * Notices when a running sandbox's mounts no longer enforce its rules. That happens when a program outside replaces a
 * protected file, as an editor does, or creates a credential store or a socket where commands can see it.
 */
import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { visibleSockets } from "./mounts.ts";
import { identityOf } from "../../host/paths.ts";
import type { Policy } from "./policy.ts";
import { accessTo } from "./rules.ts";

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

  /** The paths at which the mounts no longer hold. A secret file that was only removed shows nothing. */
  findChanges(): string[] {
    const changed = [...this.#identities].flatMap(([path, before]) => {
      const now = identityOf(path);
      return now !== before && (now !== "missing" || accessTo(this.#policy.rules, path) !== "secret") ? path : [];
    });
    return [...changed, ...visibleSockets(this.#policy).filter((path) => !this.#sockets.includes(path))];
  }

  start(check: () => void): void {
    const paths = this.#policy.protections.map(({ path }) => path);
    for (const [folder, inFolder] of Map.groupBy(paths, (path) => dirname(path))) {
      const onEvent = (event: string, name: string | null): void => {
        const path = inFolder.find((each) => basename(each) === name);
        if (path !== undefined && event === "rename" && this.#isReplaced(path)) check();
      };
      try {
        this.#watchers.push(watch(folder, { persistent: false }, onEvent).on("error", () => {}));
      } catch {
        // The system has run out of watches. The timer and the check before each command remain.
      }
    }
    this.#timer = setInterval(check, POLL_INTERVAL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  #isReplaced(path: string): boolean {
    return identityOf(path) !== this.#identities.get(path);
  }
}
