/** The servers that a thread's processes run, and connections to them. */
import { once } from "node:events";
import { readlink } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { isRunning } from "../../../host/processes.ts";
import { toOneLine } from "../../../protocol/text.ts";
import type { Sandbox } from "../../../worker/sandbox/sandbox.ts";
import { type ChildTracker, findBackground, type ProcessTree } from "../../../worker/session/child-tracker.ts";
import { type Listener, listenersOf } from "../../processes/worker/api.ts";
import type { ServerList } from "../contract.ts";

export interface Server extends Listener {
  readonly tree: ProcessTree;
}

export interface ThreadProcesses {
  readonly children: ChildTracker;
  /** Null if commands run without one. */
  sandbox(): Sandbox | null;
}

/** The servers that can be reached, one for each port. The lowest port comes first. */
export async function findServers(thread: ThreadProcesses, given?: readonly ProcessTree[]): Promise<Server[]> {
  const byPort = new Map<number, Server>();
  // The oldest tree comes first. After a sandbox was replaced, the newest one has the server that pi works with.
  for (const tree of given ?? (await findBackground(thread.children)))
    for (const listener of await listenersOf(tree.members))
      if (await isReachable(listener, thread)) byPort.set(listener.port, { ...listener, tree });
  return [...byPort.values()].sort((a, b) => a.port - b.port);
}

/** A server that pi starts while it plans is not, because that sandbox has another network. */
async function isReachable({ pid }: Listener, thread: ThreadProcesses): Promise<boolean> {
  const network = await networkOf(pid).catch(() => null);
  if (network === null) return false;
  return network === (await networkOf(process.pid)) || (await thread.sandbox()?.hasNetwork(network)) === true;
}

export function describeServers(servers: readonly Server[]): ServerList {
  return servers.map(({ port, tree }) => ({ port, command: toOneLine(tree.root.command) }));
}

/** One port of the thread. It follows a server that is restarted by a watcher, such as nodemon. */
export class Upstream {
  readonly #thread: ThreadProcesses;
  #server: Server;
  #finding: Promise<Listener> | null = null;

  constructor(server: Server, thread: ThreadProcesses) {
    this.#server = server;
    this.#thread = thread;
  }

  /** Whether any process is left of the command that runs the server. */
  get isAlive(): boolean {
    return this.#server.tree.members.some(({ pid }) => isRunning(pid));
  }

  /** Any program can take a port that has become free, so each connection first checks that the thread still has it. */
  async connect(): Promise<Socket> {
    const listener = await (this.#finding ??= this.#findListener().finally(() => (this.#finding = null)));
    const { host } = listener;
    if (host !== "::") return this.#connectTo({ ...listener, host: host === "0.0.0.0" ? "127.0.0.1" : host });
    return this.#connectTo({ ...listener, host: "::1" }).catch((error: NodeJS.ErrnoException) => {
      // In many containers, loopback has no IPv6 address.
      if (error.code !== "EADDRNOTAVAIL" && error.code !== "ENETUNREACH") throw error;
      return this.#connectTo({ ...listener, host: "127.0.0.1" });
    });
  }

  async #findListener(): Promise<Listener> {
    const hasPort = ({ port }: Listener): boolean => port === this.#server.port;
    const known = (await listenersOf([this.#server])).find(hasPort);
    if (known) return known;
    const server = (await findServers(this.#thread)).find(hasPort);
    if (!server) throw new Error(`No process of this thread listens on port ${this.#server.port}.`);
    return (this.#server = server);
  }

  async #connectTo({ pid, host, port }: Listener): Promise<Socket> {
    const [network, own] = [await networkOf(pid), await networkOf(process.pid)];
    if (network !== own) {
      const socket = await this.#thread.sandbox()?.connect({ network, host, port });
      if (!socket) throw new Error("The server is in a network that tiller cannot reach.");
      return socket;
    }
    const socket = connect({ host, port });
    await once(socket, "connect");
    return socket;
  }
}

/** Only Linux has network namespaces. */
async function networkOf(pid: number): Promise<string> {
  return process.platform === "linux" ? readlink(`/proc/${pid}/ns/net`) : "";
}
