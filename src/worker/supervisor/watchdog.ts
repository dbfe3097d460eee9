/** Notices a session process that has stopped responding, or that holds too much memory. */
import { readFileSync, writeFile } from "node:fs";
import { describeSize } from "../../protocol/text.ts";
import type { PoolLimits } from "./limits.ts";

const TICK_MS = 500;

export interface WatchdogPorts {
  ping(): void;
  warn(cause: string): void;
  /** `cause` completes "This thread's pi process ". */
  kill(cause: string): void;
}

export class Watchdog {
  readonly #timer: NodeJS.Timeout;
  /** Ticks are counted, not the clock's time, which also passes while a laptop sleeps. */
  #silentTicks = 0;

  constructor(pid: number, { memoryBytes, hangWarningMs, hangMs }: PoolLimits, ports: WatchdogPorts) {
    // When the whole machine runs out of memory, Linux then kills a session or its command rather than the supervisor.
    writeFile(`/proc/${pid}/oom_score_adj`, "500", () => {});
    this.#timer = setInterval(() => {
      if (residentBytes(pid) > memoryBytes)
        ports.kill(`ran out of memory, at its limit of ${describeSize(memoryBytes)}`);
      if (this.#silentTicks++ === 0) ports.ping();
      const seconds = Math.round(((this.#silentTicks - 1) * TICK_MS) / 1000);
      if (this.#silentTicks === Math.ceil(hangWarningMs / TICK_MS) + 1)
        ports.warn(`pi has not responded for ${seconds} s. An extension may be stuck: Stop ends it.`);
      if (this.#silentTicks > hangMs / TICK_MS) ports.kill(`did not respond for ${seconds} s, and was ended`);
    }, TICK_MS);
  }

  onPong(): void {
    this.#silentTicks = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

/** Returns 0 on a system without /proc, where only the limit on V8's heap applies. */
function residentBytes(pid: number): number {
  try {
    return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}
