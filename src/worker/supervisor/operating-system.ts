/** What the pool needs of the operating system: room on the disk before a session starts, and no sleep during a run. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa, type ResultPromise } from "execa";
import type { Home } from "../../host/home.ts";
import { SPAWN_DELAY_MS } from "../git/shared-calls.ts";

const PROBE_BYTES = 256 * 1024;

/** It writes a file, because the file system's own count knows nothing of quotas. Other errors are the session's to report. */
export function hasFreeSpace({ sessions }: Home): boolean {
  const probe = join(sessions, ".probe");
  try {
    mkdirSync(sessions, { recursive: true, mode: 0o700 });
    try {
      writeFileSync(probe, Buffer.alloc(PROBE_BYTES));
    } finally {
      rmSync(probe, { force: true });
    }
    return true;
  } catch (error) {
    return !["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}

/** Each command inhibits sleep for as long as `cat` runs, which is until the worker closes its input or dies. */
const INHIBITORS: Partial<Record<NodeJS.Platform, readonly [string, ...string[]]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", "--what=idle", "--who=pi-tiller", "--why=pi is working", "cat"],
};

/** Prevents the machine from going to sleep for inactivity during a run. Closing the lid still puts it to sleep. */
export class SleepInhibitor {
  #release: (() => void) | null = null;

  setActive(isActive: boolean): void {
    const inhibitor = INHIBITORS[process.platform];
    if (isActive && inhibitor && !this.#release) {
      const [command, ...args] = inhibitor;
      let child: ResultPromise | undefined;
      // The command fails on a system that lacks the program or a session bus. Sleep is then simply not inhibited.
      const start = (): void =>
        void (child = execa(command, args, { stdout: "ignore", stderr: "ignore", reject: false }));
      const timer = setTimeout(start, SPAWN_DELAY_MS);
      this.#release = () => {
        clearTimeout(timer);
        child?.stdin?.end();
      };
    } else if (!isActive) {
      this.#release?.();
      this.#release = null;
    }
  }
}
