/** Workers' sockets. They stay open while their Durable Object hibernates, and are found again by a tag. */
import { PING, PONG, PROTOCOL_VERSION } from "../../protocol/frames.ts";

/** Cloudflare keeps this with the socket through hibernation. */
interface SocketInfo {
  readonly tag: string;
  readonly acceptedAt: number;
}

/** Cloudflare then answers a worker's ping without waking the object. */
export function answerPings(ctx: DurableObjectState): void {
  ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG));
}

/** During a deploy, the route that accepted a worker may run another release than the object that gets its socket. */
export function hasOwnProtocol(query: URLSearchParams): boolean {
  return query.get("protocol") === String(PROTOCOL_VERSION);
}

export function acceptSocket(ctx: DurableObjectState, socket: WebSocket, tag: string): void {
  ctx.acceptWebSocket(socket, [tag]);
  socket.serializeAttachment({ tag, acceptedAt: Date.now() } satisfies SocketInfo);
}

export function infoOf(socket: WebSocket): SocketInfo {
  return socket.deserializeAttachment() as SocketInfo;
}

export function openSockets(ctx: DurableObjectState, tag: string): WebSocket[] {
  return ctx.getWebSockets(tag).filter((socket) => socket.readyState === WebSocket.OPEN);
}

export function lastPingAt(ctx: DurableObjectState, socket: WebSocket): number {
  return Math.max(infoOf(socket).acceptedAt, ctx.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? 0);
}
