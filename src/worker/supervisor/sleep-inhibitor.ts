/** Keeps the machine from idle sleep during a run. A closed lid still puts it to sleep. */
import { execa, type ResultPromise } from "execa";
import { SPAWN_DELAY_MS } from "../git/shared-calls.ts";

/** Each holds its claim for as long as `cat` runs, and `cat` ends when we close its input, or die. */
const INHIBITORS: Partial<Record<NodeJS.Platform, readonly [string, ...string[]]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", "--what=idle", "--who=pi-tiller", "--why=pi is working", "cat"],
};

export class Wakefulness {
  #release: (() => void) | null = null;

  hold(wanted: boolean): void {
    const inhibitor = INHIBITORS[process.platform];
    if (wanted && inhibitor && !this.#release) {
      const [command, ...args] = inhibitor;
      let child: ResultPromise | undefined;
      // A system without the program, or without a session bus, offers nothing to hold.
      const start = (): void =>
        void (child = execa(command, args, { stdout: "ignore", stderr: "ignore", reject: false }));
      const timer = setTimeout(start, SPAWN_DELAY_MS);
      this.#release = () => {
        clearTimeout(timer);
        child?.stdin?.end();
      };
    } else if (!wanted) {
      this.#release?.();
      this.#release = null;
    }
  }
}
