/** Receipts in Discord: reactions on a plain message, and a post for any other. */
import * as v from "valibot";
import type { FinalState } from "../../../protocol/message-state.ts";
import { type CommandReply, type InboxMessage, isPlain } from "../../conversation/message.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type {
  ActionResult,
  SuggestedAnswer,
  GroupAction,
  ReceiptsView,
  WaitNotice,
  WaitReason,
} from "../../conversation/view.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { Post } from "../outbox/post.ts";
import { type Button, type MessageBody, quietMessage, withWarning } from "../render/body.ts";
import { messageButtons } from "../render/controls.ts";
import { pluralize } from "../render/format.ts";
import { outboxWarnings } from "../render/problems.ts";
import {
  describeUnread,
  REACTION,
  renderClosedWaitNotice,
  renderFinalReceipt,
  renderSideTaskPreview,
  renderWaitingReceipt,
  renderWaitNotice,
  type ShownMessage,
} from "../render/receipt.ts";
import type { ViewContext } from "./context.ts";

/** Most messages are read sooner than this. They then take one call, for ✅, instead of three. */
const HOURGLASS_AFTER_MS = 700;

const schema = v.object({
  /** The keys of the live posts that say what plain messages are waiting for. */
  offlineNoticeKey: v.nullish(v.string(), null),
  heldNoticeKey: v.nullish(v.string(), null),
  hasWarnedOfReactions: v.optional(v.boolean(), false),
});

export function receiptKey(messageId: string): string {
  return `receipt:${messageId}`;
}

function reactionKey(messageId: string, emoji: string): string {
  return `reaction:${messageId}:${emoji}`;
}

export function isReceipt({ key }: Post): boolean {
  return /^(receipt|reaction):/.test(key);
}

