/** The worker's open questions. They are stored, so that their buttons still work after a restart of the edge. */
import * as v from "valibot";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { decisionSchema, questionSchema } from "../../../protocol/dialogs.ts";
import { inboxMessageSchema } from "../message.ts";

const dialogSchema = v.object({
  /** Buttons carry this id. It is never reused, so an old button cannot answer a newer question. */
  id: v.string(),
  /** The driver's number for the question. Every new driver starts again at 1. */
  number: v.number(),
  question: questionSchema,
  /** The person whom the question mentions. */
  ping: v.nullable(v.string()),
  /** The page of options that is shown, from 0. The view decides how many there are. */
  page: v.number(),
  /** The machine's name, while the dialog says that the machine is unreachable. */
  offlineMachine: v.nullable(v.string()),
  /**
   * The decision, the name of the person who made it, and the message that it was taken from, if any. It is kept until
   * the worker closes the dialog.
   */
  answer: v.nullable(v.object({ decision: decisionSchema, by: v.string(), message: v.optional(inboxMessageSchema) })),
});
export type Dialog = v.InferOutput<typeof dialogSchema>;

/** `lost` means that pi's process died while the dialog was open. */
export type DialogEnding = "answered" | "withdrawn" | "stopped" | "lost";

const schema = v.object({ lastDialog: v.optional(v.number(), 0) });

export class DialogsState extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #dialogs: Table<Dialog>;

  constructor(ledger: Ledger) {
    super(ledger, schema);
    this.#dialogs = ledger.table("dialogs", dialogSchema);
  }

  get hasOpen(): boolean {
    return this.all().length > 0;
  }

  get latestUnanswered(): Dialog | undefined {
    const unanswered = this.all().filter(({ answer }) => !answer);
    return unanswered.sort((a, b) => Number(a.id) - Number(b.id)).at(-1);
  }

  get(id: string): Dialog | undefined {
    return this.#dialogs.get(id);
  }

  all(): Dialog[] {
    return this.#dialogs.all();
  }

  /** The id comes from the clock, so that it differs from those of an earlier edge too. */
  open(fields: Pick<Dialog, "number" | "question" | "ping">, now: number): Dialog {
    const id = Math.max(this.value.lastDialog + 1, now);
    const dialog = { id: String(id), ...fields, page: 0, offlineMachine: null, answer: null };
    this.update({ lastDialog: id });
    this.replace(dialog);
    return dialog;
  }

  replace(dialog: Dialog): void {
    this.#dialogs.put(dialog.id, dialog);
  }

  delete(id: string): void {
    this.#dialogs.delete(id);
  }
}
