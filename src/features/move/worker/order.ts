/** What the source and the target both need to carry out an order. */
import { mkdirSync } from "node:fs";
import { deleteFolder } from "../../../host/paths.ts";
import type { Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { withGitIn } from "../../../worker/git/confinement.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { openSandbox } from "../../../worker/sandbox/open.ts";
import { sandboxFolders } from "../../../worker/sandbox/spec.ts";
import { readProgress } from "./progress.ts";
import type { Transfer } from "./transfer.ts";

export interface OrderContext extends Transfer {
  readonly supervisor: Supervisor;
}

export const IN_TERMINAL = "the thread is open in pi's terminal. Quit that, and use /move again.";

/** An order can arrive after its move has ended, if calls between the edge's objects have overtaken each other. */
export function refuseIfEnded({ supervisor, threadId, move }: OrderContext): void {
  if (move <= readProgress(supervisor.machine.home, threadId).lastEnded)
    throw new Error("that move has already ended here. Use /move again.");
}

/** Runs `use` with git in a sandbox like the thread's own, which may be running too. */
export async function inWorktreeSandbox<T>(
  { supervisor: { machine }, threadId, signal }: OrderContext,
  place: ThreadPlace,
  use: (isSandboxed: boolean) => Promise<T>,
): Promise<T> {
  const name = `move-${threadId.slice(-14)}`;
  const sandbox = await openSandbox(machine, place, undefined, name);
  // Some commands take no signal, and a hook or a filter that they run can last for minutes.
  const onAbort = (): void => void sandbox?.close().catch(() => {});
  signal.addEventListener("abort", onAbort);
  try {
    signal.throwIfAborted();
    return await withGitIn(sandbox, () => use(sandbox !== null));
  } finally {
    signal.removeEventListener("abort", onAbort);
    await sandbox?.close();
    for (const folder of Object.values(sandboxFolders({ home: machine.home, threadId: name })))
      await deleteFolder(folder).catch(() => {});
  }
}

/** The folder is empty at first, whatever a crash has left in it. */
export async function withEmptyFolder<T>(folder: string, use: () => Promise<T>): Promise<T> {
  await deleteFolder(folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return use().finally(() => deleteFolder(folder));
}
