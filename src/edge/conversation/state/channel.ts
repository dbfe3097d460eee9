/** The chat thread itself: whether it exists yet, whether the bot can post in it, and who has written in it. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { type CommandReply, commandReplySchema, type MessageContent, personSchema } from "../message.ts";
import { RecordPart } from "./record.ts";

/** Why a post cannot be made, however often it is tried. `reason` is the chat service's own explanation. */
const postFailureSchema = v.object({
  kind: v.picklist(["gone", "locked", "forbidden", "forum", "refused"]),
  reason: v.string(),
});
export type PostFailure = v.InferOutput<typeof postFailureSchema>;

const channelSchema = v.object({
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

export class ChannelState extends RecordPart<v.InferOutput<typeof channelSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, channelSchema);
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

const participantsSchema = v.object({
  /** The bot's owner, as it was when a worker last attached. */
  ownerId: v.nullish(v.string(), null),
  /** This person gets a DM if the bot cannot post in the thread. */
  lastAuthorId: v.nullish(v.string(), null),
  /** The only person who has written to pi in this session, or "several". */
  speakers: v.nullish(v.union([personSchema, v.literal("several")]), null),
  /** A task lasts from the message that starts pi until nothing is left to read. It can span several runs. */
  task: v.nullish(v.object({ authorId: v.string(), since: v.number(), isMentioned: v.optional(v.boolean()) }), null),
});
export type Speakers = v.InferOutput<typeof participantsSchema>["speakers"];

/** Who has written in the thread, and who is waiting for pi to finish. */
export class ParticipantsState extends RecordPart<v.InferOutput<typeof participantsSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, participantsSchema);
  }

  /** The person to notify when pi needs an answer or has finished. */
  get waitingUserId(): string | null {
    return this.value.task?.authorId ?? this.value.lastAuthorId ?? this.value.ownerId;
  }

  setOwner(ownerId: string | null): void {
    this.update({ ownerId });
  }

  /** A machine has an empty id, and cannot be notified. */
  setLastAuthor(lastAuthorId: string): void {
    if (lastAuthorId !== "") this.update({ lastAuthorId });
  }

  /** pi never sees a job, so its author does not become a speaker. */
  addSpeaker({ author, job }: MessageContent): void {
    const { speakers } = this.value;
    const isOnlySpeaker = speakers === null || (speakers !== "several" && speakers.id === author.id);
    if (!job) this.update({ speakers: isOnlySpeaker ? author : "several" });
  }

  clearSpeakers(): void {
    this.update({ speakers: null });
  }

  /** Does nothing if a task is in progress whose author has yet to be mentioned. */
  beginTask(authorId: string, since: number): void {
    if (!this.value.task || this.value.task.isMentioned) this.update({ task: { authorId, since } });
  }

  /** If an extension keeps the run going after that answer, its author's wait begins anew. */
  markMentioned(now: number): void {
    if (this.value.task) this.update({ task: { ...this.value.task, since: now, isMentioned: true } });
  }

  endTask(): void {
    this.update({ task: null });
  }
}
