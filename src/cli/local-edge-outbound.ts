/** workerd cannot use a proxy, so behind one, this process makes the local edge's requests for it. */
import type { Request, Response } from "miniflare";
import WebSocket from "ws";
import { proxyAgentFor } from "../worker/supervisor/proxy-agent.ts";
import { miniflare } from "./miniflare.ts";

const HANDSHAKE_TIMEOUT_MS = 15_000;

/** If this throws, the edge gets a response with status 500, and tries again as after any other outage. */
export async function sendThroughProxy(request: Request): Promise<Response> {
  // Miniflare's fetch uses the dispatcher of `useProxy`, except when it opens a WebSocket.
  if (request.headers.get("upgrade")?.toLowerCase() !== "websocket")
    return miniflare.fetch(request, { redirect: "manual" });
  const url = request.url.replace(/^http/, "ws");
  const socket = new WebSocket(url, { agent: proxyAgentFor(url), handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
  const { 0: edgeEnd, 1: ownEnd } = new miniflare.WebSocketPair();
  await miniflare.coupleWebSocket(socket, ownEnd);
  return new miniflare.Response(null, { status: 101, webSocket: edgeEnd });
}
