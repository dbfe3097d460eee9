/** Resolves paths as the user wrote them. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/**
 * Resolves a path that the user typed, and expands `~`. `npm start` changes to the clone's root, so a relative path is
 * resolved from the folder in which the user ran npm.
 */
export function userPath(path: string, from?: string): string {
  const { npm_package_name: runBy, INIT_CWD: typedIn } = process.env;
  const expanded = path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
  return resolve(from ?? ((runBy === "pi-tiller" && typedIn) || "."), expanded);
}

/** pi's own folder, with the user's logins and settings. */
export function piFolder(): string {
  return userPath(process.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}
