/** The one Durable Object that knows every machine. `DiscordHub` makes its decisions. A control socket's tag is its machine's id. */
import { DurableObject } from "cloudflare:workers";
import { CLOSE, encodeFrame, machineFrameSchema, parseFrame, SILENCE_LIMIT_MS } from "../../protocol/frames.ts";
import { callThread, type Env, type HubApi } from "../discord/env.ts";
import { FeatureRegistry } from "../discord/registry.ts";
import { DiscordHub } from "../discord/views/hub.ts";
import { Machines } from "../hub/machines.ts";
import type { HubPorts } from "../hub/part.ts";
import { StoredAlarm } from "../runtime/alarm.ts";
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

export class HubObject extends DurableObject<Env> implements HubApi {
  readonly #alarm = new StoredAlarm(this.ctx.storage);
  readonly #core: DiscordHub;

  constructor(ctx: DurableObjectState, env: Env, features: FeatureRegistry) {
    super(ctx, env);
    answerPings(ctx);
    this.#core = new DiscordHub({ ...hubPorts(ctx, env, this.#alarm), discord: discordClientOf(ctx, env) }, features);
  }

  call(partId: string, method: string, args: readonly unknown[]): unknown {
    return this.#core.call(partId, method, args);
  }

  /** Accepts a control socket. `routes/machines.ts` has put the machine's id, the hash of its token, in the URL. */
  override fetch(request: Request): Response {
    const query = new URL(request.url).searchParams;
    if (!hasOwnProtocol(query)) return new Response(null, { status: 503 });
    const machineId = query.get("machine") ?? "";
    if (!this.#core.use(Machines).find(machineId)) return new Response("This machine has not joined.", { status: 401 });
    for (const older of openSockets(this.ctx, machineId)) older.close(CLOSE.replaced);
    const { 0: client, 1: server } = new WebSocketPair();
    acceptSocket(this.ctx, server, machineId);
    this.#core.onMachineConnected(machineId);
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    const frame = parseFrame(machineFrameSchema, data);
    if (!frame || !this.#core.receiveFrame(infoOf(socket).tag, frame)) socket.close(CLOSE.badFrame);
  }

  /** Whether a machine is connected is read from the open sockets, so there is nothing to record. */
  override webSocketClose(): void {}

  override alarm(): void {
    this.#alarm.onFired();
    runAlarm(this.#alarm, this.#core);
  }
}

function hubPorts(ctx: DurableObjectState, env: Env, alarm: StoredAlarm): HubPorts {
  return {
    ...platformOf(ctx, alarm),
    sendFrame: (machineId, frame) => openSockets(ctx, machineId).forEach((socket) => socket.send(encodeFrame(frame))),
    closeSocket: (machineId, code) => openSockets(ctx, machineId).forEach((socket) => socket.close(code)),
    isConnected: (machineId) =>
      openSockets(ctx, machineId).some((socket) => Date.now() - lastPingAt(ctx, socket) < SILENCE_LIMIT_MS),
    callThread: (threadId, call, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, async (thread) => call(thread)),
      ),
  };
}
