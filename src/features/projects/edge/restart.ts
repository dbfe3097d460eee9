/**
 * Starts a thread's first message again in another project. The Thread keeps a copy of that message while its first post
 * makes the offer, and then keeps the request for the new thread until the Hub has it.
 */
import * as v from "valibot";
import { type Caller, performAction } from "../../../edge/conversation/actions.ts";
import { settle } from "../../../edge/conversation/inbox.ts";
import {
  type CommandReply,
  contentSchema,
  hasHumanAuthor,
  type InboxMessage,
  openingSchema,
  withEditApplied,
} from "../../../edge/conversation/message.ts";
import { STALE_AFTER_MS } from "../../../edge/conversation/next-submission.ts";
import type { Target } from "../../../edge/conversation/placement.ts";
import { DELETED_AT } from "../../../edge/conversation/state/plain-messages.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import type { MessageBody } from "../../../edge/discord/render/body.ts";
import { formatPerson } from "../../../edge/discord/render/format.ts";
import { RetryingCall } from "../../../edge/runtime/calls.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { isUnread } from "../../../protocol/message-state.ts";
import { ProjectPlaces, restartIdOf } from "./hub.ts";
import { buttons, formatProject } from "./render.ts";

const POST_KEY = "other-project";
const ROW_KEY = "first";

const schema = v.object({
  restart: v.optional(
    v.variant("kind", [
      /** The offer ends with the session, and when the links to a command's attachments expire. */
      v.object({ kind: v.literal("offered"), session: v.number(), until: v.number() }),
      /** `opening` is absent once the Hub has it. */
      v.object({
        kind: v.literal("chosen"),
        messageId: v.string(),
        project: v.string(),
        opening: v.optional(openingSchema),
      }),
    ]),
  ),
});

/** `editedAt` is that of a plain message when it was copied. */
const copySchema = v.object({ message: contentSchema, editedAt: v.number() });

export class Restart extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #thread: FeatureThread;
  /** The copy is a row of its own, because the record is written far more often. */
  readonly #copies: Table<v.InferOutput<typeof copySchema>>;
  readonly #call: RetryingCall;

  constructor(thread: FeatureThread) {
    super(thread.engine.ledger, schema);
    this.#thread = thread;
    this.#copies = thread.engine.ledger.table("first-message", copySchema);
    this.#call = new RetryingCall(thread.engine);
  }

  /** Posts the thread's first notice with the offer. Returns false, and posts nothing, if there is nothing to offer. */
  offer(notice: MessageBody): boolean {
    const { assignment, inbox, session, channel, outbox } = this.#thread;
    const { placement, assignment: given } = assignment.value;
    const first = inbox.pending().find(({ kind }) => kind !== "system");
    if (this.value.restart || !given?.hasAlternatives || !placement?.parentId || placement.origin) return false;
    if (!first || first.job || first.trigger || first.needsGuard || !hasHumanAuthor(first)) return false;
    this.#copy(withEditApplied(first));
    this.update({
      restart: { kind: "offered", session: session.value.session, until: first.storedAt + STALE_AFTER_MS },
    });
    const body = { ...notice, buttons: [buttons["other-project"]("")] };
    outbox.add({ key: POST_KEY, to: { kind: "channel", id: channel.value.threadId }, body, lifecycle: "live" });
    return true;
  }

  /** The message may have been edited or transcribed while it waited. */
  onSettled(message: InboxMessage): void {
    if (this.value.restart?.kind === "offered" && this.#copies.get(ROW_KEY)?.message.id === message.id)
      this.#copy(withEditApplied(message));
  }

  /** Returns why the first message cannot be started again, with the way on, or null if it can. */
  findObstacle(): string | null {
    const { restart } = this.value;
    if (restart?.kind === "chosen")
      return `This thread's first message was already started again, in ${formatProject(restart.project)}.`;
    const copy = this.#isOffered ? this.#copies.get(ROW_KEY) : undefined;
    const wayOn = "In the channel, use `/pi` with `project:`, or start a mention with the project's name and a colon.";
    if (!copy) return `That offer has ended. ${wayOn}`;
    const { id } = copy.message;
    const isChanged = !this.#thread.inbox.get(id) && this.#editedAt(id) !== copy.editedAt;
    const isDeleted = this.#editedAt(id) === DELETED_AT;
    return isChanged || isDeleted
      ? `The first message was ${isDeleted ? "deleted" : "edited"} since, so it is not sent again. ${wayOn}`
      : null;
  }

  /** Stops the thread, and has a new one opened. `findObstacle` must have found nothing. */
  start(caller: Caller, target: Target & { readonly project: string }, reply: CommandReply): void {
    const thread = this.#thread;
    const { parentId = null, worktree } = thread.assignment.value.placement ?? {};
    const copied = this.#copies.get(ROW_KEY)?.message;
    if (!copied || parentId === null) return;
    const waiting = thread.inbox.get(copied.id);
    const message = waiting ? contentOf(withEditApplied(waiting)) : copied;
    const id = restartIdOf(thread.channel.value.threadId);
    const opening = {
      firstMessage: { ...message, id, placement: { parentId, target, worktree } },
      channelId: parentId,
      reply: { ...reply, awaitsCallback: undefined },
    };
    this.#closeOffer(`\n-# ${formatPerson(caller.person)} chose ${formatProject(target.project)} instead.`);
    this.update({ restart: { kind: "chosen", messageId: message.id, project: target.project, opening } });
    performAction(thread, caller, { kind: "stop", runId: null });
  }

  /** Returns the next wake-up time. An offer sets no alarm, so one that has ended is closed in the next step. */
  advance(): number {
    const thread = this.#thread;
    const { restart } = this.value;
    if (restart?.kind === "offered" && !this.#isOffered) this.#closeOffer("");
    if (restart?.kind !== "chosen") return NEVER;
    // Stop returns a message that pi has not read, and its Run button would send it a second time.
    const returned = thread.inbox.get(restart.messageId);
    if (returned && !isUnread(returned.state)) settle(thread, returned, { kind: "withdrawn", why: "resent" });
    const { opening } = restart;
    if (!opening) return NEVER;
    return this.#call.run(
      (done) => thread.callHub(ProjectPlaces, (places) => places.restart(opening), done),
      () => this.update({ restart: { ...restart, opening: undefined } }),
    );
  }

  get #isOffered(): boolean {
    const [{ restart }, { session, now }] = [this.value, this.#thread];
    return restart?.kind === "offered" && restart.session === session.value.session && now < restart.until;
  }

  #editedAt(id: string): number {
    return this.#thread.plainMessages.get(id)?.editedAt ?? 0;
  }

  #copy(message: InboxMessage): void {
    const copy = { message: contentOf(message), editedAt: this.#editedAt(message.id) };
    if (JSON.stringify(copy) !== JSON.stringify(this.#copies.get(ROW_KEY))) this.#copies.put(ROW_KEY, copy);
  }

  #closeOffer(line: string): void {
    const { outbox } = this.#thread;
    const post = outbox.get(POST_KEY);
    if (post) outbox.edit(POST_KEY, { ...post.body, content: post.body.content + line, buttons: [] }, "closed");
    this.#copies.delete(ROW_KEY);
    this.update({ restart: undefined });
  }
}

/** In a thread that people began, pi got what they began it with. The new thread has no such start, so that is quoted. */
function contentOf(message: InboxMessage): v.InferOutput<typeof contentSchema> {
  return v.parse(contentSchema, { ...message, quote: message.quote ?? message.starter });
}
