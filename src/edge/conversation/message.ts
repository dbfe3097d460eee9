/** A message for pi: as it arrives from any source, as the inbox stores it, and the causes for which it can fail. */
import * as v from "valibot";
import { jobSchema } from "../../protocol/contract.ts";
import { attachmentSchema } from "../../protocol/frames.ts";
import { storedStateSchema } from "../../protocol/message-state.ts";
import { placementSchema } from "./placement.ts";

export const personSchema = v.object({ id: v.string(), name: v.string() });
export type Person = v.InferOutput<typeof personSchema>;

/**
 * Text that a message refers to. It is a `reply` to pi or to an allowed person. Anyone else's message is `picked`: an
 * allowed person has pointed pi at it, and pi is told not to take orders from it. Features declare further kinds, such as
 * a check's log, to which the same applies.
 */
export const quoteSchema = v.object({
  kind: v.string(),
  author: v.string(),
  text: v.string(),
  /** The original, whose edits and deletion the quote follows, and the attachments that came from it. */
  messageId: v.optional(v.string()),
  fileIds: v.optional(v.array(v.string())),
});
export type Quote = v.InferOutput<typeof quoteSchema>;

const messageAddressSchema = v.object({ channelId: v.string(), messageId: v.string() });
export type MessageAddress = v.InferOutput<typeof messageAddressSchema>;

export const attachmentsSchema = v.object({
  files: v.array(attachmentSchema),
  /** The chat message from which expired links can be renewed. A slash command's attachments have none. */
  source: v.nullable(messageAddressSchema),
});
export type Attachments = v.InferOutput<typeof attachmentsSchema>;

/** Lets the view edit the response to the command that brought a message. `at` is when that command arrived. */
export const commandReplySchema = v.object({
  applicationId: v.string(),
  token: v.string(),
  at: v.number(),
  /** The response travels in a call of its own, and cannot be edited before that has ended. */
  awaitsCallback: v.optional(v.boolean()),
  /** What became of the response to the same person's last identical command: see retries.ts. */
  earlier: v.optional(v.picklist(["lost", "answered"])),
});
export type CommandReply = v.InferOutput<typeof commandReplySchema>;

/** A trigger that sends its messages when nobody is watching, such as a schedule. Features declare the kinds. */
export const unattendedSchema = v.object({
  kind: v.string(),
  /** The number by which people know the trigger. */
  id: v.number(),
  dueAt: v.number(),
  /** It is set when the message is submitted. */
  lateMs: v.optional(v.number()),
  /** The message must not run in a project that has neither a sandbox nor approvals. */
  needsGuard: v.optional(v.boolean()),
  /** The message is being delivered again, because its work is still going and a later run had to be skipped. */
  hasSkippedSlot: v.optional(v.boolean()),
});
export type UnattendedTrigger = v.InferOutput<typeof unattendedSchema>;

/**
 * What sent a message that no person typed in the chat. The Hub is told its outcome: see tracking.ts. A sender that
 * waits for that outcome, such as `tiller send`, has only a kind. A message that goes on with the work of an unattended
 * run has that run's trigger as `continues`.
 */
export const triggerRefSchema = v.union([
  unattendedSchema,
  v.object({ kind: v.string(), continues: v.optional(unattendedSchema) }),
]);
export type TriggerRef = v.InferOutput<typeof triggerRefSchema>;

export function isUnattended(trigger: TriggerRef | undefined): trigger is UnattendedTrigger {
  return trigger !== undefined && "dueAt" in trigger;
}

/** The unattended trigger whose limits apply to a message: its own, or the one whose work it goes on with. */
export function limitingTriggerOf(trigger: TriggerRef | undefined): UnattendedTrigger | undefined {
  return isUnattended(trigger) ? trigger : trigger?.continues;
}

/** The title of the forum post whose first message this is. It was added before the text, or else the text repeats it. */
const postTitleSchema = v.object({ text: v.string(), isAdded: v.boolean() });
export type PostTitle = v.InferOutput<typeof postTitleSchema>;

