/** The messages whose outcome the Hub waits for, and what the Thread has yet to tell the Hub. */
import * as v from "valibot";
import { outcomeSchema } from "../../../protocol/message-state.ts";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { isUnattended, triggerRefSchema } from "../message.ts";

/** This many ended messages are remembered, because the Hub may deliver one again before it has heard of the end. */
const ENDED_KEPT = 50;

const trackedSchema = v.object({
  id: v.string(),
  at: v.number(),
  trigger: triggerRefSchema,
  authorId: v.string(),
  budget: v.optional(v.number()),
  phase: v.picklist(["unread", "running", "ended"]),
  /** What the thread had spent when pi read the message. */
  spentBefore: v.number(),
  /** While it is running, this is how the work would end if nothing more happened. */
  outcome: outcomeSchema,
  /** pi's latest answer said that there is nothing to report. */
  isQuiet: v.boolean(),
});
export type Tracked = v.InferOutput<typeof trackedSchema>;

const reportSchema = v.object({
  kind: v.literal("outcome"),
  id: v.string(),
  trigger: triggerRefSchema,
  outcome: outcomeSchema,
});
export type OutcomeReport = v.InferOutput<typeof reportSchema>;

export class TrackedState {
  /** Each is deleted when the Hub has stored it. */
  readonly reports: Table<OutcomeReport>;
  readonly #messages: Table<Tracked>;

  constructor(ledger: Ledger) {
    this.reports = ledger.table("hub-reports", reportSchema);
    this.#messages = ledger.table("tracked", trackedSchema);
  }

  get(id: string): Tracked | undefined {
    return this.#messages.get(id);
  }

  get running(): Tracked | undefined {
    return this.#messages.all().find(({ phase }) => phase === "running");
  }

  /** An unattended message whose work has not ended. The one that is running comes first. */
  get unattended(): Tracked | undefined {
    const open = this.#messages.all().filter(({ phase, trigger }) => phase !== "ended" && isUnattended(trigger));
    return open.find(({ phase }) => phase === "running") ?? open[0];
  }

  replace(message: Tracked): void {
    this.#messages.put(message.id, message);
  }

  end(message: Tracked, outcome: Tracked["outcome"]): void {
    const { id, trigger } = message;
    const ended = this.#messages.all().filter(({ phase }) => phase === "ended");
    for (const old of ended.sort((a, b) => b.at - a.at).slice(ENDED_KEPT)) this.#messages.delete(old.id);
    this.replace({ ...message, phase: "ended", outcome });
    this.reports.put(id, { kind: "outcome", id, trigger, outcome });
  }
}
