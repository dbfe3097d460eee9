/** The machine and project that the thread asked for, and those that it got. */
import * as v from "valibot";
import { type OutdatedSide, outdatedSideOf } from "../../../protocol/version.ts";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { admits, type Assignment, assignmentSchema, placementSchema } from "../placement.ts";

const firstPlacementSchema = v.object({ ...placementSchema.entries, title: v.string(), authorId: v.string() });

const schema = v.object({
  /** What the thread's first message asked for, with the thread's title and that message's author. */
  placement: v.nullish(firstPlacementSchema, null),
  assignment: v.nullish(assignmentSchema, null),
  /** Set when the machine is revoked. `/clear` then makes the thread `reassignable` to another machine. */
  revoked: v.nullish(v.picklist(["revoked", "reassignable"]), null),
  /** While the thread waits for a worker that the edge refuses: that worker's protocol version. */
  refusedProtocol: v.optional(v.number()),
});

export class AssignmentState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
  }

  get machineName(): string | null {
    return this.value.assignment?.machine ?? null;
  }

  get outdatedSide(): OutdatedSide | null {
    return outdatedSideOf(this.value.refusedProtocol);
  }

  /** Everyone is admitted until the thread has a machine. */
  admits(userId: string): boolean {
    const { assignment } = this.value;
    return !assignment || admits(assignment, userId);
  }

  setPlacement(placement: v.InferOutput<typeof firstPlacementSchema>): void {
    this.update({ placement });
  }

  assign(assignment: Assignment, refusedProtocol?: number): void {
    this.update({ assignment, revoked: null, refusedProtocol });
  }

  markRevoked(): void {
    this.update({ revoked: "revoked" });
  }

  makeReassignable(): void {
    this.update({ revoked: "reassignable", assignment: null, placement: null, refusedProtocol: undefined });
  }

  /** The next session starts empty, rather than from a fork or from a session of pi's terminal. */
  dropOrigin(): void {
    const { placement } = this.value;
    if (placement) this.update({ placement: { ...placement, origin: undefined } });
  }
}
