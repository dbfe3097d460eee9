/** A sandbox's rules for files. The rule with the longest path decides, and a path under no rule is readable. */
import { ancestorsOf, isWithin } from "../../host/paths.ts";

/** If two rules have the same path, the one whose access comes later here decides. */
const ACCESSES = ["shared", "readable", "writable", "protected", "secret"] as const;

/**
 * - `shared`: a folder that is hidden because it belongs to others: /tmp, the user's home folder, or another project.
 * - `secret`: hidden because it may hold credentials. It stays hidden inside a folder that is made readable.
 * - `protected`: read-only, in a folder that is writable.
 */
export type Access = (typeof ACCESSES)[number];

export interface Rule {
  readonly path: string;
  readonly access: Access;
}

export function rulesFor(access: Access, paths: readonly string[]): Rule[] {
  return paths.map((path) => ({ path, access }));
}

export function pathsWith(rules: readonly Rule[], ...accesses: Access[]): string[] {
  return rules.filter(({ access }) => accesses.includes(access)).map(({ path }) => path);
}

/** Returns one rule for each path, with every folder before what is in it. */
export function sortRules(rules: readonly Rule[]): Rule[] {
  const sorted = rules.toSorted(
    (a, b) => a.path.length - b.path.length || ACCESSES.indexOf(a.access) - ACCESSES.indexOf(b.access),
  );
  return [...new Map(sorted.map((rule) => [rule.path, rule])).values()];
}

/** `rules` must be sorted. */
export function accessTo(rules: readonly Rule[], path: string): Access {
  return rules.findLast((rule) => isWithin(path, rule.path))?.access ?? "readable";
}

export function isHidden(rules: readonly Rule[], path: string): boolean {
  return ["secret", "shared"].includes(accessTo(rules, path));
}

/**
 * The writable folders that have a protected or secret path in them. A command that could rename one of those could
 * put a file of its own at that path.
 */
export function foldersToPin(rules: readonly Rule[]): string[] {
  const ancestors = new Set(pathsWith(rules, "protected", "secret").flatMap(ancestorsOf));
  return [...ancestors].filter((folder) => accessTo(rules, folder) === "writable");
}
