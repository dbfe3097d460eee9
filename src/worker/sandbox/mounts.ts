/** Turns a sandbox's rules into bubblewrap's mounts, and notices when those no longer hold. */
import { type FSWatcher, readFileSync, rmSync, watch } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { identityOf, inspect, isWithin, realPath } from "../../host/paths.ts";
import { accessTo, foldersToPin, isHidden, pathsWith, type Policy, type Rule, rulesFor, sortRules } from "./policy.ts";

const TEMPORARY_FOLDERS = ["/tmp", "/var/tmp"];

interface Mounts {
  readonly args: readonly string[];
  /** The paths at which the sandbox shows the host's own file or folder. */
  readonly bound: readonly string[];
  /** The paths at which a mount, or the absence of a file, is all that enforces a rule. */
  readonly guarded: readonly string[];
}

export function planMounts(policy: Policy, sockets: readonly string[]): Mounts {
  const pinned = foldersToPin(policy.rules);
  const watched = policy.protections.flatMap(({ path, ifMissing }) => (ifMissing === "watch" ? path : []));
  const mounted = policy.rules.filter(({ path }) => !watched.includes(path));
  const rules = sortRules([...mounted, ...rulesFor("writable", pinned), ...rulesFor("secret", sockets)]);
  const visible = pathsWith(rules, "readable", "writable");
  const masked = pathsWith(rules, "secret").filter((path) => !isHidden(rules, dirname(path)));
  const replacements = replacementsOf(policy);
  const emptied: string[] = [];
  const empty = (path: string): string[] => (emptied.push(path), ["--tmpfs", path]);

  const argsFor = ({ path, access }: Rule): string[] => {
    switch (access) {
      case "writable":
        return ["--bind", path, path];
      case "protected":
        return ["--ro-bind", path, path];
      case "readable":
        // A program finds the rest of its installation from its real path, so a link must stay a link.
        return realPath(path) === path ? ["--ro-bind-try", path, path] : ["--symlink", realPath(path), path];
      case "shared":
      case "secret": {
        const [stats, replacement] = [inspect(path), replacements.get(path)];
        if (stats && replacement !== undefined) return replacement ? ["--bind", replacement, path] : ["--tmpfs", path];
        if (!stats?.isDirectory()) return stats && masked.includes(path) ? ["--ro-bind", "/dev/null", path] : [];
        // In a folder that is hidden anyway, a mount is needed only to keep what is mounted in it from being moved aside.
        const hasMounts = access === "secret" && visible.some((each) => isWithin(each, path));
        return hasMounts || !isHidden(rules, dirname(path)) ? empty(path) : [];
      }
    }
  };
  const system = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  const substitutes = [...policy.substitutes].flatMap(([path, copy]) => ["--ro-bind", copy, path]);
  return {
    args: [...system, ...rules.flatMap(argsFor), ...substitutes, ...emptied.flatMap((path) => ["--remount-ro", path])],
    bound: pathsWith(rules, "writable", "protected").filter((path) => !policy.substitutes.has(path)),
    guarded: [...pathsWith(policy.rules, "protected"), ...pinned, ...masked, ...policy.substitutes.keys()],
  };
}

/** For each hidden folder that commands can write to, the folder that is mounted in its place, or "" for an empty one. */
function replacementsOf({ temporary, privateHome, keepsHome }: Policy): Map<string, string> {
  const temporaryFolders = TEMPORARY_FOLDERS.map((path) => [path, temporary] as const);
  return new Map([...temporaryFolders, [realPath(homedir()), keepsHome ? privateHome : ""]]);
}

/**
 * bubblewrap creates its mount points in the thread's home and temporary folder, and would follow a link that a command
 * has left there. So whatever is in the way is removed first.
 */
export function clearMountPoints(policy: Policy): void {
  const replacements = [...replacementsOf(policy)].sort(([a], [b]) => b.length - a.length);
  for (const path of pathsWith(policy.rules, "readable", "writable", "protected", "shared")) {
    const [place, folder] = replacements.find(([each]) => each !== path && isWithin(path, each)) ?? [];
    if (!place || !folder) continue;
    let current = folder;
    const names = relative(place, path).split("/");
    for (const [index, name] of names.entries()) {
      const stats = inspect((current = join(current, name)));
      const mustBeFolder = index < names.length - 1 || inspect(realPath(path))?.isDirectory() === true;
      const mustBeLink = index === names.length - 1 && realPath(path) !== path;
      if (stats && (stats.isSymbolicLink() || mustBeLink || (mustBeFolder && !stats.isDirectory())))
        rmSync(current, { recursive: true });
      if (!inspect(current)?.isDirectory()) break;
    }
  }
}

/**
 * The Unix sockets of the host that the rules leave in view. A read-only mount does not keep a command from connecting
 * to one. The sandbox's own sockets are not listed, because it has its own network namespace.
 */
export function visibleSockets({ rules }: Policy): string[] {
  const listed = readFileSync("/proc/net/unix", "utf8").matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  return [...new Set([...listed].map(([, path = ""]) => path))]
    .map(realPath)
    .filter((path) => !isHidden(rules, path) && !isWithin(path, "/dev"))
    .filter((path) => inspect(path)?.isSocket());
}

/** Background processes run between commands too, and new sockets cause no event. */
const POLL_INTERVAL_MS = 2_000;

/**
 * Notices when a running sandbox's mounts no longer enforce its rules. That happens when a program outside replaces a
 * protected file, as an editor does, or creates a credential store or a socket where commands can see it.
 */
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

/** What bubblewrap.ts and seatbelt.ts each provide: a way to run one program under a policy. */
export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  /** The thread's temporary folder, as commands see it. */
  readonly temporary: string;
  /** The value of HOME. */
  readonly home: string;
  /** Whether the sandbox has a loopback interface of its own. */
  readonly hasOwnNetwork: boolean;
  /** The identities that these paths must have inside, which shows that none was swapped during the start. */
  readonly expected: ReadonlyMap<string, string>;
  /** Null where the rules go by name, and so cannot stop holding. */
  readonly guard: MountGuard | null;
  /** Call this when the program has ended. */
  release(): void;
}
