/** The numbering of the Thread's requests to the worker, and the stop request that is waiting for its answer. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";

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

const schema = v.object({
  requestCount: v.optional(v.number(), 0),
  /** Nothing is submitted until the worker has answered it. */
  stop: v.nullish(stopSchema, null),
});

export class RequestsState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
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
