/** Connects a running sandbox to the proxy, and to the ports of this machine that the settings name. */
import { connect, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { loopbackPorts } from "../../host/sandbox-hosts.ts";
import type { AgentClient } from "./agent-client.ts";
import type { NetworkGate } from "./network-gate.ts";

/** The sockets belong to the session process, which a command must not be able to starve of file descriptors. */
const CONNECTIONS_LIMIT = 256;

/** Returns the proxy's port in the sandbox. Everything is closed when the sandbox ends. */
export async function connectNetwork(agent: AgentClient, gate: NetworkGate, hosts: readonly string[]): Promise<number> {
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

  // Commands reach `localhost` without the proxy, because their own servers are there.
  for (const port of loopbackPorts(hosts)) {
    // A port below 1024 cannot be opened in the sandbox, and stays reachable through the proxy.
    const listener = await agent.listen(port).catch(() => null);
    if (listener) serve(listener.server, (socket) => forward(socket, port));
  }
  const { server, port } = await agent.listen(0);
  let proxy: Promise<(socket: Socket) => void> | undefined;
  serve(server, (socket) => {
    proxy ??= import("./proxy.ts").then(({ createProxy }) => createProxy(gate));
    void proxy.then((accept) => accept(socket));
  });
  return port;
}

function forward(socket: Socket, port: number): void {
  socket.allowHalfOpen = true;
  pipeline(socket, connect({ host: "localhost", port, allowHalfOpen: true }), socket, () => {});
}
