import { DurableObject } from "cloudflare:workers";
import { CLOSE, SILENCE_LIMIT_MS } from "../../protocol/frames.ts";
import type { Answer } from "../answer.ts";
import type { Application } from "../discord/application.ts";
import { callThread, type Env } from "../env.ts";
import { acceptSocket, keepAlarm, lastPing, objectHost, openSockets, report } from "../host.ts";
import type { Opening } from "../thread/place.ts";

import { HubCore } from "./core.ts";
import type { MachineStatus, Picked, Want, WantAnswer } from "./state.ts";

/** The one object that knows every machine. A control socket's tag is its machine's id. */
export class Hub extends DurableObject<Env> {
  readonly #core: HubCore;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.#core = new HubCore({
      ...objectHost(ctx, env),
      send: (machineId, frame) => openSockets(ctx, machineId).forEach((socket) => socket.send(JSON.stringify(frame))),
      isConnected: (machineId) =>
        openSockets(ctx, machineId).some((socket) => Date.now() - lastPing(ctx, socket) < SILENCE_LIMIT_MS),
      handOver: (threadId, opening, done) => {
        const call = callThread(env, threadId, (thread) => thread.open(threadId, opening));
        report(
          ctx,
          call.then(() => true as const),
          done,
        );
      },
    });
  }

  join(machineId: string, name: string, codeHash: string | null): boolean {
    return this.#core.withMachines((machines) => machines.join(machineId, name, codeHash));
  }

  machines(): MachineStatus[] {
    return this.#core.withMachines((machines) => machines.list());
  }

  /** The machine's name, if the thread is that machine's. */
  authorize(machineId: string, threadId: string): string | null {
    const owner = this.#core.withMachines((machines) => machines.ownerOf(threadId));
    return owner?.id === machineId ? owner.name : null;
  }

  want(want: Want): WantAnswer {
    return this.#core.withMachines((machines) => machines.want(want));
  }

  open(opening: Opening): Answer {
    return this.#core.open(opening);
  }

  keepPicked(id: string, picked: Picked): void {
    this.#core.keepPicked(id, picked);
  }

  picked(id: string): Picked | undefined {
    return this.#core.picked(id);
  }

  keepApplication(tokenHash: string, application: Application): void {
    this.#core.keepApplication(tokenHash, application);
  }

  application(tokenHash: string): Application | undefined {
    return this.#core.application(tokenHash);
  }

  /** A machine's control socket. The edge has put the hash of its token in the address. */
  override fetch(request: Request): Response {
    const machineId = new URL(request.url).searchParams.get("machine") ?? "";
    return this.#core.withMachines((machines) => {
      const machine = machines.find(machineId);
      if (!machine) return new Response("This machine has not joined.", { status: 401 });
      for (const older of openSockets(this.ctx, machineId)) older.close(CLOSE.replaced);
      const { 0: client, 1: server } = new WebSocketPair();
      acceptSocket(this.ctx, server, machineId);
      machines.connected(machine);
      return new Response(null, { status: 101, webSocket: client });
    });
  }

  /** A worker has nothing to say here but pings. */
  override webSocketMessage(socket: WebSocket): void {
    socket.close(CLOSE.badFrame);
  }

  /** Whether a machine is connected is read from the sockets, so there is nothing to record. */
  override webSocketClose(): void {}

  override alarm(): Promise<void> {
    return keepAlarm(this.ctx, () => this.#core.alarm());
  }
}
