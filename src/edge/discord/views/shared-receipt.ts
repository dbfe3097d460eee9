/** The one post that stands for the receipts of many plain messages that pi did not read. */
import * as v from "valibot";
import type { ActionResult, GroupAction } from "../../conversation/action-result.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { Cell } from "../../runtime/ledger.ts";
import { type Button, type MessageBody, quietMessage } from "../render/body.ts";
import { pluralize } from "../render/format.ts";
import type { ViewContext } from "./context.ts";

/** Stop returns the waiting messages at once, and the submitted ones when the worker has answered. */
const OPEN_MS = 10_000;
const STATUSES_SHOWN = 3;

const schema = v.object({
  /** `first` and `last` are the range of the messages' `seq`. `counts` says how many have each status. */
  sharedReceipt: v.nullish(
    v.object({
      key: v.string(),
      at: v.number(),
      first: v.number(),
      last: v.number(),
      counts: v.record(v.string(), v.number()),
    }),
    null,
  ),
});

function buttonsFor({ first, last }: Pick<GroupAction, "first" | "last">): Button[] {
  return (["run-all", "discard-all"] as const).map((action) => ({ action, target: `${first}.${last}` }));
}

export class SharedReceipt {
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.#state = recordCell(context.ledger, schema);
  }

  /** Further messages join the post for a while. */
  get isOpen(): boolean {
    return this.#context.now - (this.#state.value.sharedReceipt?.at ?? 0) < OPEN_MS;
  }

  add(seq: number, status: string): void {
    const { outbox, thread, now } = this.#context;
    const open = this.isOpen ? this.#state.value.sharedReceipt : null;
    const counts = { ...open?.counts, [status]: (open?.counts[status] ?? 0) + 1 };
    const range = { first: Math.min(seq, open?.first ?? seq), last: Math.max(seq, open?.last ?? seq) };
    const total = Object.values(counts).reduce((sum, count) => sum + count);
    const lines = Object.entries(counts)
      .slice(0, STATUSES_SHOWN)
      .map(([each, count]) => `-# ${each} (${count})`);
    const body = {
      ...quietMessage([`**pi did not read ${pluralize(total, "message")}**`, ...lines].join("\n")),
      buttons: buttonsFor(range),
    };
    if (open) outbox.edit(open.key, body);
    else this.#close();
    const key = open?.key ?? outbox.add({ to: thread, body, lifecycle: "live" });
    this.#state.update({ sharedReceipt: { key, at: now, ...range, counts } });
  }

  /** Returns what replaces the post whose button was pressed. */
  afterAction({ action, count, left }: Extract<ActionResult, { kind: "group-handled" }>): MessageBody {
    this.#close();
    const done = `-# ${action.kind === "run-all" ? "↩ Sent again" : "✕ Discarded"}: ${pluralize(count, "message")}`;
    if (left === 0) return quietMessage(done);
    return { ...quietMessage(`${done}. Run the other ${left} when pi has caught up.`), buttons: buttonsFor(action) };
  }

  #close(): void {
    const { sharedReceipt } = this.#state.value;
    if (sharedReceipt) this.#context.outbox.close(sharedReceipt.key);
    this.#state.update({ sharedReceipt: null });
  }
}
