/** The Discord thread as a whole: creating it, and reaching people by DM when the bot cannot post in it. */
import * as v from "valibot";
import { numericId } from "../../../protocol/fields.ts";
import type { ChannelView } from "../../conversation/view.ts";
import { snowflakeAt } from "../api/snowflake.ts";
import type { Destination, Post } from "../outbox/post.ts";
import { privateMessage, quietMessage } from "../render/body.ts";
import { renderBlocked, renderNotOpened } from "../render/post-failures.ts";
import { threadName } from "../render/thread-name.ts";
import type { ViewContext } from "./context.ts";
import type { ThreadRenames } from "./renames.ts";
import { returnLongText } from "./unread-text.ts";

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
        outbox.redirect(post, post.lifecycle === "result" ? dmTo(userId) : null);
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
