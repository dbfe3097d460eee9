/** What the owner has let a thread's commands use beyond the settings: until the run ends, or for the whole project. */
import { homedir } from "node:os";
import { inspect, isWithin, isWithinAny, realPath } from "../../host/paths.ts";
import type { Grants } from "./grants.ts";
import { findRegistryCredentials, type RegistryCredential } from "./registries.ts";
import type { SandboxSpec } from "./spec.ts";

export type AllowanceKind = "read" | "write" | "variable";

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
