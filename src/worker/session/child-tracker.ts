/**
 * Follows the processes that this session process starts, whether pi, an extension or tiller starts them. Node
 * announces each one on a diagnostics channel.
 */
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { listProcesses, sendSignal, signalAll, withDescendants } from "../../host/processes.ts";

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
