import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy between a worker and the edge, with which a test injects network failures. */
export async function startProxy(targetPort, onChange = () => {}) {
  const pairs = new Set();
  const proxy = {
    url: "",
    /** While true, the proxy refuses new connections. */
    isOff: false,
    connections: 0,
    /** Breaks every connection, as a router's restart does. */
    cut() {
      for (const pair of pairs) pair.forEach((socket) => socket.destroy());
    },
    /** Every connection stays open and carries nothing, as when a laptop sleeps. */
    freeze() {
      for (const pair of pairs) pair.isFrozen = true;
    },
    /** From now on, what the worker sends on its open connections is lost. */
    dropUpstream() {
      for (const pair of pairs) pair.isMute = true;
    },
    async stop() {
      proxy.cut();
      await once(server.close(), "close");
    },
  };
  const server = createServer({ noDelay: true }, (worker) => {
    if (proxy.isOff) return worker.destroy();
    const edge = connect({ port: targetPort(), host: "127.0.0.1", noDelay: true });
    const pair = [worker, edge];
    pairs.add(pair);
    worker.on("data", (bytes) => pair.isFrozen || pair.isMute || edge.write(bytes));
    edge.on("data", (bytes) => pair.isFrozen || worker.write(bytes));
    for (const socket of pair) {
      socket.on("error", () => {});
      socket.on("close", () => {
        if (!pair.isFrozen) pair.forEach((other) => other.destroySoon());
        if (pair.every(({ destroyed }) => destroyed)) pairs.delete(pair);
      });
    }
    proxy.connections++;
    onChange();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  return proxy;
}
