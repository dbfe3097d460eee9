/** The messages whose outcome the Hub waits for, and what the Thread has yet to tell the Hub. */
import * as v from "valibot";
import { scheduleChangeSchema } from "../../../protocol/pi-schedules.ts";
import { outcomeSchema } from "../../../protocol/sending.ts";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { personSchema, triggerRefSchema } from "../message.ts";
import { RecordPart } from "./record.ts";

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

const reportSchema = v.variant("kind", [
  v.object({ kind: v.literal("outcome"), id: v.string(), trigger: triggerRefSchema, outcome: outcomeSchema }),
  // pi has scheduled a prompt. Without an `author`, a person has to confirm it. `payerId` shares its daily budget.
  v.object({
    kind: v.literal("schedule"),
    id: v.string(),
    threadId: v.string(),
    parentId: v.nullable(v.string()),
    author: v.nullable(personSchema),
    waitingUserId: v.nullable(v.string()),
    payerId: v.optional(v.number()),
    when: v.string(),
    zone: v.string(),
    askedAt: v.number(),
    prompt: v.string(),
    sequence: v.optional(v.number()),
  }),
  v.object({
    kind: v.literal("schedule-changes"),
    id: v.string(),
    threadId: v.string(),
    changes: v.array(scheduleChangeSchema),
    sequence: v.optional(v.number()),
  }),
]);
export type HubReport = v.InferOutput<typeof reportSchema>;
type ScheduleReport = Exclude<HubReport, { kind: "outcome" }>;

const schema = v.object({
  /** How many prompts pi has scheduled since a person last wrote. */
  scheduledInRow: v.optional(v.number(), 0),
});

export class TrackedState extends RecordPart<v.InferOutput<typeof schema>> {
  /** Each is deleted when the Hub has stored it. */
  readonly reports: Table<HubReport>;
  readonly #messages: Table<Tracked>;

  constructor(ledger: Ledger) {
    super(ledger, schema);
    this.reports = ledger.table("hub-reports", reportSchema);
    this.#messages = ledger.table("tracked", trackedSchema);
  }

  get(id: string): Tracked | undefined {
    return this.#messages.get(id);
  }

  get running(): Tracked | undefined {
    return this.#messages.all().find(({ phase }) => phase === "running");
  }

  /** A message of a schedule or a hook that has not ended. The one that is running comes first. */
  get unattended(): Tracked | undefined {
    const open = this.#messages.all().filter(({ phase, trigger }) => phase !== "ended" && trigger.kind !== "machine");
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

  /** The reports to send now. Those about pi's schedules go one at a time, so that a cancellation cannot overtake. */
  get dueReports(): HubReport[] {
    return [...this.reports.all().filter(({ kind }) => kind === "outcome"), ...this.#scheduleReports().slice(0, 1)];
  }

  addScheduleReport(report: ScheduleReport): void {
    this.reports.put(report.id, { ...report, sequence: (this.#scheduleReports().at(-1)?.sequence ?? 0) + 1 });
  }

  #scheduleReports(): ScheduleReport[] {
    const all = this.reports.all().filter((report) => report.kind !== "outcome");
    return all.sort((a, b) => (a.sequence ?? 0) - (b.sequence ?? 0));
  }

  setScheduledInRow(scheduledInRow: number): void {
    if (scheduledInRow !== this.value.scheduledInRow) this.update({ scheduledInRow });
  }
}
