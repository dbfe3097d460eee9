/** A WebSocket to the edge that authenticates, reconnects, and detects a dead connection by a heartbeat. */
import type { Agent, IncomingHttpHeaders } from "node:http";
import { createRequire } from "node:module";
import type * as ProxyAgents from "https-proxy-agent";
import ReconnectingWebSocket from "partysocket/ws";
import type { GenericSchema, InferOutput } from "valibot";
import WebSocket from "ws";
import {
  CLOSE,
  encodeFrame,
  parseFrame,
  PING,
  PING_EVERY_MS,
  PONG,
  PROTOCOL_VERSION,
  SILENCE_LIMIT_MS,
} from "../../protocol/frames.ts";
import { outdatedSideIn } from "../../protocol/version.ts";
import { upstreamProxy } from "../sandbox/network-gate.ts";

export interface EdgeAddress {
  readonly url: string;
  readonly token: string;
}

/**
 * It is set while the edge refuses the control socket for its protocol version. That can last for days, and Cloudflare
 * bills each attempt, so the threads' sockets wait for this before they try again.
 */
let mismatch: PromiseWithResolvers<void> | null = null;

function endMismatch(): void {
  mismatch?.resolve();
  mismatch = null;
}

interface SocketListener<Frame> {
  /** It listens to the machine's control socket. */
  readonly isControl?: true;
  onFrame(frame: Frame): void;
  onOpen?(): void;
  onClose(code: number): void;
  /** The socket could not connect, or has failed. */
  onError?(error: Error): void;
  /** The edge refused the upgrade with this HTTP status. The socket keeps reconnecting until `close` is called. */
  onRefused(status: number, headers: IncomingHttpHeaders): void;
}

export interface EdgeSocket {
  /** The frame is dropped if the socket is not open. */
  send(frame: object): void;
  /** Calls `done` when the listener has had the frames that have reached the machine, or has heard that the socket closed. */
  receiveWaitingFrames(done: () => void): void;
  /** Shows the edge that this machine is awake, without waking the Durable Object. */
  ping(): void;
  reconnect(): void;
  close(): void;
}

export function connectToEdge<S extends GenericSchema>(
  edge: EdgeAddress,
  path: string,
  schema: S,
  listener: SocketListener<InferOutput<S>>,
): EdgeSocket {
  class AuthenticatedWebSocket extends WebSocket {
    constructor(url: string) {
      // Compression would send each frame through Node's thread pool, which takes longer than sending a small one.
      super(url, {
        headers: { authorization: `Bearer ${edge.token}` },
        agent: proxyAgentFor(url),
        perMessageDeflate: false,
      });
      // Closing a socket that is still connecting raises an error after partysocket has stopped listening.
      // That one has no code, unlike those of the network.
      this.on("error", (error) => "code" in error && listener.onError?.(error));
      this.on("unexpected-response", (_request, { statusCode = 0, headers }) => {
        this.terminate();
        if (listener.isControl && outdatedSideIn(headers["tiller-protocol"])) mismatch ??= Promise.withResolvers();
        listener.onRefused(statusCode, headers);
      });
    }
  }
  const address = new URL(path, edge.url.replace(/^http/, "ws"));
  address.searchParams.set("protocol", String(PROTOCOL_VERSION));
  const nextAddress = async (): Promise<string> => {
    if (!listener.isControl) await mismatch?.promise;
    return address.href;
  };
  const socket = new ReconnectingWebSocket(nextAddress, undefined, {
    WebSocket: AuthenticatedWebSocket,
    minReconnectionDelay: 100 + Math.random() * 200,
    maxReconnectionDelay: 10_000,
    reconnectionDelayGrowFactor: 1.5,
    connectionTimeout: 10_000,
    minUptime: 1_000,
    maxEnqueuedMessages: 0,
  });

  let isPongDue = false;
  let lastHeardAt = 0;
  // The machine has slept, and the edge has given up on this socket. What waited on it may have been withdrawn since.
  const isAbandoned = (): boolean => socket.readyState === socket.OPEN && Date.now() - lastHeardAt > SILENCE_LIMIT_MS;
  const heartbeat = setInterval(() => {
    if (socket.readyState !== socket.OPEN) return;
    if (isPongDue) return socket.reconnect(CLOSE.silent);
    isPongDue = true;
    socket.send(PING);
  }, PING_EVERY_MS);

  socket.addEventListener("open", () => {
    isPongDue = false;
    lastHeardAt = Date.now();
    if (listener.isControl) endMismatch();
    listener.onOpen?.();
  });
  socket.addEventListener("close", ({ code }) => listener.onClose(code));
  socket.addEventListener("message", ({ data }) => {
    if (isAbandoned()) return socket.reconnect(CLOSE.silent);
    isPongDue = false;
    lastHeardAt = Date.now();
    if (data === PONG) return;
    const frame = parseFrame(schema, data);
    if (frame === null) socket.reconnect(CLOSE.badFrame);
    else listener.onFrame(frame);
  });

  return {
    send: (frame) => void socket.send(encodeFrame(frame)),
    receiveWaitingFrames(done): void {
      // Node reads its sockets once in each turn of the event loop, and this turn's read may have come before the call.
      setImmediate(() =>
        setImmediate(() => {
          if (isAbandoned()) socket.reconnect(CLOSE.silent);
          done();
        }),
      );
    },
    ping: () => void socket.send(PING),
    reconnect: () => socket.reconnect(),
    close(): void {
      clearInterval(heartbeat);
      if (listener.isControl) endMismatch();
      socket.close();
    },
  };
}

/**
 * `ws` ignores the proxy variables, and must be given an agent. Returns undefined if the socket should connect
 * directly. The choice is the one that `fetch` makes for that host.
 */
export function proxyAgentFor(url: string): Agent | undefined {
  const { protocol, hostname: host, port } = new URL(url);
  const isSecure = protocol === "wss:";
  const destination = { host, port: Number(port) || (isSecure ? 443 : 80) };
  const proxy = upstreamProxy(process.env, destination, !isSecure) ?? upstreamProxy(process.env, destination, true);
  if (proxy === null) return undefined;
  // Only a machine that has a proxy spends the time to load the library.
  const { HttpsProxyAgent } = createRequire(import.meta.url)("https-proxy-agent") as typeof ProxyAgents;
  return new HttpsProxyAgent(proxy);
}
