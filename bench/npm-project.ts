/** A repository with this project's own dependencies. */
import { copyFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { nameFor } from "../src/host/home.ts";
import { PACKAGE_ROOT } from "../src/host/package-files.ts";
import { createRepository } from "./fixtures.ts";
import type { Harness } from "./harness.ts";
import { startTiller, type Tiller } from "./products.ts";

/** A command that prints "imported" if the dependencies are installed. */
export const IMPORT = `node -e 'import("hono").then(() => console.log("imported"))'`;

export interface NpmProject {
  readonly tiller: Tiller;
  /** The environment in which a program outside tiller has the same warm package cache as tiller's sandboxes. */
  readonly env: NodeJS.ProcessEnv;
  /** Does without tiller what a new thread needs: `git worktree add` and `npm ci`. */
  readonly checkOut: (path: string) => Promise<void>;
}

/** The dependencies are installed from the cache that installed this checkout's, so nothing is downloaded. */
export async function startNpmProject(harness: Harness, files: number): Promise<NpmProject> {
  const { folder } = harness;
  const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as object;
  // This project's own scripts need its source.
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  copyFileSync(join(PACKAGE_ROOT, "package-lock.json"), join(folder, "package-lock.json"));
  const { stdout: registry } = await execa("npm", ["config", "get", "registry"], { cwd: PACKAGE_ROOT });
  const settings = [`registry=${registry}`, "offline=true", "audit=false", "fund=false", "update-notifier=false"];
  writeFileSync(join(folder, ".npmrc"), `${settings.join("\n")}\n`);
  writeFileSync(join(folder, ".gitignore"), "node_modules/\n*.log\n");
  createRepository(folder, files);
  const tiller = await startTiller(harness);
  const cache = join(tiller.home.caches, nameFor(folder), "npm");
  cpSync(join(homedir(), ".npm", "_cacache"), join(cache, "_cacache"), { recursive: true });
  const env = { ...harness.env, npm_config_cache: cache };
  return {
    tiller,
    env,
    async checkOut(path): Promise<void> {
      await execa("git", ["worktree", "add", "--quiet", path], { cwd: folder });
      await execa("npm", ["ci"], { cwd: path, env, extendEnv: false });
    },
  };
}
