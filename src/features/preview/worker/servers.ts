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

/** There is one for each port, and the lowest port comes first. */
export async function serversIn(trees: readonly ProcessTree[]): Promise<Server[]> {
  const found = await Promise.all(
    trees.map(async (tree) => (await listenersOf(tree.members)).map((listener) => ({ ...listener, tree }))),
  );
  // The oldest tree comes first. After a sandbox was replaced, the newest one has the server that pi works with.
  return [...new Map(found.flat().map((server) => [server.port, server])).values()].sort((a, b) => a.port - b.port);
}

export function describeServers(servers: readonly Server[]): ServerList {
  return servers.map(({ port, tree }) => ({ port, command: toOneLine(tree.root.command) }));
}

/** One port of the thread. It follows a server that is restarted by a watcher, such as nodemon. */
export class Upstream {
  readonly #children: ChildTracker;
  readonly #sandbox: () => Sandbox | null;
  #server: Server;
  #finding: Promise<Listener> | null = null;

  constructor(server: Server, children: ChildTracker, sandbox: () => Sandbox | null) {
    this.#server = server;
    this.#children = children;
    this.#sandbox = sandbox;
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
    const server = (await serversIn(await findBackground(this.#children))).find(hasPort);
    if (!server) throw new Error(`No process of this thread listens on port ${this.#server.port}.`);
    return (this.#server = server);
  }

  async #connectTo({ pid, host, port }: Listener): Promise<Socket> {
    const [network, own] = [await networkOf(pid), await networkOf(process.pid)];
    if (network !== own) {
      const socket = await this.#sandbox()?.connect({ network, host, port });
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
