/** Connects a running sandbox to the proxy, and to the ports of this machine that the owner has allowed. */
import { connect, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import type { AgentClient } from "./agent-client.ts";
import type { NetworkGate } from "./network-gate.ts";

/** The sockets belong to the session process, which a command must not be able to starve of file descriptors. */
const CONNECTIONS_LIMIT = 256;

export interface Network {
  /** The proxy's port in the sandbox. */
  readonly proxyPort: number;
  /**
   * Makes a port of the machine reachable at `localhost`, which commands use without the proxy, for as long as `isAllowed`
   * says so. Resolves to false if the port is taken in the sandbox, or is below 1024. It is then reachable through the proxy.
   */
  forwardPort(port: number, isAllowed: () => boolean): Promise<boolean>;
}

/** Everything is closed when the sandbox ends. */
export async function connectNetwork(agent: AgentClient, gate: NetworkGate): Promise<Network> {
  const serve = (server: Server, onConnection: (socket: Socket) => void): void => {
    const sockets = new Set<Socket>();
    server.maxConnections = CONNECTIONS_LIMIT;
    server.on("error", () => {});
    server.on("connection", (socket) => {
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
      onConnection(socket);
    });
    void agent.ended.then(() => {
      server.close();
      for (const socket of sockets) socket.destroy();
    });
  };

  const { server, port } = await agent.listen(0);
  let proxy: Promise<(socket: Socket) => void> | undefined;
  serve(server, (socket) => {
    proxy ??= import("./proxy.ts").then(({ createProxy }) => createProxy(gate));
    void proxy.then((accept) => accept(socket));
  });
  const forwarded = new Set<number>();
  async function forwardPort(wanted: number, isAllowed: () => boolean): Promise<boolean> {
    const listener = forwarded.has(wanted) ? null : await agent.listen(wanted).catch(() => null);
    if (!listener) return forwarded.has(wanted);
    forwarded.add(wanted);
    serve(listener.server, (socket) => {
      if (isAllowed()) return forward(socket, wanted);
      socket.resetAndDestroy();
      listener.server.close();
      forwarded.delete(wanted);
    });
    return true;
  }
  return { proxyPort: port, forwardPort };
}

function forward(socket: Socket, port: number): void {
  socket.allowHalfOpen = true;
  pipeline(socket, connect({ host: "localhost", port, allowHalfOpen: true }), socket, () => {});
}
