/** Workers' sockets. They stay open while their Durable Object hibernates, and are found again by a tag. */
import type { Announced } from "../../protocol/capabilities.ts";
import { PING, PONG } from "../../protocol/frames.ts";

/** Cloudflare keeps this with the socket through hibernation. */
interface SocketInfo {
  readonly tag: string;
  readonly acceptedAt: number;
  readonly capabilities: Announced;
}

/** Cloudflare then answers a worker's ping without waking the object. */
export function answerPings(ctx: DurableObjectState): void {
  ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG));
}

export function acceptSocket(ctx: DurableObjectState, socket: WebSocket, tag: string, capabilities?: Announced): void {
  ctx.acceptWebSocket(socket, [tag]);
  socket.serializeAttachment({ tag, acceptedAt: Date.now(), capabilities } satisfies SocketInfo);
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
