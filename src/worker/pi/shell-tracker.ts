/**
 * Tracks the commands that pi's bash tool is running. They would outlive a killed worker, so each shell creates a PID
 * file, by which the next worker finds and kills it.
 */
import { mkdirSync, rmSync } from "node:fs";
import { killRecordedProcesses } from "../../host/processes.ts";

export class ShellTracker {
  readonly #pidFolder: string;
  readonly #running = new Set<string>();

  constructor(pidFolder: string) {
    this.#pidFolder = pidFolder;
  }

  /** The shell code that creates the PID file. pi must run it before each command. */
  get commandPrefix(): string {
    return `: > '${this.#pidFolder.replaceAll("'", `'\\''`)}'/$$`;
  }

  onStarted(callId: string): void {
    mkdirSync(this.#pidFolder, { recursive: true });
    this.#running.add(callId);
  }

  /**
   * Removes the PID files, because what a finished command left in the background, such as a server, is meant to stay.
   */
  onEnded(callId: string): void {
    if (this.#running.delete(callId) && this.#running.size === 0)
      rmSync(this.#pidFolder, { recursive: true, force: true });
  }

  /** pi's abort kills only a command's process group. This also kills the descendants that have left that group. */
  killAll(): void {
    if (this.#running.size > 0) killRecordedProcesses(this.#pidFolder);
  }
}
