/** The worker's socket, how far the Thread has got in the worker's events, and the Thread's requests to the worker. */
import * as v from "valibot";
import { NEVER } from "../../runtime/engine.ts";
import type { Ledger } from "../../runtime/ledger.ts";
import { timeouts } from "../../runtime/timeouts.ts";
import { RecordPart } from "./record.ts";

const connectionSchema = v.object({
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

export class ConnectionState extends RecordPart<v.InferOutput<typeof connectionSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, connectionSchema);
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

/**
 * From weakest to strongest:
 * - `recall` takes the unread messages back from pi, to submit them again. The run goes on.
 * - `interrupt` does the same, and ends the run.
 * - `stop` ends the run, and returns the unread messages to their authors.
 * - `clear` does the same, and starts a new session.
 */
const STOP_KINDS = ["recall", "interrupt", "stop", "clear"] as const;
export type StopKind = (typeof STOP_KINDS)[number];

const stopSchema = v.object({ requestNumber: v.number(), kind: v.picklist(STOP_KINDS), at: v.optional(v.number(), 0) });

const requestsSchema = v.object({
  requestCount: v.optional(v.number(), 0),
  /** Nothing is submitted until the worker has answered it. */
  stop: v.nullish(stopSchema, null),
});

/** The numbering of the Thread's requests to the worker, and the stop request that is waiting for its answer. */
export class RequestsState extends RecordPart<v.InferOutput<typeof requestsSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, requestsSchema);
  }

  get pendingStop(): v.InferOutput<typeof stopSchema> | null {
    return this.value.stop;
  }

  /** A stop is pending that ends the run. */
  get isStoppingRun(): boolean {
    return this.pendingStop !== null && this.pendingStop.kind !== "recall";
  }

  nextNumber(): number {
    this.update({ requestCount: this.value.requestCount + 1 });
    return this.value.requestCount;
  }

  /** It replaces the pending stop, if there is one, and takes the stronger of the two kinds. */
  beginStop(asked: StopKind, at: number, isWorkerReady: boolean = true): void {
    const pending = this.pendingStop?.kind ?? asked;
    const kind = STOP_KINDS.indexOf(pending) > STOP_KINDS.indexOf(asked) ? pending : asked;
    // Only a worker notices that the Thread was restored from a backup. Until then, the count may repeat a used number.
    const requestNumber = Math.max(this.value.requestCount + 1, isWorkerReady ? 0 : at);
    this.update({ requestCount: requestNumber, stop: { requestNumber, kind, at } });
  }

  endStop(): void {
    this.update({ stop: null });
  }
}
