import { DurableObject } from "cloudflare:workers";
import type { Payload } from "../../protocol/contract.ts";
import { CLOSE, encodeFrame, parseFrame, workerFrameSchema } from "../../protocol/frames.ts";
import type { Outcome } from "../../protocol/message-state.ts";
import type { Caller, UserAction } from "../conversation/actions.ts";
import type { ThreadPorts } from "../conversation/core.ts";
import type { IncomingMessage, MessageChange } from "../conversation/message.ts";
import type { Assignment } from "../conversation/placement.ts";
import { allowListOf, isAllowed } from "../discord/access.ts";
import { callGateway, callHub, type Env, settingsOf, type ThreadApi } from "../discord/env.ts";
import type { FeaturePorts } from "../discord/feature.ts";
import type { Interaction } from "../discord/interactions/interaction.ts";
import { recheck } from "../discord/read-message.ts";
import { FeatureRegistry } from "../discord/registry.ts";
import type { InteractionResponse } from "../discord/render/body.ts";
import { DiscordThread } from "../discord/views/thread.ts";
import { ThreadReports } from "../hub/core.ts";
import { ThreadIndex } from "../hub/thread-index.ts";
import { StoredAlarm } from "../runtime/alarm.ts";
import { logError } from "../runtime/calls.ts";
import { hasLedger } from "../runtime/storage.ts";
import {
  acceptSocket,
  answerPings,
  discordClientOf,
  hasOwnProtocol,
  infoOf,
  lastPingAt,
  openSockets,
  platformOf,
  runAlarm,
  toCallback,
} from "./platform.ts";

/** The Durable Object of one Discord thread or DM. `DiscordThread` makes its decisions. A socket's tag is its epoch. */
export class ThreadObject extends DurableObject<Env> implements ThreadApi {
  readonly #features: FeatureRegistry;
  readonly #alarm = new StoredAlarm(this.ctx.storage);
  #loaded: DiscordThread | null = null;
  /** A ping can be delayed behind a large answer, so a frame counts as a sign of life too. */
  #lastFrame = { epoch: 0, at: 0 };

  constructor(ctx: DurableObjectState, env: Env, features: FeatureRegistry) {
    super(ctx, env);
    this.#features = features;
    answerPings(ctx);
  }

  /** Loading the core creates its storage, so a Thread that was erased stays empty until someone uses it again. */
  get #core(): DiscordThread {
    return (this.#loaded ??= new DiscordThread(this.#ports(), this.#features));
  }

  receiveMessage(threadId: string, message: IncomingMessage): InteractionResponse {
    return this.#core.receiveMessage(threadId, message);
  }

  receiveTracked(threadId: string, message: IncomingMessage): { outcome: Outcome | null } {
    return this.#core.receiveTracked(threadId, message);
  }

  receiveEvent(threadId: string, event: Payload): void {
    this.#core.receiveEvent(threadId, event);
  }

  performAction(threadId: string, caller: Caller, action: UserAction): InteractionResponse {
    return this.#core.performAction(threadId, caller, action);
  }

  runHandler(caller: Caller, interaction: Interaction): InteractionResponse {
    return this.#core.runHandler(caller, interaction);
  }

  messageChanged(threadId: string, messageId: string, editedAt: number, change: MessageChange): void {
    this.#core.messageChanged(threadId, messageId, editedAt, change);
  }

  changesMissed(threadId: string, sinceId: string): void {
    this.#core.changesMissed(threadId, sinceId);
  }

  callbackEnded(threadId: string, token: string, wasAccepted: boolean): void {
    this.#core.callbackEnded(threadId, token, wasAccepted);
  }

  refreshIndex(threadId: string): void {
    this.#core.refreshIndex(threadId);
  }

  threadDeleted(threadId: string): void {
    this.#core.threadDeleted(threadId);
  }

  machineRevoked(machineId: string): void {
    this.#core.machineRevoked(machineId);
  }