export const contentSchema = v.object({
  /**
   * The idempotency key, of 1 to 64 characters: a source that may deliver a message twice gives it the same id both
   * times. An id of only digits is taken to be the chat's own.
   */
  id: v.string(),
  /**
   * A `prompt` starts or steers a run, and a `queued` message waits for the run to end. A `system` message is the
   * Thread's own request that pi go on, or its own job: it goes first, and has no receipt.
   */
  kind: v.picklist(["prompt", "queued", "system"]),
  author: personSchema,
  /** For a job, the text is only shown in the receipt. */
  text: v.string(),
  postTitle: v.optional(postTitleSchema),
  quote: v.optional(quoteSchema),
  attached: v.optional(attachmentsSchema),
  job: v.optional(jobSchema),
  /** A button or a form sent the job, so its receipt quotes nothing that a person typed as a command. */
  isFromButton: v.optional(v.boolean()),
  /** It came from `/run`, so its text names a skill, a template or an extension's command. */
  isInvocation: v.optional(v.boolean()),
  placement: v.optional(placementSchema),
  /** The options of `/pi`: see the `submit` frame. */
  model: v.optional(v.string()),
  base: v.optional(v.string()),
  from: v.optional(v.string()),
  /** The options of `/pi` that features have added. */
  options: v.optional(v.record(v.string(), v.boolean())),
  trigger: v.optional(triggerRefSchema),
  /** A person has sent a trigger's message again. It has no `trigger` any more, but keeps that one's `needsGuard`. */
  needsGuard: v.optional(v.boolean()),
  /** The dollars that its run may spend. */
  budget: v.optional(v.number()),
  /** It is a voice message. While that is `recorded`, its first attachment is the recording, and it has no text. */
  voice: v.optional(v.picklist(["recorded", "transcribed"])),
});
export type MessageContent = v.InferOutput<typeof contentSchema>;

const newThreadSchema = v.object({
  /** The channel in which to create the thread. */
  channelId: v.string(),
  /** A link to the new thread is shown in this response, or in the thread that it was forked from. */
  reply: v.nullable(commandReplySchema),
  forkedFrom: v.optional(v.string()),
  /** The channel is a forum, where posting the starter message has created the thread already. */
  isForumPost: v.optional(v.boolean()),
});
export type NewThread = v.InferOutput<typeof newThreadSchema>;

/** A request to the Hub to open a thread. The Hub keeps it until the new Thread has stored its first message. */
export const openingSchema = v.object({ ...newThreadSchema.entries, firstMessage: contentSchema });
export type Opening = v.InferOutput<typeof openingSchema>;

/** A plain message is one that a person wrote in the chat. It is visible already, so its receipt is a reaction on it. */
interface ReactionReceipt {
  readonly kind: "reaction";
  readonly channelId: string;
  readonly sentAt: number;
  /** 0 if the message was never edited. */
  readonly editedAt: number;
  /** The bot is not permitted to read the message's content. */
  readonly isContentHidden: boolean;
}

/** Any other message is quoted in a post of the bot's, which is the response to its command if `reply` is given. */
interface PostReceipt {
  readonly kind: "post";
  readonly reply: CommandReply | null;
}

/** What every source of messages builds, and passes to `ThreadCore.receiveMessage`. */
export interface IncomingMessage extends MessageContent {
  /** How to show the author what became of the message. */
  readonly receipt: PostReceipt | ReactionReceipt;
  /** Set if this is the first message of a thread that has yet to be created. */
  readonly newThread?: NewThread | undefined;
}

const changeSchema = v.variant("kind", [
  v.object({
    kind: v.literal("edit"),
    text: v.string(),
    postTitle: v.optional(postTitleSchema),
    files: v.array(attachmentSchema),
  }),
  v.object({ kind: v.literal("delete") }),
]);
/** What its author did to a plain message after sending it. */
export type MessageChange = v.InferOutput<typeof changeSchema>;

/** These fields never change after the message has been stored. */
const arrivalEntries = {
  /** Set for a plain message, to the channel that it is in. */
  plainChannelId: v.optional(v.string()),
  seq: v.number(),
  /** Since when its author has been waiting. For a plain message that arrived late, that is when it was written. */
  storedAt: v.number(),
  /** When it reached the Thread. */
  receivedAt: v.number(),
  /** A line that tells pi who wrote it. It is added once several people have written in the session. */
  byline: v.optional(v.string()),
};

/** How far the message has got on its way to pi. */
export const deliverySchema = v.object({
  state: storedStateSchema,
  trigger: contentSchema.entries.trigger,
  /** It was submitted before, to a driver that has since died. */
  isRetry: v.boolean(),
  /** It is a submitted side task that someone has stopped. */
  isStopping: v.optional(v.boolean()),
});

