/** Writes the sample project and its pi extension to disk. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { readBuiltFile } from "../../host/package-files.ts";
import { SAMPLE_FILES } from "./files.ts";

/**
 * These are set in the sample repository, so that the Commit button works with any global git configuration and runs
 * none of the user's hooks.
 */
const GIT_SETTINGS = {
  "user.name": "Playground",
  "user.email": "playground@example.invalid",
  "commit.gpgsign": "false",
  "core.hooksPath": ".git/hooks",
};

/** Returns the sample's folder. If git is not installed, the folder is not a repository. */
export async function writeSample(parent: string): Promise<string> {
  const folder = join(parent, "split-the-bill");
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(SAMPLE_FILES)) writeFileSync(join(folder, name), text);
  // The user's global ignore file must not keep anything out, so each file is named and forced.
  const tracked = Object.keys(SAMPLE_FILES).filter((name) => name !== ".env");
  await runGit(folder, [
    ["-c", "init.defaultBranch=main", "init", "--template="],
    ...Object.entries(GIT_SETTINGS).map((info) => ["config", ...info]),
    ["add", "--force", ...tracked],
    ["commit", "--message", "Split a bill"],
  ]);
  return folder;
}

/** Makes the sample look like a clone of `url`, without contacting it. */
export function addRemote(folder: string, url: string): Promise<void> {
  return runGit(folder, [
    ["remote", "add", "origin", url],
    ["update-ref", "refs/remotes/origin/main", "HEAD"],
    ["branch", "--set-upstream-to=origin/main"],
  ]);
}

/** Stops at the first command that fails. */
async function runGit(cwd: string, commands: readonly string[][]): Promise<void> {
  // Variables such as GIT_DIR would point these commands at another repository.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_")));
  for (const args of commands) {
    const { failed } = await execa("git", args, { cwd, env, extendEnv: false, reject: false });
    if (failed) break;
  }
}

/** Installs the sample's extension. `agentDir` must be a temporary folder, never the user's own pi folder. */
export async function addReleaseCommand(agentDir: string): Promise<void> {
  mkdirSync(join(agentDir, "extensions"), { recursive: true });
  writeFileSync(join(agentDir, "extensions", "release.js"), await readBuiltFile("playground/release.js"));
}