  machineChanged(threadId: string): void {
    this.#core.machineChanged(threadId);
  }

  /** Accepts a worker's socket. `routes/machines.ts` has authorized it, and has put its assignment and the bot's owner in the URL. */
  override fetch(request: Request): Response {
    const query = new URL(request.url).searchParams;
    if (!hasOwnProtocol(query)) return new Response(null, { status: 503 });
    const assignment = JSON.parse(query.get("assignment") ?? "") as Assignment;
    const { 0: client, 1: server } = new WebSocketPair();
    const accept = (epoch: number): void => acceptSocket(this.ctx, server, String(epoch));
    this.#core.attach(query.get("thread") ?? "", assignment, accept, query.get("owner"));
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    if (!this.#loaded && !hasLedger(this.ctx.storage)) return;
    const epoch = Number(infoOf(socket).tag);
    if (epoch >= this.#lastFrame.epoch) this.#lastFrame = { epoch, at: Date.now() };
    try {
      this.#core.receiveFrame(epoch, parseFrame(workerFrameSchema, data));
    } catch (error) {
      // The frame was not stored. The worker sends it again when it has reconnected.
      logError(error);
      socket.close(CLOSE.edgeError);
    }
  }

  override webSocketClose(socket: WebSocket): void {
    if (hasLedger(this.ctx.storage)) this.#core.socketClosed(Number(infoOf(socket).tag));
  }

  override webSocketError(socket: WebSocket): void {
    this.webSocketClose(socket);
  }

  override alarm(): void {
    this.#alarm.onFired();
    runAlarm(this.#alarm, this.#core);
  }

  #ports(): ThreadPorts & FeaturePorts {
    const { ctx, env } = this;
    const settings = settingsOf(env);
    const socketOf = (epoch: number): WebSocket | undefined => openSockets(ctx, String(epoch))[0];
    const subscribe: ThreadPorts["subscribe"] = (threadId, since, done) =>
      toCallback(
        ctx,
        done,
        callGateway(env, (gateway) => gateway.subscribe(threadId, since)),
      );
    return {
      ...platformOf(ctx, this.#alarm),
      discord: discordClientOf(ctx, env),
      pingAfterMs: settings.TILLER_PING_AFTER * 1000,
      accessOf(userId, ownerId): boolean | null {
        const access = isAllowed(allowListOf(settingsOf(env), ownerId), userId, null);
        // Until a worker has attached, the owner is not known here.
        return access || ownerId !== null ? access : null;
      },
      recheck: (request, done) => toCallback(ctx, done, recheck(env, request)),
      sendFrame: (epoch, frame) => socketOf(epoch)?.send(encodeFrame(frame)),
      closeSocket: (epoch, code) => socketOf(epoch)?.close(code),
      lastSeenAt: (epoch) => {
        const socket = socketOf(epoch);
        if (!socket) return null;
        return Math.max(lastPingAt(ctx, socket), this.#lastFrame.epoch === epoch ? this.#lastFrame.at : 0);
      },
      callHub: (part, call, done) => toCallback(ctx, done, call(callHub(env, part))),
      requestAttach: (request, done) => toCallback(ctx, done, callHub(env, ThreadReports).requestAttach(request)),
      report: (report, done) => toCallback(ctx, done, callHub(env, ThreadReports).reportOutcome(report)),
      updateIndex: (summary, activeAt, done) =>
        toCallback(ctx, done, callHub(env, ThreadIndex).update(summary, activeAt)),
      forget: (threadId, done) => toCallback(ctx, done, callHub(env, ThreadReports).reportDeleted(threadId)),
      erase: () => {
        for (const socket of ctx.getWebSockets()) socket.close(CLOSE.replaced);
        this.#loaded = null;
        ctx.waitUntil(ctx.storage.deleteAll());
      },
      subscribe: settings.TILLER_GATEWAY === "on" ? subscribe : null,
    };
  }
}
