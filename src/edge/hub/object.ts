import { DurableObject } from "cloudflare:workers";
import { type HubFrame, machineFrameSchema } from "../../protocol/control.ts";
import { CLOSE, SILENCE_LIMIT_MS } from "../../protocol/frames.ts";
import type { Answer } from "../answer.ts";
import type { Application } from "../../protocol/application.ts";
import { callThread, type Env } from "../env.ts";
import { acceptSocket, keepAlarm, lastPing, objectHost, openSockets, report, tagOf } from "../host.ts";
import type { Opening } from "../thread/state.ts";
import { HubCore } from "./core.ts";
import type { Code, JoinResult } from "./machines.ts";
import {
  admits,
  type MachineStatus,
  type Picked,
  type Profile,
  type SeatRequest,
  type Seat,
  type Want,
  type WantAnswer,
} from "./state.ts";
import { Suggestions } from "./suggestions.ts";
import type { Choice } from "../../protocol/choices.ts";
import type { Query } from "../../protocol/queries.ts";
import { encodeFrame, parseFrame } from "../../protocol/codec.ts";

/** The one object that knows every machine. A control socket's tag is its machine's id. */
export class Hub extends DurableObject<Env> {
  readonly #core: HubCore;
  readonly #suggestions: Suggestions;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const send = (machineId: string, frame: HubFrame): void =>
      openSockets(ctx, machineId).forEach((socket) => socket.send(encodeFrame(frame)));
    this.#suggestions = new Suggestions(send);
    this.#core = new HubCore({
      ...objectHost(ctx, env),
      send,
      isConnected: (machineId) => this.#isConnected(machineId),
      handOver: (threadId, opening, done) =>
        report(
          ctx,
          callThread<true>(env, threadId, (thread) => thread.open(threadId, opening)),
          done,
        ),
      tellRevoked: (threadId, machineId, done) =>
        report(
          ctx,
          callThread<true>(env, threadId, (thread) => thread.revoked(machineId)),
          done,
        ),
    });
  }

  /** `address` is the one by which the machine reached the edge. */
  join(machineId: string, profile: Profile, code: Code | null, address: string): JoinResult {
    const result = this.#core.withMachines((machines) => machines.join(machineId, profile, code));
    if (result === "joined") this.#core.keepAddress(address);
    return result;
  }

  /** Gives the edge's address, or null if that interaction has had its code. */
  pair(interactionId: string, codeHash: string): string | null {
    return this.#core.withMachines((machines) => machines.pair(interactionId, codeHash)) ? this.#core.address : null;
  }

  revoke(machineId: string): void {
    this.#core.withPlacements((placements) => placements.revoke(machineId));
    for (const socket of openSockets(this.ctx, machineId)) socket.close(CLOSE.revoked);
  }

  machines(): MachineStatus[] {
    return this.#core.withMachines((machines) => machines.list());
  }

  /** Null unless the thread is that machine's. */
  authorize(machineId: string, threadId: string): Seat | null {
    const seat = this.#core.withPlacements((placements) => placements.seatOf(threadId));
    return seat !== "revoked" && seat?.machineId === machineId ? seat : null;
  }

  want(want: Want): WantAnswer {
    return this.#core.withPlacements((placements) => placements.want(want));
  }

  /** Asks the thread's machine, or the one that a new thread would go to. */
  async suggest(query: Omit<Query, "project">, request: SeatRequest): Promise<Choice[]> {
    const seat = this.#core.withPlacements(
      (placements) => placements.seatOf(query.threadId) ?? placements.choose(request),
    );
    if (!seat || seat === "revoked" || !admits(seat, request.authorId) || !this.#isConnected(seat.machineId)) return [];
    return this.#suggestions.ask(seat.machineId, { ...query, project: seat.project });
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
    const machine = this.#core.withMachines((machines) => machines.find(machineId));
    if (!machine) return new Response("This machine has not joined.", { status: 401 });
    for (const older of openSockets(this.ctx, machineId)) older.close(CLOSE.replaced);
    const { 0: client, 1: server } = new WebSocketPair();
    acceptSocket(this.ctx, server, machineId);
    this.#core.withPlacements((placements) => placements.connected(machine));
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    const frame = parseFrame(machineFrameSchema, data);
    if (frame) this.#suggestions.hear(tagOf(socket), frame);
    else socket.close(CLOSE.badFrame);
  }

  /** Whether a machine is connected is read from the sockets, so there is nothing to record. */
  override webSocketClose(): void {}

  override alarm(): Promise<void> {
    return keepAlarm(this.ctx, () => this.#core.alarm());
  }

  #isConnected(machineId: string): boolean {
    return openSockets(this.ctx, machineId).some(
      (socket) => Date.now() - lastPing(this.ctx, socket) < SILENCE_LIMIT_MS,
    );
  }
}
