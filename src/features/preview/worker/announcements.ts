/** Notices when a background process starts to listen on a port, so that the thread can offer to open it. */
import { listProcesses } from "../../../host/processes.ts";
import { findBackground, type ProcessTree } from "../../../worker/session/child-tracker.ts";
import type { ServerList } from "../contract.ts";
import { describeServers, findServers, type Server, type ThreadProcesses } from "./servers.ts";

/** After a command, the wait between two scans grows from the first of these to the second. */
const FIRST_SCAN_MS = 500;
const SLOWEST_SCAN_MS = 30_000;
/** In this time a port is announced once, however often its server restarts, and there are only a few announcements. */
const QUIET_MS = 10 * 60_000;
const ANNOUNCEMENTS_LIMIT = 3;

export interface Announcement {
  readonly at: number;
  readonly ports: readonly number[];
}

/** `before` are the ports of the previous scan. */
export function portsToAnnounce(
  ports: readonly number[],
  before: readonly number[],
  earlier: readonly Announcement[],
  now: number,
): number[] {
  const recent = earlier.filter(({ at }) => now - at < QUIET_MS);
  if (recent.length >= ANNOUNCEMENTS_LIMIT) return [];
  return ports.filter((port) => !before.includes(port) && !recent.some((each) => each.ports.includes(port)));
}

/** It keeps no timer while the thread has no background process. */
export class ServerWatch {
  readonly #thread: ThreadProcesses;
  readonly #announce: (servers: ServerList) => void;
  #ports: readonly number[] = [];
  #announcements: readonly Announcement[] = [];
  #timer: NodeJS.Timeout | undefined;
  #delayMs = 0;
  #scans = Promise.resolve();

  constructor(thread: ThreadProcesses, announce: (servers: ServerList) => void) {
    this.#thread = thread;
    this.#announce = announce;
  }

  /** Call it when a command has ended. A scan that is about to begin is not put off, so a series of commands cannot delay it. */
  scanSoon(): void {
    if (!this.#timer || this.#delayMs > FIRST_SCAN_MS) this.#schedule(FIRST_SCAN_MS);
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#delayMs = delayMs;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#scans = this.#scans.then(() => this.#scan()).catch(() => {});
    }, delayMs).unref();
  }

  async #scan(): Promise<void> {
    const trees = await findBackground(this.#thread.children);
    if (trees.length > 0 && !this.#timer) this.#schedule(Math.min(SLOWEST_SCAN_MS, this.#delayMs * 1.3));
    const servers = (await findServers(this.#thread, trees)).filter(({ tree }) => !isCommandInProgress(tree));
    const portsOf = (list: readonly Server[]): number[] => list.map(({ port }) => port);
    const ports = portsToAnnounce(portsOf(servers), this.#ports, this.#announcements, Date.now());
    this.#ports = portsOf(servers);
    if (ports.length === 0) return;
    this.#announcements = [...this.#announcements, { at: Date.now(), ports }].slice(-ANNOUNCEMENTS_LIMIT);
    this.#announce(describeServers(servers.filter(({ port }) => ports.includes(port))));
  }
}

/**
 * The servers that a test suite starts are of no interest. A command that has not ended leads its own process group, and
 * is a child of the session process or of the sandbox's agent.
 */
function isCommandInProgress({ root }: ProcessTree): boolean {
  if (root.pid !== root.group) return false;
  const isAgent = (): boolean =>
    listProcesses().some(({ pid, command }) => pid === root.parent && command.startsWith("tiller-sandbox"));
  return root.parent === process.pid || isAgent();
}
