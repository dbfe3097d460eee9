/**
 * Follows the processes that this session process starts, whether pi, an extension or tiller starts them. Node
 * announces each one on a diagnostics channel.
 */
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { readlink } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import {
  isInternal,
  listCommandLines,
  listFamily,
  listProcesses,
  type ProcessInfo,
  sendSignal,
  signalAll,
  withDescendants,
} from "../../host/processes.ts";

const OUTPUT_KEPT_BYTES = 16_384;

interface Child {
  readonly process: ChildProcess;
  output: Buffer;
}

export class ChildTracker {
  readonly familyFolder: string;
  /** By pid. A child that has exited is kept for as long as its process group has members. */
  readonly #children = new Map<number, Child>();

  constructor(familyFolder: string) {
    this.familyFolder = familyFolder;
    mkdirSync(familyFolder, { recursive: true });
    subscribe("child_process", (message) => {
      const { process } = message as { process: ChildProcess };
      process.once("spawn", () => this.#track(process));
    });
  }

  /** The end of what the child with this id, and whatever inherited its output, has printed. */
  outputOf(pid: number): string | undefined {
    return this.#children.get(pid)?.output.toString();
  }

  /**
   * The children that this process talks to through their input, such as MCP and language servers. They are part of the
   * session, and the next session starts them again.
   */
  get servers(): number[] {
    const isServer = ({ stdin }: ChildProcess): boolean =>
      stdin?.writable === true && (stdin as Socket).bytesWritten > 0;
    return [...this.#children].filter(([, { process }]) => isServer(process)).map(([pid]) => pid);
  }

  /** pi's abort kills only a command's process group. This also kills the descendants that have left that group. */
  killCommands(commands: readonly string[]): void {
    const shells = [...this.#children]
      .filter(([, { process }]) => process.exitCode === null && process.signalCode === null)
      .filter(([, { process }]) => commands.some((command) => process.spawnargs.at(-1)?.endsWith(command)))
      .map(([pid]) => pid);
    const all = shells.length > 0 ? listProcesses() : [];
    const roots = all.filter(({ pid }) => shells.includes(pid));
    signalAll(withDescendants(all, roots), "SIGKILL");
  }

  #track(process: ChildProcess): void {
    const { pid } = process;
    if (pid === undefined) return;
    const child: Child = { process, output: Buffer.alloc(0) };
    this.#children.set(pid, child);
    if (sendSignal(-pid, 0)) this.#record(pid);
    for (const stream of [process.stdout, process.stderr]) {
      if (!stream) continue;
      const [push, destroy] = [stream.push.bind(stream), stream.destroy.bind(stream)];
      // A "data" listener would start the stream flowing before its owner is ready, so the data is copied on its way in.
      stream.push = (chunk: unknown, encoding) => {
        if (chunk instanceof Buffer)
          child.output = Buffer.concat([child.output, chunk.subarray(-OUTPUT_KEPT_BYTES)]).subarray(-OUTPUT_KEPT_BYTES);
        return push(chunk, encoding);
      };
      // pi closes these pipes when a command's shell has exited. A server that the command left in the background would
      // then be killed by its next line of output.
      stream.destroy = (error) =>
        !error && process.exitCode !== null && !stream.readableEnded ? stream.resume() : destroy(error);
    }
    process.once("exit", () => this.#forgetEnded());
  }

  /** The PID file only adds to the other ways of finding a process, so a full disk must not end the session here. */
  #record(pid: number): void {
    try {
      writeFileSync(join(this.familyFolder, String(pid)), "");
    } catch {}
  }

  #forgetEnded(): void {
    for (const [pid, { process }] of this.#children) {
      if ((process.exitCode === null && process.signalCode === null) || sendSignal(-pid, 0)) continue;
      this.#children.delete(pid);
      rmSync(join(this.familyFolder, String(pid)), { force: true });
    }
  }
}

/** A process whose parent is the session process or has ended, with its descendants. */
export interface ProcessTree {
  readonly id: string;
  readonly root: ProcessInfo;
  readonly members: readonly ProcessInfo[];
}

/** The name of a shell that has run its command, and only waits for the command's background jobs. */
export const JOB_WATCHER_NAME = "tiller-jobs";
/** The command that this shell runs between two checks of those jobs. */
export const JOB_WATCHER_PAUSE = "sleep 0.51";

/** A job that is a subshell has the command line of that shell, which is `NAME -c COMMAND SHELL`. */
const WATCHER_COMMAND = new RegExp(`^${JOB_WATCHER_NAME} -c (.*) \\S+$`, "s");

/** The oldest comes first. */
export async function findBackground(children: ChildTracker): Promise<ProcessTree[]> {
  const all = await listFamily(children.familyFolder);
  const family = new Set(all.flatMap((each) => (each.pid === process.pid || isInternal(each) ? [] : each.pid)));
  const members = family.size > 0 ? (await listCommandLines()).filter(({ pid }) => family.has(pid)) : [];
  const jobsOf = (watcher: ProcessInfo): ProcessInfo[] =>
    members
      .filter(({ parent, command }) => parent === watcher.pid && command !== JOB_WATCHER_PAUSE)
      .map((job) => ({ ...job, command: job.command.replace(WATCHER_COMMAND, "$1") }));
  const roots = members
    .filter(({ pid, parent }) => !family.has(parent) && !children.servers.includes(pid))
    .flatMap((root) => (WATCHER_COMMAND.test(root.command) ? jobsOf(root) : [root]))
    .sort((a, b) => a.startedAt - b.startedAt);
  return (await groupPipelines(roots)).map((pipeline) => {
    const [first] = pipeline;
    const root = { ...first, command: pipeline.map(({ command }) => command).join(" | ") };
    return { id: `${root.pid}-${root.startedAt / 1000}`, root, members: withDescendants(members, pipeline) };
  });
}

/** Groups the processes of which each reads the output of the one before. That is only known on Linux. */
async function groupPipelines(roots: readonly ProcessInfo[]): Promise<[ProcessInfo, ...ProcessInfo[]][]> {
  const pipeAt = async ({ pid }: ProcessInfo, descriptor: number): Promise<string | undefined> =>
    /^pipe:.*/.exec(await readlink(`/proc/${pid}/fd/${descriptor}`).catch(() => ""))?.[0];
  const stages = await Promise.all(
    roots.map(async (root) => ({ root, input: await pipeAt(root, 0), output: await pipeAt(root, 1) })),
  );
  const followers = new Set<ProcessInfo>();
  const pipelines = stages.map((first) => {
    const pipeline: [ProcessInfo, ...ProcessInfo[]] = [first.root];
    for (let { output } = first; output !== undefined;) {
      const next = stages.find(({ root, input }) => input === output && !pipeline.includes(root));
      if (!next) break;
      followers.add(next.root);
      pipeline.push(next.root);
      output = next.output;
    }
    return pipeline;
  });
  return pipelines.filter(([first]) => !followers.has(first));
}
