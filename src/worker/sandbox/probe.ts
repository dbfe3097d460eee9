/** Tries the real sandbox with real work, so that a machine on which it is broken says so before any task. */
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openHome } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { describeError } from "../../protocol/text.ts";
import { deleteFolder } from "../git/worktree-removal.ts";
import { buildPolicy } from "./policy.ts";
import { Sandbox } from "./sandbox.ts";
import { SandboxError, type SandboxSpec } from "./spec.ts";

const TIMEOUT_MS = 30_000;

/** It writes until the watcher reports, because on macOS a watcher takes a moment to start. */
const WATCH = `const fs = require("fs");
fs.watch(".", () => process.exit(0));
setInterval(() => fs.writeFileSync("watched", "x"), 20);
setTimeout(() => { console.error("no event came"); process.exit(1); }, 5000);`;

const GIT = "git -c core.hooksPath=/dev/null -c commit.gpgsign=false";

/** What each step tries, and its script. The git steps do nothing on a machine without git. */
const STEPS = [
  ["write a temporary file", 'echo x > "$(mktemp -d "$TMPDIR/probe-XXXXXXXX")/file"'],
  ["write to its home folder", 'mkdir -p "$HOME/.cache" && echo x > "$HOME/.cache/probe"'],
  [
    "change git's configuration",
    `${GIT} init -q . && git config user.name probe && git config user.email probe@example.invalid`,
  ],
  [
    "make a commit",
    `mkdir .vscode && echo x | tee .vscode/a .mcp.json > file && git add -f . && ${GIT} commit -qm Probe`,
  ],
  ["show a diff", "echo y >> file && git diff-index --patch HEAD | grep -q '^+y'"],
  ["watch a file", `NODE_OPTIONS= "$0" -e '${WATCH}'`],
] as const;

/** Returns why a sandbox cannot start or work on this machine, or null if it can. */
export function findSandboxProblem(): Promise<string | null> {
  return withScratchSpec(async (spec) => {
    const sandbox = new Sandbox(spec, { ask: () => Promise.resolve(null), repository: null });
    try {
      for (const [action, script] of STEPS) {
        let output = "";
        const skip = script.includes("git ") ? "command -v git > /dev/null || exit 0; " : "";
        const code = await sandbox.run("/bin/sh", ["-c", skip + script, process.execPath], {
          cwd: spec.folder,
          signal: AbortSignal.timeout(TIMEOUT_MS),
          onOutput: (chunk) => (output += chunk.toString()),
        });
        if (code !== 0)
          throw new SandboxError(
            `it starts, but a command in it cannot ${action}. It said: ${output.trim().slice(-300)}`,
          );
      }
    } finally {
      await sandbox.close();
    }
  });
}

/** Returns why the sandbox would refuse the project's folder, or null. It only creates the folders of `sandboxWrite`. */
export function findProjectProblem({ folder, sandbox }: Pick<Project, "folder" | "sandbox">): Promise<string | null> {
  const place = { projectFolder: folder, root: folder, folder, rights: "edit" } as const;
  return withScratchSpec((spec) => buildPolicy({ ...spec, ...place, settings: sandbox ?? spec.settings }));
}

async function withScratchSpec(check: (spec: SandboxSpec) => Promise<unknown>): Promise<string | null> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tiller-probe-")));
  try {
    const folder = join(scratch, "project");
    mkdirSync(folder);
    const folders = { home: openHome(join(scratch, "home")), agentDir: join(scratch, "pi"), alsoReadable: [] };
    const place = { projectFolder: folder, root: folder, folder, rights: "worktree", isForCommands: true } as const;
    await check({ ...folders, ...place, threadId: "0", settings: { hosts: [], write: [] } });
    return null;
  } catch (error) {
    return describeError(error instanceof Error && error.cause ? error.cause : error);
  } finally {
    await deleteFolder(scratch);
  }
}
