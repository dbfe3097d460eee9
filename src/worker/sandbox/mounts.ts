/** Turns a sandbox's rules into bubblewrap's mounts. */
import { readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { entriesOf, inspect, isWithin, realPath } from "./paths.ts";
import type { Policy } from "./policy.ts";
import { accessTo, foldersToPin, pathsWith, type Rule, rulesFor, sortRules } from "./rules.ts";

/** Each entry of a filtered folder is a mount, and bubblewrap's start slows with the square of their number. */
const FILTERED_ENTRIES_LIMIT = 400;
const TEMPORARY_FOLDERS = ["/tmp", "/var/tmp"];

export interface Mounts {
  readonly args: readonly string[];
  /** The paths at which the sandbox shows the host's own file or folder. */
  readonly bound: readonly string[];
  /** The paths at which a mount, or the absence of a file, is all that enforces a rule. */
  readonly guarded: readonly string[];
}

/**
 * The kernel drops a mount when a program outside replaces the file under it, which is how most programs save a file.
 * So a folder with a secret file in it is filtered instead: it is rebuilt from its other entries.
 */
export function planMounts(policy: Policy, sockets: readonly string[]): Mounts {
  const pinned = foldersToPin(policy.rules);
  const rules = sortRules([...policy.rules, ...rulesFor("writable", pinned), ...rulesFor("secret", sockets)]);
  const isVisible = (path: string): boolean => !["secret", "shared"].includes(accessTo(rules, path));
  const secrets = pathsWith(rules, "secret").filter((path) => isVisible(dirname(path)));
  const filtered = foldersToFilter(rules, secrets);
  const masked = secrets.filter((path) => !filtered.has(dirname(path)));
  const emptied: string[] = [];
  const empty = (path: string): string[] => (emptied.push(path), ["--tmpfs", path]);

  const argsFor = ({ path, access }: Rule): string[] => {
    if (filtered.has(path)) return [...empty(path), ...entryMounts(path, secrets)];
    if (path === policy.sharedGitFolder) return sharedGitMounts(path);
    switch (access) {
      case "writable":
        return ["--bind", path, path];
      case "protected":
        return ["--ro-bind", path, path];
      case "readable":
        return dirname(path) !== "/" && isVisible(dirname(path)) ? [] : ["--ro-bind-try", path, path];
      case "shared":
        if (!inspect(path)) return [];
        return TEMPORARY_FOLDERS.includes(path) ? ["--bind", policy.temporary, path] : empty(path);
      case "secret": {
        // A folder gets a mount even in a folder that is hidden, or else what is mounted in it could be moved aside.
        const stats = inspect(path);
        if (stats?.isDirectory()) return empty(path);
        return stats && masked.includes(path) ? ["--ro-bind", "/dev/null", path] : [];
      }
    }
  };
  const mounts = sortRules([...rules, ...rulesFor("readable", [...filtered])]).flatMap(argsFor);
  const system = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  return {
    args: [...system, ...mounts, ...emptied.flatMap((path) => ["--remount-ro", path])],
    bound: pathsWith(rules, "writable", "protected"),
    guarded: [...pathsWith(rules, "protected"), ...pinned, ...masked],
  };
}

/**
 * git creates `packed-refs.lock` here whenever it deletes a reference, as every rebase does. So commands get a private,
 * writable folder, in which the real entries are read-only. A file is a link, which stays current when git replaces it.
 */
function sharedGitMounts(folder: string): string[] {
  const entries = entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name === "packed-refs" || entry.name.endsWith(".lock")) return [];
    return entry.isDirectory() ? ["--ro-bind-try", path, path] : ["--symlink", join(".host", entry.name), path];
  });
  // A shallow fetch must fail, because the real repository would not learn that its commits lack their parents.
  const noShallowFetch = ["--dir", join(folder, "shallow.lock")];
  return ["--tmpfs", folder, "--ro-bind", folder, join(folder, ".host"), ...entries, ...noShallowFetch];
}

function foldersToFilter(rules: readonly Rule[], secrets: readonly string[]): Set<string> {
  const home = realPath(homedir());
  const parents = secrets.filter((path) => inspect(path)?.isDirectory() === false).map((path) => dirname(path));
  return new Set(
    [home, ...parents]
      .filter((folder) => isWithin(folder, home) && folder !== "/" && accessTo(rules, folder) === "readable")
      .filter((folder) => inspect(folder) && entriesOf(folder).length <= FILTERED_ENTRIES_LIMIT),
  );
}

function entryMounts(folder: string, secrets: readonly string[]): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (secrets.includes(path)) return [];
    if (entry.isSymbolicLink()) return ["--symlink", readlinkSync(path), path];
    return entry.isDirectory() || entry.isFile() ? ["--ro-bind-try", path, path] : [];
  });
}

/**
 * The Unix sockets of the host that the rules leave in view. A read-only mount does not keep a command from connecting
 * to one. The sandbox's own sockets are not listed, because it has its own network namespace.
 */
export function visibleSockets({ rules }: Policy): string[] {
  const listed = readFileSync("/proc/net/unix", "utf8").matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  return [...new Set([...listed].map(([, path = ""]) => path))]
    .map(realPath)
    .filter((path) => !["secret", "shared"].includes(accessTo(rules, path)) && !isWithin(path, "/dev"))
    .filter((path) => inspect(path)?.isSocket());
}
