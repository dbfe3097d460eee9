/** What the owner has allowed. An answer for the whole project is a line of a file that all of its sessions share. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { inspect, isWithin, isWithinAny, realPath } from "../../host/paths.ts";
import { findRegistryCredentials, type RegistryCredential } from "./environment.ts";
import type { SandboxSpec } from "./spec.ts";

type GrantKind =
  /** What sandboxed commands may use. `denied` is followed by the kind and the name of a request that is not to be asked. */
  | ("host" | "tool" | "read" | "write" | "variable" | "denied")
  /** The answers for an install command. */
  | ("install" | "no-install")
  /** Whether ignored env files are copied into worktrees. The last line holds: `asked`, `copy` or `skip`. */
  | "env-files"
  /** The registries whose credential is passed in, and those for which that was offered. */
  | ("registry" | "registry-offered")
  /** The cause for which the owner has let the project run without the sandbox. */
  | "no-sandbox";

const LINE_BREAK = /\r\n?|\n/;

export class Grants {
  readonly #home: Home;
  readonly #name: string;
  readonly #ownFolder: () => string | null;

  /** While `ownFolder` returns a folder, the answers are kept there, apart from those of the project. */
  constructor(home: Home, projectFolder: string, ownFolder: () => string | null = () => null) {
    this.#home = home;
    this.#name = `${basename(projectFolder).slice(0, 40)}-${nameFor(projectFolder)}.txt`;
    this.#ownFolder = ownFolder;
  }

  get #folder(): string {
    return this.#ownFolder() ?? this.#home.grants;
  }

  get #file(): string {
    return join(this.#folder, this.#name);
  }

  /** The file is read each time, because another thread may have added to it. */
  list(kind: GrantKind): string[] {
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8").trimStart().split(LINE_BREAK) : [];
    return lines.filter((line) => line.startsWith(`${kind} `)).map((line) => line.slice(kind.length).trim());
  }

  /** An append cannot lose another process's grant, as rewriting the file could. */
  add(kind: GrantKind, name: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    // An editor may have saved the file without a final line break.
    const start = existsSync(this.#file) && /[^\n]$/.test(readFileSync(this.#file, "utf8")) ? "\n" : "";
    appendFileSync(this.#file, `${start}${kind} ${name}\n`, { mode: 0o600, flush: true });
  }

  remove(kind: GrantKind, isRemoved: (name: string) => boolean): void {
    const removed = this.list(kind)
      .filter(isRemoved)
      .map((name) => `${kind} ${name}`);
    if (removed.length === 0) return;
    const lines = readFileSync(this.#file, "utf8").split(LINE_BREAK);
    writeFileAtomic(this.#file, lines.filter((line) => !removed.includes(line.trim())).join("\n"));
  }
}

type AllowanceKind = "read" | "write" | "variable";

/** What the owner has let a thread's commands use beyond the settings: until the run ends, or for the whole project. */
export class Allowances {
  readonly #grants: Grants;
  readonly #projectFolder: string;
  readonly #once: (readonly [AllowanceKind, string])[] = [];

  constructor(grants: Grants, projectFolder: string) {
    this.#grants = grants;
    this.#projectFolder = projectFolder;
  }

  allowOnce(kind: AllowanceKind, name: string): void {
    this.#once.push([kind, name]);
  }

  /** Returns whether a folder was among them. */
  forgetOnce(): boolean {
    return this.#once.splice(0).some(([kind]) => kind !== "variable");
  }

  list(kind: AllowanceKind): string[] {
    const once = this.#once.flatMap(([each, name]) => (each === kind ? name : []));
    const ofRegistries = this.registries.flatMap(
      ({ variables, files }) => ({ variable: variables, read: files, write: [] })[kind],
    );
    // The owner saw a real path. If it has become a link since, it leads somewhere that they did not allow.
    const isAsAllowed = (name: string): boolean =>
      kind === "variable" || (realPath(name) === name && inspect(name) !== null);
    return [...[...this.#grants.list(kind), ...once].filter(isAsAllowed), ...ofRegistries];
  }

  get registries(): RegistryCredential[] {
    const hosts = this.#grants.list("registry");
    const found = hosts.length > 0 ? findRegistryCredentials(this.#projectFolder) : null;
    return hosts.flatMap((host) => found?.get(host) ?? []);
  }
}

/** Returns why the owner is not even asked about this real path, or null. */
export function refusalOfFolder(
  { home, agentDir, projectFolder }: SandboxSpec,
  path: string,
  kind: "read" | "write",
): string | null {
  if (!inspect(path) || /\p{Cc}/u.test(path)) return `The machine has no ${path}.`;
  if (isWithinAny(path, [realPath(home.root), realPath(agentDir), "/proc", "/dev", "/sys"]) || path === "/")
    return `${path} belongs to tiller, to pi or to the system, and is never given to commands.`;
  if (kind === "write" && [homedir(), projectFolder].some((folder) => isWithin(realPath(folder), path)))
    return `${path} has files that the user runs outside the sandbox. Ask for a narrower folder.`;
  return null;
}
