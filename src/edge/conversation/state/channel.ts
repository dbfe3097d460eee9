/** The chat thread itself: whether it exists yet, and whether the bot can post in it. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { type CommandReply, commandReplySchema } from "../message.ts";

/** Why a post cannot be made, however often it is tried. `reason` is the chat service's own explanation. */
const postFailureSchema = v.object({
  kind: v.picklist(["gone", "locked", "forbidden", "forum", "refused"]),
  reason: v.string(),
});
export type PostFailure = v.InferOutput<typeof postFailureSchema>;

const schema = v.object({
  /** Empty until the first call into the Thread. */
  threadId: v.optional(v.string(), ""),
  channelStatus: v.optional(
    v.variant("kind", [
      v.object({ kind: v.literal("opening"), channelId: v.string(), reply: v.nullable(commandReplySchema) }),
      v.object({ kind: v.literal("open") }),
      v.object({ kind: v.literal("blocked"), failure: postFailureSchema }),
    ]),
    { kind: "open" },
  ),
  /** The id of the message that opened the thread. The Hub may deliver that message more than once. */
  openedBy: v.nullish(v.string(), null),
});

export class ChannelState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
  }

  get isOpen(): boolean {
    return this.value.channelStatus.kind === "open";
  }

  get isBlocked(): boolean {
    return this.value.channelStatus.kind === "blocked";
  }

  /** The chat thread was deleted, or could never be created. */
  get isGone(): boolean {
    const { channelStatus } = this.value;
    return channelStatus.kind === "blocked" && channelStatus.failure.kind === "gone";
  }

  identify(threadId: string): void {
    if (this.value.threadId === "") this.update({ threadId });
  }

  setOpenedBy(messageId: string): void {
    this.update({ openedBy: messageId });
  }

  markOpening(channelId: string, reply: CommandReply | null): void {
    this.update({ channelStatus: { kind: "opening", channelId, reply } });
  }

  markOpen(): void {
    this.update({ channelStatus: { kind: "open" } });
  }

  markBlocked(failure: PostFailure): void {
    this.update({ channelStatus: { kind: "blocked", failure } });
  }
}
