/** What a sandbox is made for, and where it keeps its own files in the home. */
import { join } from "node:path";
import { type Home, nameFor } from "../../host/home.ts";
import { DEFAULT_SANDBOX_HOSTS, type Project, type SandboxSettings } from "../../host/project.ts";
import type { FolderRights } from "../git/confinement.ts";

/** What a machine has that commands must not read. */
export interface PrivateFolders {
  readonly home: Home;
  /** pi's own folder. */
  readonly agentDir: string;
  /** All projects that the machine serves. */
  readonly projects?: readonly Project[] | undefined;
  /** The model is the playground's script, so nobody has to agree before it runs without a sandbox. */
  readonly isScripted?: boolean | undefined;
}

export interface SandboxSpec extends PrivateFolders {
  readonly threadId: string;
  readonly projectFolder: string;
  readonly settings: SandboxSettings;
  /** The folder that the sandbox is for: the thread's worktree, or else the project's folder. */
  readonly root: string;
  /** pi's working directory, which is `root` or a folder in it. */
  readonly folder: string;
  readonly rights: FolderRights;
  /** The model's commands run in it. Any other sandbox runs only git, and must not see what they have put in their home. */
  readonly isForCommands: boolean;
  /** Commands can write only to their home, their temporary folder and the caches. */
  readonly isReadOnly?: boolean;
  /** The folder has code that the owner has not trusted. It shares no cache and no grant with the project's other threads. */
  readonly isUntrusted?: boolean | undefined;
  /** Folders of the home that the worktree needs. */
  readonly alsoReadable: readonly string[];
  /** A folder of the home that tiller's own git writes to. A sandbox that has one runs no command of the model's. */
  readonly alsoWritable?: string;
}

/** The sandbox cannot start. The message names the cause and the fix. */
export class SandboxError extends Error {}

type ThreadKey = Pick<SandboxSpec, "home" | "threadId">;

type SandboxFolders = {
  /** Is `/tmp` in the sandbox. */
  readonly temporary: string;
  /** Takes the place of the user's home folder. */
  readonly privateHome: string;
  /**
   * The read-only sandbox has these two instead. Through the usual ones, a command could have a sandbox that can write
   * run a program: by naming it in git's settings, or through the socket of a process there.
   */
  readonly readOnlyTemporary: string;
  readonly readOnlyHome: string;
  /** The home folder of the sandboxes that run only git, where the system cannot give each an empty one. */
  readonly gitHome: string;
  /** Has the programs and the settings that tiller gives to commands, which can only read it. */
  readonly tools: string;
  /** Has the `git` for programs outside the sandbox, and is hidden from commands. */
  readonly outside: string;
  /** For untrusted code, these take the place of the project's cache and of the folder with its grants. */
  readonly cache: string;
  readonly grants: string;
};

const DAY_MS = 24 * 60 * 60_000;
/** The daily clean-up removes a sandbox's folders when its thread has been idle for this long. */
export const SANDBOX_KEPT_MS = 7 * DAY_MS;
/** After this idle time, the next daily clean-up can remove a sandbox's home, with whatever a setup installed there. */
export const SANDBOX_EXPIRING_MS = SANDBOX_KEPT_MS - DAY_MS;

export function sandboxFolders({ home, threadId }: ThreadKey): SandboxFolders {
  const temporary = join(home.sandboxes, threadId);
  return {
    temporary,
    privateHome: `${temporary}.home`,
    readOnlyTemporary: `${temporary}.read-only-tmp`,
    readOnlyHome: `${temporary}.read-only-home`,
    gitHome: `${temporary}.git-home`,
    tools: `${temporary}.tools`,
    outside: `${temporary}.outside`,
    cache: `${temporary}.cache`,
    grants: `${temporary}.grants`,
  };
}

/** Commands can read this folder, but not change it. It holds the thread's attachments and long outputs. */
export function filesFolder({ home, threadId }: ThreadKey): string {
  return join(home.files, threadId);
}

export function cacheFolder(spec: SandboxSpec): string {
  return spec.isUntrusted ? sandboxFolders(spec).cache : join(spec.home.caches, nameFor(spec.projectFolder));
}

/**
 * What the settings leave for untrusted code. The folders that they add hold credentials or are shared with other
 * threads, the machine's ports lead to its databases, and `*` would let the code send the repository anywhere.
 */
export function forUntrustedCode({ hosts }: SandboxSettings): SandboxSettings {
  const isKept = (pattern: string): boolean => !/^(\*|localhost|[\d.]+|\[.*\])(:\d+)?$/.test(pattern);
  const usual = hosts.includes("*") ? DEFAULT_SANDBOX_HOSTS : [];
  return { hosts: [...hosts.filter(isKept), ...usual], write: [] };
}
