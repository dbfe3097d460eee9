/**
 * Starts a thread's sandbox, and tries that it works. Where it cannot start, nothing runs until it is fixed, or the
 * owner has let the project do without.
 */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { release, tmpdir } from "node:os";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { nameFor, openHome } from "../../host/home.ts";
import { deleteFolder } from "../../host/paths.ts";
import type { Project } from "../../host/project.ts";
import { describeError } from "../../protocol/text.ts";
import { RELEASE } from "../../protocol/version.ts";
import { writeRepositorySettings } from "../git/git-folder.ts";
import { HOST_PATH } from "../git/run.ts";
import { repositoryOf, type ThreadPlace } from "../git/thread-repository.ts";
import { Grants } from "./grants.ts";
import { buildPolicy } from "./policy.ts";
import { type AskOwner, Sandbox, sandboxFor } from "./sandbox.ts";
import { type PrivateFolders, SandboxError, type SandboxSpec } from "./spec.ts";

/** While the owner is asked, the start is tried again this often: the cause may be fixed, or answered for in another thread. */
const RETRY_INTERVAL_MS = 3_000;

const NEEDS_SANDBOX = "this thread has a fork's code. That runs only in the sandbox";

/**
 * Returns null if the thread runs without a sandbox. Without `ask`, it throws where it would have asked. `name` selects
 * the sandbox's own folders in the home.
 */
export async function openSandbox(
  folders: PrivateFolders,
  place: ThreadPlace,
  ask?: AskOwner,
  name: string = place.threadId,
): Promise<Sandbox | null> {
  const repository = repositoryOf(place);
  const sandbox = sandboxFor(folders, place, ask, name);
  if (!sandbox && place.record.worktree?.isUntrusted)
    throw new SandboxError(
      `${NEEDS_SANDBOX}, which is turned off. Turn it on in the machine's settings, and press Run.`,
    );
  if (repository) await writeRepositorySettings(repository, sandbox !== null);
  if (!sandbox) return null;
  const isStarted = await startOrWaive(sandbox, folders, place, ask).catch(async (error: unknown) => {
    await sandbox.close();
    throw error;
  });
  if (isStarted) return sandbox;
  await sandbox.close();
  if (repository) await writeRepositorySettings(repository, false);
  return null;
}

/** Resolves to false if the project may run without the sandbox. */
async function startOrWaive(
  sandbox: Sandbox,
  { home, isScripted }: PrivateFolders,
  { record: { project } }: ThreadPlace,
  ask: AskOwner | undefined,
): Promise<boolean> {
  const grants = new Grants(home, project.folder);
  const { isDefault = false } = sandbox.spec.settings;
  // What the program said can differ from one try to the next.
  const keyOf = (cause: string): string => cause.replace(/ It said: .*/s, "").replace(/\s+/g, " ");
  const isWaived = (cause: string): boolean =>
    isDefault && (isScripted === true || grants.list("no-sandbox").includes(keyOf(cause)));
  for (let cause = await tryStart(sandbox); cause !== null; cause = await tryStart(sandbox)) {
    if (sandbox.spec.isUntrusted) throw new SandboxError(`${NEEDS_SANDBOX}, which cannot start: ${cause}`);
    if (isWaived(cause)) return false;
    const [asked, settled] = [cause, new AbortController()];
    let isRetrying = false;
    const timer = setInterval(() => {
      if (isRetrying) return;
      isRetrying = true;
      void tryStart(sandbox).then((now) => {
        isRetrying = false;
        if (now === null || isWaived(now)) settled.abort();
      });
    }, RETRY_INTERVAL_MS);
    const question = { kind: isDefault ? "sandbox-failed" : "sandbox-required", project: project.name, cause } as const;
    const decision = await Promise.resolve(ask?.(question, settled.signal)).finally(() => clearInterval(timer));
    if (decision?.button === "unsandboxed" && isDefault) grants.add("no-sandbox", keyOf(asked));
    if (!decision && !settled.signal.aborted)
      throw new SandboxError(`The sandbox cannot start, so nothing runs: ${asked}`);
  }
  // The cause is gone, so the answer must not hold if it comes back. Another thread's cause may concern only its folder.
  grants.remove("no-sandbox", (cause) => sandbox.spec.rights === "edit" || !cause.includes(project.folder));
  return true;
}

/** Returns why the sandbox cannot start, or null once it runs. */
async function tryStart(sandbox: Sandbox): Promise<string | null> {
  try {
    await sandbox.agent();
    return await probeOnce(sandbox.spec);
  } catch (error) {
    return describeError(error instanceof SandboxError && error.cause ? error.cause : error);
  }
}

/** The probe runs again when the system, Node, tiller or the PATH has changed. */
async function probeOnce({ home }: PrivateFolders): Promise<string | null> {
  const [file, machine] = [
    join(home.sandboxes, "probed"),
    nameFor([release(), process.version, RELEASE, HOST_PATH].join()),
  ];
  if (existsSync(file) && readFileSync(file, "utf8") === machine) return null;
  const problem = await findSandboxProblem();
  if (problem === null) writeFileAtomic(file, machine, false);
  return problem;
}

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

/**
 * Tries the real sandbox with real work, so that a machine on which it is broken says so before any task. Returns why a
 * sandbox cannot start or work on this machine, or null if it can.
 */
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