export class DiscordReceipts implements ReceiptsView {
  readonly shared: SharedReceipt;
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.shared = new SharedReceipt(context);
    this.#state = recordCell(context.ledger, schema);
  }

  showStored(message: InboxMessage, reason: WaitReason, machine: string | null, reply: CommandReply | null): void {
    if (isPlain(message)) this.#react(message, REACTION.waiting, "live", HOURGLASS_AFTER_MS);
    else this.#post(message, renderWaitingReceipt(this.#shown(message), reason, machine), reply);
  }

  showWaiting(
    message: InboxMessage,
    reason: WaitReason,
    machine: string | null,
    suggestion: SuggestedAnswer | null,
  ): void {
    const { outbox, features } = this.#context;
    const key = receiptKey(message.id);
    const body = renderWaitingReceipt(
      this.#shown(message),
      reason,
      machine,
      suggestion && features.withShownQuestion(suggestion),
    );
    if ((suggestion || message.voice) && isPlain(message) && !outbox.get(key)) this.#post(message, body, null);
    else outbox.edit(key, body);
  }

  reservePost(message: InboxMessage, machine: string | null): void {
    if (this.shared.isOpen || this.#context.outbox.get(receiptKey(message.id))?.lifecycle === "live") return;
    this.#post(message, renderWaitingReceipt(this.#shown(message), "stop", machine), null);
  }

  preview(message: InboxMessage, output: string): void {
    this.#context.outbox.preview(receiptKey(message.id), renderSideTaskPreview(this.#shown(message), output));
  }

  showFinal(message: InboxMessage, state: FinalState, canResend: boolean, isOneOfMany: boolean): void {
    const { outbox } = this.#context;
    const key = receiptKey(message.id);
    // The job's result has replaced its receipt.
    if (outbox.get(key)?.lifecycle === "result") return;
    // With a bad token only an interaction's response can still be edited, so this is the one place to say so.
    const warning = outbox.problem === "badToken" ? outboxWarnings.badToken : null;
    const body = withWarning(renderFinalReceipt(this.#shown(message), state), warning);
    if (isPlain(message)) {
      if (state.kind !== "withdrawn") this.#react(message, REACTION[state.kind], "closed", 0);
      this.#removeHourglass(message.id, state.kind === "withdrawn" && state.why === "deleted");
      // A reaction has no room for a cause or for buttons.
      if (canResend && outbox.get(key)?.lifecycle !== "live") {
        const isShared = (state.kind === "returned" || state.kind === "failed") && (isOneOfMany || this.shared.isOpen);
        return isShared ? this.shared.add(message.seq, describeUnread(state)) : this.#post(message, body, null);
      }
    }
    outbox.edit(key, body, canResend ? "live" : "closed");
  }

  showRequeued(message: InboxMessage, was: FinalState): void {
    const body = renderFinalReceipt(this.#shown({ ...message, state: { kind: "returned", why: "stop" } }), {
      kind: "withdrawn",
      why: "resent",
    });
    this.#context.outbox.edit(receiptKey(message.id), body, "closed");
    // There is no delay, because the earlier ⏳ may still be showing, and must then be removed with this one.
    this.#react(message, REACTION.waiting, "live", 0);
    if (was.kind === "withdrawn") return;
    this.#react(message, REACTION[was.kind], "live", 0);
    this.#context.outbox.edit(reactionKey(message.id, REACTION[was.kind]), quietMessage(""), "closed");
  }

  showEdited(message: InboxMessage, state: FinalState): void {
    this.#context.outbox.edit(receiptKey(message.id), renderFinalReceipt(this.#shown(message), state));
  }

  close(messageId: string): void {
    this.#context.outbox.close(receiptKey(messageId));
  }

  hasWaitNotice(notice: WaitNotice): boolean {
    return this.#state.value[`${notice}NoticeKey`] !== null;
  }

  showWaitNotice(notice: WaitNotice, reason: WaitReason, machine: string | null): void {
    const { outbox, thread } = this.#context;
    const [shown, body] = [this.#state.value[`${notice}NoticeKey`], renderWaitNotice(reason, machine)];
    if (shown !== null) return outbox.edit(shown, body);
    this.#state.update({ [`${notice}NoticeKey`]: outbox.add({ to: thread, body, lifecycle: "live" }) });
  }

  closeWaitNotice(notice: WaitNotice, machine: string | null): void {
    const { outbox } = this.#context;
    const post = outbox.get(this.#state.value[`${notice}NoticeKey`] ?? "");
    if (post) outbox.edit(post.key, renderClosedWaitNotice(post.body, machine), "closed");
    this.#state.update({ [`${notice}NoticeKey`]: null });
  }

  /** Discord refused a reaction. The thread is told only once. */
  warnOfMissingPermission(): void {
    if (this.#state.value.hasWarnedOfReactions) return;
    this.#state.update({ hasWarnedOfReactions: true });
    const text = '-# The bot cannot mark messages as read here. Give it "Add Reactions" and "Read Message History".';
    this.#context.outbox.add({ to: this.#context.thread, body: quietMessage(text) });
  }

  #shown(message: InboxMessage): ShownMessage {
    return { ...message, details: this.#context.features.receiptDetailsOf(message) };
  }

  #post({ id }: InboxMessage, body: MessageBody, reply: CommandReply | null): void {
    this.#context.outbox.add({ key: receiptKey(id), to: this.#context.thread, reply, body, lifecycle: "live" });
  }

  #react({ id, plainChannelId }: InboxMessage, emoji: string, lifecycle: "live" | "closed", delayMs: number): void {
    if (plainChannelId === undefined) return;
    const to = { kind: "reaction", channelId: plainChannelId, messageId: id, emoji } as const;
    this.#context.outbox.add({ key: reactionKey(id, emoji), to, body: quietMessage(emoji), lifecycle, delayMs });
  }

  #removeHourglass(messageId: string, isMessageDeleted: boolean): void {
    const { outbox, now } = this.#context;
    const key = reactionKey(messageId, REACTION.waiting);
    const post = outbox.get(key);
    const wasNeverSent = post?.failures === 0 && post.notBefore > now;
    if (isMessageDeleted || wasNeverSent) outbox.drop(key);
    else outbox.edit(key, quietMessage(""), "closed");
  }
}

/** Stop returns the waiting messages at once, and the submitted ones when the worker has answered. */
const OPEN_MS = 10_000;
const STATUSES_SHOWN = 3;

const sharedSchema = v.object({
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
  return (["run-all", "discard-all"] as const).map((action) => messageButtons[action](`${first}.${last}`));
}

/** The one post that stands for the receipts of many plain messages that pi did not read. */
export class SharedReceipt {
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof sharedSchema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.#state = recordCell(context.ledger, sharedSchema);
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
