import WebSocket, { WebSocketServer } from "ws";
import { listen } from "../../src/playground/loopback.ts";

/** Returns the thread id in a socket's path, or "control" for the machine's control socket. */
function socketName(path) {
  return /^\/threads\/(\d+)\//.exec(path)?.[1] ?? "control";
}

/** Sits between a worker and an edge, and appends every join, socket, frame and close to `log`. */
export async function startRelay(edgeUrl, onChange) {
  const log = [];
  const append = (entry) => {
    log.push(entry);
    onChange();
  };
  const server = new WebSocketServer({ noServer: true });
  const relay = { log, token: "", isDropped: (_socket, _from) => false };

  async function forward(request) {
    const { pathname, search } = new URL(request.url);
    const body = request.method === "POST" ? await request.text() : undefined;
    const headers = [...request.headers].filter(
      ([name]) => !/^(host|connection|content-length|accept-encoding)$/.test(name),
    );
    const response = await fetch(edgeUrl + pathname + search, { method: request.method, headers, body });
    const text = await response.text();
    if (pathname === "/machines")
      append({ join: pathname + search, request: JSON.parse(body), response: JSON.parse(text) });
    const kept = [...response.headers].filter(([name]) => /^(content-type|tiller-)/.test(name));
    return new Response(text, { status: response.status, headers: kept });
  }

  function upgrade(request, duplex, head) {
    const socket = socketName(request.url);
    const headers = Object.entries(request.headers).filter(([name]) => !/^(host|connection|upgrade|sec-)/.test(name));
    const edge = new WebSocket(edgeUrl + request.url, { headers: Object.fromEntries(headers) });
    relay.token = request.headers.authorization.replace("Bearer ", "");
    append({ socket, open: request.url });
    edge.on("error", () => duplex.destroy());
    duplex.on("error", () => {});
    edge.on("upgrade", ({ headers: answered }) => {
      const own = Object.entries(answered).filter(([name]) => name.startsWith("tiller-"));
      server.once("headers", (lines) => lines.push(...own.map(([name, value]) => `${name}: ${value}`)));
    });
    edge.on("open", () =>
      server.handleUpgrade(request, duplex, head, (worker) => {
        let isClosed = false;
        for (const [from, source, target] of [
          ["worker", worker, edge],
          ["edge", edge, worker],
        ]) {
          source.on("error", () => {});
          source.on("message", (data) => {
            const text = String(data);
            if (text.startsWith("{") && relay.isDropped(socket, from)) return;
            if (text.startsWith("{")) append({ socket, from, frame: JSON.parse(text) });
            target.send(text);
          });
          source.on("close", (code) => {
            if (!isClosed) append({ socket, from, close: code });
            isClosed = true;
            if (code >= 4000) target.close(code);
            else target.terminate();
          });
        }
      }),
    );
  }

  let stopped;
  const listening = await listen(forward, upgrade);
  return Object.assign(relay, {
    url: listening.url,
    stop() {
      for (const client of server.clients) client.terminate();
      return (stopped ??= listening.stop());
    },
  });
}
