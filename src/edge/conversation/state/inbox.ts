/** The messages that pi has not read: those that are on their way to it, and those that can be sent again. */
import * as v from "valibot";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { isUnread } from "../../../protocol/message-state.ts";
import { type InboxMessage, inboxMessageSchema } from "../message.ts";
import { isSideTask } from "../../../protocol/jobs.ts";

const schema = v.object({ messageCount: v.optional(v.number(), 0) });

export class InboxState extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #messages: Table<InboxMessage>;

  constructor(ledger: Ledger) {
    super(ledger, schema);
    this.#messages = ledger.table("inbox", inboxMessageSchema);
  }

  get(id: string): InboxMessage | undefined {
    return this.#messages.get(id);
  }

  all(): InboxMessage[] {
    return this.#messages.all();
  }

  /** The waiting and submitted messages, in the order in which pi should read them. Side tasks are not among them. */
  unread(): InboxMessage[] {
    return this.pending().filter(({ job }) => !isSideTask(job));
  }

  sideTasks(): InboxMessage[] {
    return this.pending().filter(({ job }) => isSideTask(job));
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
    this.replace(message);
    return message;
  }

  replace(message: InboxMessage): void {
    this.#messages.put(message.id, message);
  }

  delete(id: string): void {
    this.#messages.delete(id);
  }
}
