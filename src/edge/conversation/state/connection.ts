/** The worker's socket, and how far the Thread has got in the worker's stream of events. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { NEVER } from "../../runtime/engine.ts";
import { timeouts } from "../../runtime/timeouts.ts";
import { RecordPart } from "./record.ts";

const schema = v.object({
  socket: v.optional(
    v.object({
      /** Each socket gets a higher number than the one before. Frames from an older socket are refused. */
      epoch: v.number(),
      /** A `joining` worker is still sending the events that the Thread lacks. */
      phase: v.picklist(["disconnected", "joining", "ready"]),
      /** When this phase began. */
      since: v.number(),
      isDraining: v.optional(v.boolean()),
    }),
    { epoch: 0, phase: "disconnected", since: 0 },
  ),
  /** The stream and the number of the last event that was applied, and when that event arrived. */
  stream: v.nullish(v.string(), null),
  cursor: v.optional(v.number(), 0),
  eventAt: v.optional(v.number(), 0),
});

export class ConnectionState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
  }

  get epoch(): number {
    return this.value.socket.epoch;
  }

  get isConnected(): boolean {
    return this.value.socket.phase !== "disconnected";
  }

  get isReady(): boolean {
    return this.value.socket.phase === "ready";
  }

  /** The time from which people are told that the machine is unreachable. */
  get unreachableAt(): number {
    return this.isConnected ? NEVER : this.value.socket.since + timeouts.unreachableMs;
  }

  /** Returns the new socket's epoch. */
  open(now: number): number {
    this.update({ socket: { epoch: this.epoch + 1, phase: "joining", since: now } });
    return this.epoch;
  }

  markReady(now: number): void {
    this.update({ socket: { ...this.value.socket, phase: "ready", since: now } });
  }

  markDraining(): void {
    this.update({ socket: { ...this.value.socket, isDraining: true } });
  }

  markDisconnected(now: number): void {
    this.update({ socket: { epoch: this.epoch, phase: "disconnected", since: now } });
  }

  /** `eventAt` grows with every call, even if the clock does not, so that the worker can compare two of them. */
  advanceCursor(stream: string, cursor: number, now: number): void {
    this.update({ stream, cursor, eventAt: Math.max(now, this.value.eventAt + 1) });
  }

  setEventAt(eventAt: number): void {
    this.update({ eventAt });
  }

  /** The next worker is treated as the thread's first. */
  forgetStream(): void {
    this.update({ stream: null, cursor: 0 });
  }
}
