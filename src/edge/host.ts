/** What both Durable Objects give their cores: storage, the clock, the alarm, Discord and hibernatable sockets. */
import { PING, PONG } from "../protocol/frames.ts";
import { describeError } from "../protocol/text.ts";
import { pace } from "./discord/pace.ts";
import { callDiscord } from "./discord/rest.ts";
import { type Host, RESUME_AFTER_MS } from "./engine.ts";
import { type Env, settingsOf } from "./env.ts";
import { SqliteDisk } from "./storage/sqlite.ts";

export function objectHost(ctx: DurableObjectState, env: Env): Host {
  ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG));
  return {
    disk: new SqliteDisk(ctx.storage),
    now: () => Date.now(),
    setAlarm: (at) => void (at === null ? ctx.storage.deleteAlarm() : ctx.storage.setAlarm(at)),
    isCrowded: () => pace.waitAt(Date.now()) > 0,
    callDiscord: (request, done) => {
      const call = callDiscord(settingsOf(env), request).then((result) => {
        if (result.kind === "bad-token") console.error("Discord refused the bot token: set a new DISCORD_BOT_TOKEN.");
        if (result.kind === "refused" && !("reply" in request)) {
          console.warn(`Discord refused a ${request.kind}: ${result.code} ${result.message}`);
        }
        done(result);
      });
      ctx.waitUntil(call.catch(logFault));
    },
  };
}

/** Hands a call's answer to `done`, or null if it failed. */
export function report<T>(ctx: DurableObjectState, call: Promise<T>, done: (answer: T | null) => void): void {
  const failed = (error: unknown): void => {
    logFault(error);
    done(null);
  };
  ctx.waitUntil(call.then(done, failed).catch(logFault));
}

/** Cloudflare repeats a failed alarm only six times, so this sets it again itself. */
export async function keepAlarm(ctx: DurableObjectState, ring: () => void): Promise<void> {
  try {
    ring();
  } catch (error) {
    logFault(error);
    await ctx.storage.setAlarm(Date.now() + RESUME_AFTER_MS);
  }
}

export function logFault(error: unknown): void {
  console.error(describeError(error));
}

interface SocketNote {
  readonly tag: string;
  readonly acceptedAt: number;
}

export function acceptSocket(ctx: DurableObjectState, socket: WebSocket, tag: string): void {
  ctx.acceptWebSocket(socket, [tag]);
  socket.serializeAttachment({ tag, acceptedAt: Date.now() } satisfies SocketNote);
}

export function tagOf(socket: WebSocket): string {
  return (socket.deserializeAttachment() as SocketNote).tag;
}

export function openSockets(ctx: DurableObjectState, tag: string): WebSocket[] {
  return ctx.getWebSockets(tag).filter((socket) => socket.readyState === WebSocket.OPEN);
}

export function lastPing(ctx: DurableObjectState, socket: WebSocket): number {
  const { acceptedAt } = socket.deserializeAttachment() as SocketNote;
  return Math.max(acceptedAt, ctx.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? 0);
}