/** What people can change of the message, and the changes that wait for the worker to give it back unread. */
export const textSchema = v.object({
  ...v.pick(contentSchema, ["text", "quote", "attached", "voice"]).entries,
  change: v.optional(changeSchema),
  /** The message that it quotes was changed while it was submitted. */
  hasNewQuote: v.optional(v.boolean()),
});

/** What is looked up in the chat before pi gets the message: see `RecheckRequest`. */
export const lookupSchema = v.object({
  fetchedAt: v.optional(v.number()),
  isLookupFailing: v.optional(v.boolean()),
  /** It is the first message in a thread that people began. `starter` is what they began it with, once that is known. */
  needsStarter: v.optional(v.boolean()),
  starter: v.optional(quoteSchema),
});

/** The message as the answer to a question: see reply-answers.ts. */
export const asAnswerSchema = v.object({
  /** The question that was open when it arrived, which it may be meant to answer. */
  dialogId: v.optional(v.string()),
  /** The name of the person who chose to use it as that answer. */
  acceptedBy: v.optional(v.string()),
});

const inboxEntries = {
  ...contentSchema.entries,
  ...arrivalEntries,
  ...deliverySchema.entries,
  ...textSchema.entries,
  ...lookupSchema.entries,
  ...asAnswerSchema.entries,
};

/**
 * A row of the inbox. It is kept while the message is unread, or can be sent again. Each part has one writer, in
 * state/inbox.ts. Any other fields are the parts that features have added.
 */
export const inboxMessageSchema: v.GenericSchema<unknown, InboxMessage> = v.looseObject(inboxEntries);
export type InboxMessage = Readonly<v.InferOutput<v.ObjectSchema<typeof inboxEntries, undefined>>>;

export function isPlain({ plainChannelId }: InboxMessage): boolean {
  return plainChannelId !== undefined;
}

/** Its author is a person, who must be allowed to use pi and admitted by the thread's machine. */
export function hasHumanAuthor({ author }: Pick<MessageContent, "author">): boolean {
  return author.id !== "";
}

/** A voice message that has text no longer needs its recording. */
export function withoutRecording(message: InboxMessage): InboxMessage {
  const { attached, voice } = message;
  if (voice !== "recorded") return message;
  const files = attached?.files.slice(1) ?? [];
  return { ...message, voice: undefined, attached: attached && files.length > 0 ? { ...attached, files } : undefined };
}

export function withEditApplied(message: InboxMessage): InboxMessage {
  const { change, attached, postTitle } = message;
  if (change?.kind !== "edit") return message;
  const remaining = attached && change.files.length > 0 ? { ...attached, files: change.files } : undefined;
  // What was decided about the old text does not apply to the new one.
  const cleared = { change: undefined, acceptedBy: undefined };
  // A title that only repeated the old text would bring back the words that the edit has removed.
  const isTitleOutdated =
    postTitle?.isAdded === false && change.postTitle?.isAdded && change.postTitle.text === postTitle.text;
  const text = isTitleOutdated ? change.text.slice(postTitle.text.length).trimStart() : change.text;
  return { ...message, text, attached: remaining, ...cleared };
}

/** The causes with which the Thread itself fails a message. Each completes the receipt's "Failed: ". */
export const causes = {
  keptStopping: "pi's process kept stopping before it read this.",
  revoked: "its machine was revoked before it said whether pi had read this.",
  notAdmitted: "this thread's machine does not admit its author. Add them to its TILLER_MACHINE_USERS.",
  notAllowed: "its author is no longer allowed to use this pi.",
  otherPlacement:
    "a thread stays in the project and folder that it began in. Use this in a channel, or press Run to send it here.",
  tooLateFor: (option: "base" | "from"): string =>
    `${option} only chooses where a new thread starts, and this one has begun. Use /pi in a channel, or press Run to send this here${option === "base" ? " without it" : ""}.`,
  questionOver: "the question was over before pi confirmed this answer. Run sends it as an ordinary message.",
  cannotPost: "the bot could not post in this thread.",
  threadGone: "its thread was deleted.",
  interrupted: "the run was interrupted, and was not resumed.",
  returned: (why: string): string => `it was returned unread (${why}).`,
  inboxFull: (limit: number): string => `${limit} messages were already waiting. Run it when pi has caught up.`,
};
