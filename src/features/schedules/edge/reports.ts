/** A Thread's side of what pi schedules: it stores each of the worker's events as a report, until the Hub has that. */
import * as v from "valibot";
import { type InboxMessage, limitingTriggerOf } from "../../../edge/conversation/message.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { RetryingCall } from "../../../edge/runtime/calls.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import { Table } from "../../../edge/runtime/ledger.ts";
import type { DataOf } from "../../../protocol/contract.ts";
import type { events, ScheduleChange } from "../contract.ts";
import { PiSchedules, reportSchema, type ScheduleReport } from "./pi-schedules.ts";

/** With nobody writing, pi may schedule this many prompts in a row before a person has to confirm the next. */
const SCHEDULED_UNASKED = 5;

const schema = v.object({
  /** How many prompts pi has scheduled since a person last wrote. */
  scheduledInRow: v.optional(v.number(), 0),
});

export class ScheduleReports extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #thread: FeatureThread;
  readonly #rows: Table<ScheduleReport>;
  readonly #call: RetryingCall;

  constructor(thread: FeatureThread) {
    const { engine } = thread;
    super(engine.ledger, schema);
    this.#thread = thread;
    this.#rows = engine.ledger.table("schedule-reports", reportSchema);
    this.#call = new RetryingCall(engine);
  }

  onStored({ trigger }: InboxMessage): void {
    if (!trigger && this.value.scheduledInRow > 0) this.update({ scheduledInRow: 0 });
  }

  /** `entry` is the event's place in the session file. */
  onScheduled(asked: DataOf<typeof events.schedule>, entry: number): void {
    const { tracked, participants, channel, assignment } = this.#thread;
    const { threadId } = channel.value;
    const trigger = limitingTriggerOf(tracked.running?.trigger);
    const authorId = participants.value.task?.authorId ?? tracked.running?.authorId ?? participants.value.lastAuthorId;
    this.update({ scheduledInRow: this.value.scheduledInRow + 1 });
    // Another kind of trigger can bring an outsider's text, such as a webhook's body, which may have talked pi into this.
    const isUnasked =
      this.value.scheduledInRow > SCHEDULED_UNASKED || (trigger !== undefined && trigger.kind !== "schedule");
    this.#add({
      ...asked,
      kind: "schedule",
      id: `${threadId}-${asked.askedAt}-${entry}`,
      threadId,
      parentId: assignment.value.placement?.parentId ?? null,
      author: authorId && !isUnasked ? { id: authorId, name: "pi" } : null,
      waitingUserId: participants.waitingUserId,
      payerId: trigger?.id,
    });
  }

  onChanges(changes: ScheduleChange[], entry: number): void {
    const { channel, session } = this.#thread;
    const id = `changes-${session.value.session}-${entry}`;
    this.#add({ kind: "schedule-changes", id, threadId: channel.value.threadId, changes });
  }

  /** The reports go one at a time, so that a cancellation cannot overtake its schedule. Returns the next wake-up time. */
  advance(): number {
    const [report] = this.#inOrder();
    if (!report) return NEVER;
    return this.#call.run(
      (done) => this.#thread.callHub(PiSchedules, (schedules) => schedules.receive(report), done),
      () => this.#rows.delete(report.id),
    );
  }

  #add(report: ScheduleReport): void {
    this.#rows.put(report.id, { ...report, sequence: (this.#inOrder().at(-1)?.sequence ?? 0) + 1 });
  }

  #inOrder(): ScheduleReport[] {
    return this.#rows.all().sort((a, b) => (a.sequence ?? 0) - (b.sequence ?? 0));
  }
}
