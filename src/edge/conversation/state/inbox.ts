/** The messages that pi has not read: those that are on their way to it, and those that can be sent again. */
import * as v from "valibot";
import { isSideTask, type JobTable } from "../../../protocol/contract.ts";
import type { Attachment } from "../../../protocol/frames.ts";
import { type FinalState, isUnread, type StoredState } from "../../../protocol/message-state.ts";
import type { SteeringBranch } from "../../../protocol/steering.ts";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import {
  asAnswerSchema,
  deliverySchema,
  type InboxMessage,
  inboxMessageSchema,
  lookupSchema,
  type MessageChange,
  type Quote,
  textSchema,
  type TriggerRef,
  withEditApplied,
  withoutRecording,
} from "../message.ts";
import { RecordPart } from "./record.ts";

const recordSchema = v.object({ messageCount: v.optional(v.number(), 0) });

type Rows = Pick<Table<InboxMessage>, "get" | "put">;

/** The one writer of some fields of the inbox's rows. A feature extends this to keep fields of its own on a message. */
export abstract class MessagePart<Fields extends object> {
  readonly #rows: Rows;
  readonly #schema: v.GenericSchema<unknown, Fields>;

  constructor(inbox: InboxState, schema: v.GenericSchema<unknown, Fields>) {
    this.#rows = inbox[ROWS];
    this.#schema = schema;
  }

  of(message: InboxMessage): Fields {
    return v.parse(this.#schema, message);
  }

  /** Does nothing if the message has left the inbox. */
  protected update(id: string, patch: Partial<Fields>): void {
    const row = this.#rows.get(id);
    if (row) this.#rows.put(id, { ...row, ...patch });
  }
}

/** The key under which the parts, and nothing outside this file, reach the rows. */
const ROWS = Symbol("rows");

class Delivery extends MessagePart<v.InferOutput<typeof deliverySchema>> {
  /** `trigger` replaces the stored one, because the message's lateness is known only now. */
  markSubmitted(
    id: string,
    requestNumber: number,
    branch: SteeringBranch,
    trigger: TriggerRef | undefined,
    at: number,
  ): void {
    this.update(id, { trigger, state: { kind: "submitted", requestNumber, branch, taken: false, at } });
  }

  markTaken({ id, state }: InboxMessage): void {
    if (state.kind === "submitted") this.update(id, { state: { ...state, taken: true } });
  }

  markStopping(id: string): void {
    this.update(id, { isStopping: true });
  }

  /** The worker has given the message back, or has crashed with it. */
  markWaiting({ id, isRetry }: InboxMessage, isAfterCrash: boolean): void {
    this.update(id, { state: { kind: "waiting" }, isRetry: isAfterCrash || isRetry });
  }
}

class Text extends MessagePart<v.InferOutput<typeof textSchema>> {
  /** The change takes effect in `applyPending`, once pi is known not to have the message. */
  setPending(id: string, change: MessageChange): void {
    this.update(id, { change });
  }

  applyPending(message: InboxMessage): void {
    const { text, attached, change } = withEditApplied(message);
    this.update(message.id, { text, attached, change, hasNewQuote: undefined });
  }

  /** If the quote is removed, the attachments that came from it go too. */
  replaceQuote({ id, attached, quote: old, state }: InboxMessage, quote: Quote | undefined): void {
    const files = attached?.files.filter((file) => quote || !old?.fileIds?.includes(file.id)) ?? [];
    const hasNewQuote = state.kind === "submitted" || undefined;
    this.update(id, {
      quote,
      hasNewQuote,
      attached: attached && files.length > 0 ? { ...attached, files } : undefined,
    });
  }

  renewLinks({ id, attached }: InboxMessage, fresh: readonly Attachment[]): void {
    const urls = new Map(fresh.map((file) => [file.id, file.url]));
    const files = attached?.files.map((file) => ({ ...file, url: urls.get(file.id) ?? file.url })) ?? [];
    if (attached) this.update(id, { attached: { ...attached, files } });
  }

  setTranscript(message: InboxMessage, text: string): void {
    this.update(message.id, { text, attached: withoutRecording(message).attached, voice: "transcribed" });
  }
}

class Lookup extends MessagePart<v.InferOutput<typeof lookupSchema>> {
  markFailing(id: string): void {
    this.update(id, { isLookupFailing: true });
  }

  markDone(message: InboxMessage, fetchedAt: number, starter: Quote | undefined = message.starter): void {
    this.update(message.id, { fetchedAt, starter, needsStarter: undefined, isLookupFailing: undefined });
  }
}

class AsAnswer extends MessagePart<v.InferOutput<typeof asAnswerSchema>> {
  setAcceptedBy(id: string, acceptedBy: string | undefined): void {
    this.update(id, { acceptedBy });
  }
}

/** Adds and removes whole rows. A row that stays is changed only through one of its parts. */
export class InboxState extends RecordPart<v.InferOutput<typeof recordSchema>> {
  readonly [ROWS]: Table<InboxMessage>;
  readonly delivery: Delivery;
  readonly text: Text;
  readonly lookup: Lookup;
  readonly asAnswer: AsAnswer;
  readonly #jobs: JobTable;

  constructor(ledger: Ledger, jobs: JobTable) {
    super(ledger, recordSchema);
    this[ROWS] = ledger.table("inbox", inboxMessageSchema);
    this.delivery = new Delivery(this, deliverySchema);
    this.text = new Text(this, textSchema);
    this.lookup = new Lookup(this, lookupSchema);
    this.asAnswer = new AsAnswer(this, asAnswerSchema);
    this.#jobs = jobs;
  }

  get(id: string): InboxMessage | undefined {
    return this[ROWS].get(id);
  }

  all(): InboxMessage[] {
    return this[ROWS].all();
  }

  /** The waiting and submitted messages, in the order in which pi should read them. Side tasks are not among them. */
  unread(): InboxMessage[] {
    return this.pending().filter(({ job }) => !isSideTask(this.#jobs, job));
  }

  sideTasks(): InboxMessage[] {
    return this.pending().filter(({ job }) => isSideTask(this.#jobs, job));
  }

  /** The unread messages and the side tasks. */
  pending(): InboxMessage[] {
    const rank = ({ kind, seq }: InboxMessage): number => (kind === "system" ? 0 : seq);
    return this.all()
      .filter(({ state }) => isUnread(state))
      .sort((a, b) => rank(a) - rank(b));
  }

  inState(kind: "waiting" | "submitted"): InboxMessage[] {
    return this.pending().filter(({ state }) => state.kind === kind);
  }

  /** Adds a waiting message at the end of the queue. */
  append(fields: Omit<InboxMessage, "seq" | "isRetry" | "state">): InboxMessage {
    const seq = this.value.messageCount + 1;
    const message: InboxMessage = { ...fields, seq, isRetry: false, state: { kind: "waiting" } };
    this.update({ messageCount: seq });
    this[ROWS].put(message.id, message);
    return message;
  }

  /** Stores a message that was returned or has failed, so that its author can send it again. */
  keep(message: InboxMessage, state: Extract<FinalState, StoredState>): void {
    this[ROWS].put(message.id, { ...message, state });
  }

  delete(id: string): void {
    this[ROWS].delete(id);
  }
}
