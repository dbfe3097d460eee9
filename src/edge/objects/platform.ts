/**
 * Connects the cores of the three Durable Objects to Cloudflare: storage, the clock, the alarm, outgoing calls, and
 * workers' sockets. A socket stays open while its object hibernates, and is found again by a tag.
 */
import { PING, PONG, PROTOCOL_VERSION } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import { describeCause, type DiscordClient, type DiscordRequest, type DiscordResult } from "../discord/api/requests.ts";
import { callDiscord, rateLimiter } from "../discord/api/rest.ts";
import { storedApplication } from "../discord/application.ts";
import { type Env, settingsOf } from "../discord/env.ts";
import type { StoredAlarm } from "../runtime/alarm.ts";
import { type Callback, logError } from "../runtime/calls.ts";
import { type Platform, RESUME_AFTER_MS } from "../runtime/engine.ts";
import { openStorage } from "../runtime/storage.ts";

export function platformOf(ctx: DurableObjectState, alarm: StoredAlarm): Platform {
  return {
    store: openStorage(ctx.storage),
    now: () => Date.now(),
    setAlarm: (at) => alarm.set(at),
  };
}

export function discordClientOf(ctx: DurableObjectState, env: Env): DiscordClient {
  return {
    isCongested: () => rateLimiter.isCongested(Date.now(), settingsOf(env).TILLER_DISCORD_RATE),
    call(request, done): void {
      const call = withInstallTag(env, request)
        .then(
          (tagged) => callDiscord(settingsOf(env), tagged),
          (error: unknown): DiscordResult => ({ kind: "unsure", cause: describeError(error) }),
        )
        .then((result) => {
          if (result.kind === "bad-token") console.error("Discord refused the bot token: set a new DISCORD_BOT_TOKEN.");
          if (result.kind === "unsure")
            console.warn(`Discord did not answer a ${request.kind}${describeCause(result)}.`);
          if (result.kind === "refused" && !("reply" in request)) {
            console.warn(`Discord refused a ${request.kind}: ${result.code} ${result.message}`);
          }
          done(result);
        });
      ctx.waitUntil(call.catch(logError));
    },
  };
}

async function withInstallTag(env: Env, request: DiscordRequest): Promise<DiscordRequest> {
  const tag = request.kind === "create" && (await storedApplication(env))?.installTag;
  return tag && request.kind === "create" ? { ...request, nonce: `${request.nonce}-${tag}` } : request;
}

/** Passes a call's result to a core's callback. A failure is logged, and passed as null. */
export function toCallback<T>(ctx: DurableObjectState, done: Callback<T>, call: Promise<T>): void {
  const onError = (error: unknown): void => {
    logError(error);
    done(null);
  };
  ctx.waitUntil(call.then(done, onError).catch(logError));
}

/** Cloudflare retries a failed alarm only six times, so after a failure this sets a new alarm instead of throwing. */
export function runAlarm(alarm: StoredAlarm, core: { alarm(): void }): void {
  try {
    core.alarm();
  } catch (error) {
    logError(error);
    alarm.set(Date.now() + RESUME_AFTER_MS);
  }
}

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
