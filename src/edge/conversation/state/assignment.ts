/** The machine and project that the thread asked for, those that it got, and its request that their worker attach. */
import * as v from "valibot";
import { type OutdatedSide, outdatedSideOf } from "../../../protocol/version.ts";
import type { Ledger } from "../../runtime/ledger.ts";
import { admits, type Assignment, assignmentSchema, placementSchema } from "../placement.ts";
import { RecordPart } from "./record.ts";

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

  /** Whether the Hub gave out this assignment before it heard that the thread has changed machines. */
  isOutdated({ movedAt = 0 }: Pick<Assignment, "movedAt">): boolean {
    return movedAt < (this.value.assignment?.movedAt ?? 0);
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

const attachSchema = v.object({
  /** `isConfirmed` says that the Hub has stored this version. */
  attachRequest: v.optional(v.object({ wanted: v.boolean(), version: v.number(), isConfirmed: v.boolean() }), {
    wanted: false,
    version: 0,
    isConfirmed: true,
  }),
});

/** What the Thread has asked of the Hub: whether its machine's worker should attach. */
export class AttachRequestState extends RecordPart<v.InferOutput<typeof attachSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, attachSchema);
  }

  setWanted(wanted: boolean): void {
    if (wanted !== this.value.attachRequest.wanted) this.renew(wanted);
  }

  /** Makes a new version, which has to be sent to the Hub. */
  renew(wanted: boolean = this.value.attachRequest.wanted): void {
    this.update({ attachRequest: { wanted, version: this.value.attachRequest.version + 1, isConfirmed: false } });
  }

  /** The Hub can know a version that the Thread has yet to make only if the Thread's storage was restored. */
  confirm(version: number, newerVersion: number = 0): void {
    const { attachRequest } = this.value;
    if (newerVersion > attachRequest.version)
      return this.update({ attachRequest: { ...attachRequest, version: newerVersion + 1, isConfirmed: false } });
    this.update({ attachRequest: { ...attachRequest, isConfirmed: attachRequest.version === version } });
  }
}
