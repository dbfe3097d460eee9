/** Prevents the machine from going to sleep for inactivity during a run. Closing the lid still puts it to sleep. */
import { execa, type ResultPromise } from "execa";
import { SPAWN_DELAY_MS } from "../git/shared-calls.ts";

/** Each command inhibits sleep for as long as `cat` runs, which is until the worker closes its input or dies. */
const INHIBITORS: Partial<Record<NodeJS.Platform, readonly [string, ...string[]]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", "--what=idle", "--who=pi-tiller", "--why=pi is working", "cat"],
};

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
