/** The processes that a thread's commands and extensions have left running: what `/ps` lists and stops. */
import { open, readFile, stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { type ProcessInfo, sendSignal, signalAll } from "../../../host/processes.ts";
import { toOneLine } from "../../../protocol/text.ts";
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { Sandbox } from "../../../worker/sandbox/sandbox.ts";
import { type ChildTracker, findBackground, type ProcessTree } from "../../../worker/session/child-tracker.ts";
import { contract, PROCESSES_LISTED, type ProcessList, type ThreadProcess } from "../contract.ts";
import { onStoppedByPerson, watchBackgroundJobs } from "./failures.ts";
import { listenersOf } from "./listeners.ts";

/** What the supervisor calls in the thread's session process. */
export interface ProcessCalls {
  listProcesses(): Promise<ProcessList>;
  /** Does nothing if there is no such process. */
  stopProcess(processId: string): Promise<void>;
}

/** When each tool call that is in progress began, by its id. */
const runningCallsOf = oncePer((_children: ChildTracker) => new Map<string, number>());

/** A process's start is known only to the second. */
const START_PRECISION_MS = 1_000;

/** The shell of a tool call that is in progress leads its own process group. A job that a command has left does not. */
function isRunsOwnCommand({ root }: ProcessTree, children: ChildTracker): boolean {
  const earliest = Math.min(...runningCallsOf(children).values());
  return root.pid === root.group && root.startedAt >= earliest - START_PRECISION_MS;
}

export const processes = defineSessionFeature(contract, {
  onOpen({ session, children }) {
    const running = runningCallsOf(children);
    running.clear();
    session.subscribe((event) => {
      if (event.type === "tool_execution_start") running.set(event.toolCallId, Date.now());
      if (event.type === "tool_execution_end") running.delete(event.toolCallId);
    });
  },
  beforeWrite: async (session, file) => (file === undefined ? watchBackgroundJobs(session) : undefined),
  calls: ({ children, currentWorkspace }): ProcessCalls => ({
    listProcesses: () => listBackground(children, currentWorkspace()?.sandbox ?? null),
    stopProcess: (processId) => stopBackground(children, processId),
  }),
});

/** A process gets this long to end by itself. The Hub waits for the answer for less than two seconds. */
const TERMINATE_GRACE_MS = 500;
const LOG_TAIL_BYTES = 16_384;

async function listBackground(children: ChildTracker, sandbox: Sandbox | null): Promise<ProcessList> {
  const trees = (await findBackground(children)).filter((tree) => !isRunsOwnCommand(tree, children));
  const describe = async ({ id, root, members }: ProcessTree): Promise<ThreadProcess> => ({
    id,
    command: toOneLine(root.command),
    ageMs: Math.max(0, Date.now() - root.startedAt),
    ports: [...new Set((await listenersOf(members)).map(({ port }) => port))],
    output:
      (await endOfLogFile(root)) ??
      children.outputOf(root.pid) ??
      children.outputOf(root.group) ??
      (await sandbox?.outputOf(await numberInSandbox(root, "group"))) ??
      "",
  });
  return { processes: await Promise.all(trees.slice(0, PROCESSES_LISTED).map(describe)), total: trees.length };
}

async function stopBackground(children: ChildTracker, processId: string): Promise<void> {
  const members = (await findBackground(children)).find(({ id }) => id === processId)?.members;
  if (!members) return;
  const running = (): ProcessInfo[] => members.filter(({ pid }) => sendSignal(pid, 0));
  onStoppedByPerson(children, await Promise.all(members.map((member) => numberInSandbox(member, "pid"))));
  signalAll(members, "SIGTERM");
  for (const until = Date.now() + TERMINATE_GRACE_MS; running().length > 0 && Date.now() < until;) await sleep(20);
  signalAll(running(), "SIGKILL");
}

/** Returns null unless the process's output goes to a file, as after `> server.log`. That is only known on Linux. */
async function endOfLogFile({ pid }: ProcessInfo): Promise<string | null> {
  const path = `/proc/${pid}/fd/1`;
  const info = await stat(path).catch(() => null);
  const file = info?.isFile() ? await open(path).catch(() => null) : null;
  if (!info || !file) return null;
  const position = Math.max(0, info.size - LOG_TAIL_BYTES);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(LOG_TAIL_BYTES), { position }).finally(() => file.close());
  return buffer.toString("utf8", 0, bytesRead);
}

/** On Linux, a sandbox numbers its processes itself. The last number of this line is the innermost one. */
async function numberInSandbox(info: ProcessInfo, which: "pid" | "group"): Promise<number> {
  const status = await readFile(`/proc/${info.pid}/status`, "utf8").catch(() => "");
  return Number((which === "pid" ? /^NSpid:.*\s(\d+)$/m : /^NSpgid:.*\s(\d+)$/m).exec(status)?.[1] ?? info[which]);
}
