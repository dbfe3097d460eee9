/** The Discord thread as a whole: creating and renaming it, and reaching people by DM when the bot cannot post in it. */
import * as v from "valibot";
import { numericId } from "../../../protocol/fields.ts";
import { clipLine } from "../../../protocol/text.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { ChannelView } from "../../conversation/view.ts";
import { RetryingCall } from "../../runtime/calls.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { Cell } from "../../runtime/ledger.ts";
import { snowflakeAt } from "../api/message.ts";
import type { DiscordClient, DiscordResult } from "../api/requests.ts";
import type { Outbox } from "../outbox/outbox.ts";
import { type Destination, isPendingResult, type Post } from "../outbox/post.ts";
import { privateMessage, quietMessage } from "../render/body.ts";
import { ECHO_LIMIT, escapeLine, threadName } from "../render/format.ts";
import { renderBlocked, renderNotOpened } from "../render/problems.ts";
import type { ViewContext } from "./context.ts";

export function isForThread(context: ViewContext, { to }: Post): boolean {
  return to?.kind === "channel" && to.id === context.thread.id;
}

export function channelView(context: ViewContext, renames: ThreadRenames): ChannelView {
  const { outbox } = context;
  return {
    titleFor: threadName,
    chatIdOf: (id) => (v.is(numericId, id) ? id : String(snowflakeAt(context.now))),
    create(channelId, firstMessage): void {
      const to = { kind: "new-thread", channelId, messageId: context.thread.id } as const;
      outbox.add({ to, body: quietMessage(threadName(firstMessage)) });
    },
    addMember(userId): void {
      outbox.add({ to: { kind: "member", channelId: context.thread.id, userId }, body: quietMessage("") });
    },
    rename: (name) => renames.request(name),
    announceOpened(reply): void {
      outbox.add({ to: null, reply, body: privateMessage(`Opened <#${context.thread.id}>.`) });
    },
    announceFork(id): void {
      outbox.add({ to: { kind: "channel", id }, body: quietMessage(`Forked into <#${context.thread.id}>.`) });
    },
    reportNotOpened(userId, reply, parentId, failure, texts): void {
      const key = outbox.add({ to: dmTo(userId), reply, body: renderNotOpened(parentId, failure, texts.join("\n")) });
      if (userId !== null) returnLongText(outbox, userId, texts.join("\n\n"), key);
    },
    reportBlocked(userId, failure, texts): void {
      const key = outbox.add({ to: dmTo(userId), body: renderBlocked(context.thread.id, failure, texts) });
      returnLongText(outbox, userId, texts.join("\n\n"), key);
    },
    redirectResults(userId): void {
      for (const post of outbox.all().filter((each) => isForThread(context, each)))
        outbox.redirect(post, isPendingResult(post) ? dmTo(userId) : null);
    },
    retryPosts: () => outbox.retryToken(),
    get hasCallInFlight(): boolean {
      return outbox.hasCallInFlight;
    },
    get isFlushed(): boolean {
      return outbox.isFlushed;
    },
    onCallback: (token, wasAccepted) => outbox.onCallback(token, wasAccepted),
  };
}

function dmTo(userId: string | null): Destination | null {
  return userId === null ? null : { kind: "user", id: userId };
}

const NOTE = "The whole of your message is in the file.";

/**
 * Sends a person their unread text as a file, if the notice that quotes it may have cut it short. Escaping can double
 * a text's length. `noticeKey` is the key of that notice.
 */
export function returnLongText(outbox: Outbox, userId: string, text: string, noticeKey: string): void {
  if (text.length <= ECHO_LIMIT / 2) return;
  const file = outbox.files.storeText(`text:${noticeKey}`, text, { name: "message.txt", fallback: NOTE });
  outbox.add({ to: { kind: "user", id: userId }, body: quietMessage(NOTE), file });
}

const NAME_LIMIT = 100;

const schema = v.object({
  /** The latest name that was asked for. It is pending until Discord has accepted or refused it. */
  rename: v.nullish(v.object({ name: v.string(), isPending: v.boolean() }), null),
  renamePausedUntil: v.optional(v.number(), 0),
  hasWarnedOfRenames: v.optional(v.boolean(), false),
});

/**
 * Discord allows about two renames in ten minutes, so only the latest name is kept. The calls bypass the outbox, where
 * one that is slow or refused would hold up or fail the thread's posts.
 */
export class ThreadRenames {
  readonly #context: ViewContext;
  readonly #discord: DiscordClient;
  readonly #state: Cell<v.InferOutput<typeof schema>>;
  readonly #call: RetryingCall;

  constructor(context: ViewContext, engine: Engine, discord: DiscordClient) {
    this.#context = context;
    this.#discord = discord;
    this.#state = recordCell(context.ledger, schema);
    this.#call = new RetryingCall(engine);
  }

  /** A repeat of the latest name does nothing, so that it cannot undo a person's own rename. */
  request(fullName: string): void {
    const name = clipLine(fullName, NAME_LIMIT).toWellFormed();
    if (name !== "" && name !== this.#state.value.rename?.name)
      this.#state.update({ rename: { name, isPending: true } });
  }

  /** Starts the call if it is due. Returns the next wake-up time. */
  advance(): number {
    const { rename, renamePausedUntil } = this.#state.value;
    if (!rename?.isPending) return NEVER;
    if (this.#context.now < renamePausedUntil) return renamePausedUntil;
    const request = { kind: "rename-thread", channelId: this.#context.thread.id, name: rename.name } as const;
    return this.#call.run<DiscordResult>(
      (done) => this.#discord.call(request, (result) => done(result.kind === "unsure" ? null : result)),
      (result) => this.#onResult(rename.name, result),
    );
  }

  #onResult(name: string, result: DiscordResult): void {
    const { now, outbox, thread } = this.#context;
    if ("pauseMs" in result) this.#state.update({ renamePausedUntil: now + result.pauseMs });
    if (result.kind === "limited") return;
    if (name === this.#state.value.rename?.name) this.#state.update({ rename: { name, isPending: false } });
    if (result.kind !== "refused" || result.status !== 403 || this.#state.value.hasWarnedOfRenames) return;
    this.#state.update({ hasWarnedOfRenames: true });
    const text = `-# The bot may not rename this thread to “${escapeLine(name, 200)}”. Give it "Manage Threads".`;
    outbox.add({ to: thread, body: quietMessage(text) });
  }
}
