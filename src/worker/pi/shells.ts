/** The commands that pi's bash tool is running. They outlive a killed worker, so each shell leaves a mark. */
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { killRecordedProcesses } from "../../host/processes.ts";

export class Shells {
  readonly #folder: string;
  readonly #running = new Set<string>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Run before each command. */
  get prefix(): string {
    return `: > '${this.#folder.replaceAll("'", `'\\''`)}'/$$`;
  }

  started(callId: string): void {
    mkdirSync(this.#folder, { recursive: true });
    this.#running.add(callId);
  }

  /** What a finished command left in the background, such as a server, was meant to stay. */
  ended(callId: string): void {
    if (this.#running.delete(callId) && this.#running.size === 0)
      rmSync(this.#folder, { recursive: true, force: true });
  }

  /** pi ends a command's process group. This also reaches the children that left it. */
  endAll(): void {
    if (this.#running.size > 0) killRecordedProcesses(this.#folder);
  }
}

/** Ends what an earlier worker left running in any thread's folder. */
export function endCutOffCommands(root: string): void {
  mkdirSync(root, { recursive: true });
  for (const thread of readdirSync(root)) {
    killRecordedProcesses(join(root, thread));
    rmSync(join(root, thread), { recursive: true, force: true });
  }
}
