/** Finds the files and folders that a repository's configuration makes git read or run. */
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";
import type { GitLayout } from "../git/layout.ts";
import { globalSettingsFiles } from "../git/user-settings.ts";
import { inspect, realPath } from "../../host/paths.ts";

const TIMEOUT_MS = 5_000;

export interface ConfiguredPaths {
  /** Every configuration file, and every file that one includes, whether or not it exists. */
  readonly files: readonly string[];
  readonly hookFolders: readonly string[];
}

/** Each file is read by itself, so that a conditional include counts even while its condition is false. */
export async function configuredPaths(git: string, { root, gitDir, commonDir }: GitLayout): Promise<ConfiguredPaths> {
  const files = new Set([
    "/etc/gitconfig",
    ...globalSettingsFiles(),
    join(commonDir, "config"),
    join(gitDir, "config.worktree"),
  ]);
  const hookFolders: string[] = [];
  // Iterating a Set also visits the items that are added meanwhile.
  for (const file of files) {
    for (const [key, value] of await readPathSettings(git, file)) {
      const path = resolve(key === "core.hookspath" ? root : dirname(file), value);
      if (key !== "core.hookspath") files.add(path);
      // husky's hooks in `.husky/_` only run the scripts in `.husky`.
      else hookFolders.push(basename(path) === "_" ? dirname(path) : path);
    }
  }
  return { files: [...files], hookFolders };
}

async function readPathSettings(git: string, file: string): Promise<(readonly [key: string, value: string])[]> {
  const stats = inspect(realPath(file));
  if (!stats?.isFile() || stats.size === 0) return [];
  const keys = String.raw`^(core\.hookspath|include\.path|includeif\..*\.path)$`;
  const options = { cwd: "/", env: { HOME: homedir(), ...INTERNAL_ENVIRONMENT }, timeout: TIMEOUT_MS };
  const args = ["config", "--file", file, "--no-includes", "--null", "--type=path", "--get-regexp", keys];
  // git exits with 1 if no key matches.
  const { stdout } = await promisify(execFile)(git, args, options).catch((error: Error & { code?: unknown }) =>
    error.code === 1 ? { stdout: "" } : Promise.reject(error),
  );
  return [...stdout.matchAll(/([^\n]+)\n([^\0]*)\0/g)].flatMap(([, key = "", value]) => (value ? [[key, value]] : []));
}
