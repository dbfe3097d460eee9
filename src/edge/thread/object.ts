import { DurableObject } from "cloudflare:workers";
import { CLOSE, workerFrameSchema } from "../../protocol/frames.ts";
import type { Answer } from "../answer.ts";
import { callGateway, callHub, type Env, settingsOf } from "../env.ts";
import { acceptSocket, keepAlarm, lastPing, logFault, objectHost, openSockets, report, tagOf } from "../host.ts";
import type { Act } from "./acts.ts";
import { ThreadCore } from "./core.ts";
import type { Heard } from "./plain.ts";
import type { Caller, Opening } from "./state.ts";
import type { Seat, WantAnswer } from "../hub/state.ts";
import { encodeFrame, parseFrame } from "../../protocol/codec.ts";

/** One Discord thread or DM. A socket's tag is its epoch. */
export class Thread extends DurableObject<Env> {
  readonly #core: ThreadCore;
  /** Pings can queue behind a large answer, so a frame is a sign of life too. */
  #lastFrame = { epoch: 0, at: 0 };

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const settings = settingsOf(env);
    const socketOf = (epoch: number): WebSocket | undefined => openSockets(ctx, String(epoch))[0];
    this.#core = new ThreadCore({
      ...objectHost(ctx, env),
      send: (epoch, frame) => socketOf(epoch)?.send(encodeFrame(frame)),
      close: (epoch, code) => socketOf(epoch)?.close(code),
      heardAt: (epoch) => {
        const socket = socketOf(epoch);
        if (!socket) return null;
        return Math.max(lastPing(ctx, socket), this.#lastFrame.epoch === epoch ? this.#lastFrame.at : 0);
      },
      pingAfterMs: settings.TILLER_PING_AFTER * 1000,
      tellGateway:
        settings.TILLER_GATEWAY === "off"
          ? null
          : (threadId, since, done) =>
              report(
                ctx,
                callGateway(env, (gateway) => gateway.listen(threadId, since)),
                done,
              ),
      openFork: (opening, done) =>
        report(
          ctx,
          callHub<Answer>(env, (hub) => hub.open(opening)).then(() => true as const),
          done,
        ),
      tellHub: (want, done) =>
        report(
          ctx,
          callHub<WantAnswer>(env, (hub) => hub.want(want)),
          done,
        ),
    });
  }

  act(threadId: string, caller: Caller, act: Act): Answer {
    return this.#core.act(threadId, caller, act);
  }

  hear(threadId: string, heard: Heard): void {
    this.#core.hear(threadId, heard);
  }

  open(threadId: string, opening: Opening): true {
    this.#core.open(threadId, opening);
    return true;
  }

  revoked(machineId: string): true {
    this.#core.revoked(machineId);
    return true;
  }

  /** A worker's socket, which the edge has authorized and addressed. */
  override fetch(request: Request): Response {
    const query = new URL(request.url).searchParams;
    const { 0: client, 1: server } = new WebSocketPair();
    this.#core.attach(query.get("thread") ?? "", JSON.parse(query.get("seat") ?? "") as Seat, (epoch) => {
      acceptSocket(this.ctx, server, String(epoch));
    });
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    const epoch = Number(tagOf(socket));
    if (epoch >= this.#lastFrame.epoch) this.#lastFrame = { epoch, at: Date.now() };
    try {
      this.#core.receive(epoch, parseFrame(workerFrameSchema, data));
    } catch (error) {
      // The frame is not stored. Reconnecting makes the worker send it again.
      logFault(error);
      socket.close(CLOSE.edgeError);
    }
  }

  override webSocketClose(socket: WebSocket): void {
    this.#core.closed(Number(tagOf(socket)));
  }

  override webSocketError(socket: WebSocket): void {
    this.webSocketClose(socket);
  }

  override alarm(): Promise<void> {
    return keepAlarm(this.ctx, () => this.#core.alarm());
  }
}
