/** Writes the sample project, and the extension that goes with it. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { readBuiltFile } from "../../cli/package-files.ts";
import { SAMPLE_FILES } from "./files.ts";

/** The repository's own, so that Commit works whatever the user's git is set to, and runs none of their hooks. */
const GIT_SETTINGS = {
  "user.name": "Playground",
  "user.email": "playground@example.invalid",
  "commit.gpgsign": "false",
  "core.hooksPath": ".git/hooks",
};

/** Gives its folder. Without git, it is a plain one. */
export async function writeSample(parent: string): Promise<string> {
  const folder = join(parent, "split-the-bill");
  mkdirSync(folder);
  for (const [name, text] of Object.entries(SAMPLE_FILES)) writeFileSync(join(folder, name), text);
  // GIT_DIR and its like would aim these commands at another repository.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_")));
  const commands = [
    ["-c", "init.defaultBranch=main", "init", "--template="],
    ...Object.entries(GIT_SETTINGS).map((setting) => ["config", ...setting]),
    ["add", "--force", "."],
    ["commit", "--message", "Split a bill"],
  ];
  for (const args of commands) {
    const { failed } = await execa("git", args, { cwd: folder, env, extendEnv: false, reject: false });
    if (failed) break;
  }
  return folder;
}

/** `agentDir` must be a scratch folder, never the user's. */
export async function addReleaseCommand(agentDir: string): Promise<void> {
  mkdirSync(join(agentDir, "extensions"), { recursive: true });
  writeFileSync(join(agentDir, "extensions", "release.js"), await readBuiltFile("playground/release.js"));
}
