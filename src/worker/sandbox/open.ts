/** Starts a thread's sandbox. Where it cannot start, nothing runs until it is fixed, or the owner has let the project do without. */
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { nameFor } from "../../host/home.ts";
import { describeError } from "../../protocol/text.ts";
import { RELEASE } from "../../protocol/version.ts";
import { writeRepositorySettings } from "../git/git-folder.ts";
import { HOST_PATH } from "../git/program.ts";
import { repositoryOf, type ThreadPlace } from "../git/thread-repository.ts";
import { Grants } from "./grants.ts";
import { findSandboxProblem } from "./probe.ts";
import { type AskOwner, type Sandbox, sandboxFor } from "./sandbox.ts";
import { type PrivateFolders, SandboxError } from "./spec.ts";

/** While the owner is asked, the start is tried again this often: the cause may be fixed, or answered for in another thread. */
const RETRY_INTERVAL_MS = 3_000;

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
