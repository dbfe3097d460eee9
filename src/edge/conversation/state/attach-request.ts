/** What the Thread has asked of the Hub: whether its machine's worker should attach. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";

const schema = v.object({
  /** `isConfirmed` says that the Hub has stored this version. */
  attachRequest: v.optional(v.object({ wanted: v.boolean(), version: v.number(), isConfirmed: v.boolean() }), {
    wanted: false,
    version: 0,
    isConfirmed: true,
  }),
});

export class AttachRequestState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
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
