/** What a sandbox is made for, and where it keeps its own files in the home. */
import { join } from "node:path";
import { type Home, nameFor } from "../../host/home.ts";
import type { SandboxSettings } from "../../host/project.ts";

/** Where a machine keeps what commands must not read. */
export interface PrivateFolders {
  readonly home: Home;
  /** pi's own folder. */
  readonly agentDir: string;
}

export interface SandboxSpec extends PrivateFolders {
  readonly threadId: string;
  readonly projectFolder: string;
  readonly settings: SandboxSettings;
  /** The folder that commands may change: the thread's worktree, or else the project's folder. */
  readonly root: string;
  /** pi's working directory, which is `root` or a folder in it. */
  readonly folder: string;
  /** While git fills a worktree, it must be able to write `.pi` and tracked hooks too. */
  readonly isCheckingOut: boolean;
  /** A folder of the home that tiller's own git writes to. A sandbox that has one runs no command of the model's. */
  readonly alsoWritable?: string;
}

/** The sandbox cannot start. The message names the cause and the fix. */
export class SandboxError extends Error {}

type ThreadKey = Pick<SandboxSpec, "home" | "threadId">;

export function temporaryFolder({ home, threadId }: ThreadKey): string {
  return join(home.sandboxes, threadId);
}

/** Commands can read this folder, but not change it. It holds the thread's attachments and long outputs. */
export function filesFolder({ home, threadId }: ThreadKey): string {
  return join(home.files, threadId);
}

export function cacheFolder({ home, projectFolder }: SandboxSpec): string {
  return join(home.caches, nameFor(projectFolder));
}
