/**
 * The Hub's view: it posts the starter message from which a thread is created, and the notices about schedules and
 * hooks. A starter's key is its opening's id.
 */
import type { CreateOpeningsView } from "../../hub/openings.ts";
import type { DiscordClient } from "../api/requests.ts";
import { type NewPost, Outbox } from "../outbox/outbox.ts";
import { privateMessage, quietMessage } from "../render/body.ts";
import { escapeLine } from "../render/format.ts";
import { renderNotOpened } from "../render/post-failures.ts";
import { refusals } from "../render/refusals.ts";
import { type InteractionResponse, messageResponse, responseSchema } from "../render/response.ts";
import { threadName } from "../render/thread-name.ts";
import { returnLongText } from "./unread-text.ts";
import { hasHumanAuthor } from "../../conversation/message.ts";
import { formatSender } from "../render/receipt.ts";
import { renderTriggerNotice } from "../render/triggers.ts";

const NOTICE_PREFIX = "notice:";

export function discordOpeningsView(discord: DiscordClient): CreateOpeningsView<InteractionResponse> {
  return (engine, owner) => {
    const outbox: Outbox = new Outbox(engine, discord, {
      noncePrefix: () => "hub",
      isHeld: () => false,
      laneOf: ({ to }) => (to && "id" in to ? `${to.id} ` : ""),
      whereToExplain({ key }): Pick<NewPost, "to" | "reply"> | null {
        const reply = owner.find(key)?.reply;
        return reply ? { to: null, reply } : null;
      },
      onShown: ({ key, to }, threadId) => owner.onStarterPosted(key, threadId, to?.kind === "forum"),
      onFailed(post, failure): void {
        const opening = owner.find(post.key);
        const { ping } = post.body;
        if (post.key.startsWith(NOTICE_PREFIX) && ping) outbox.add({ to: { kind: "user", id: ping }, body: post.body });
        if (!opening) return;
        const { firstMessage, channelId, reply } = opening;
        const { author, text } = firstMessage;
        // A forum takes no messages of its own, so the starter becomes a new forum post instead.
        if (failure.kind === "forum")
          return outbox.redirect(post, { kind: "forum", id: channelId, title: threadName(firstMessage) });
        owner.onStarterFailed(post.key, failure.reason);
        if (!hasHumanAuthor(firstMessage)) return;
        const key = outbox.add({
          to: { kind: "user", id: author.id },
          reply,
          body: renderNotOpened(channelId, failure, text),
        });
        returnLongText(outbox, author.id, text, key);
      },
    });
    return {
      responseSchema,
      respond(result): InteractionResponse {
        switch (result.kind) {
          case "stored":
            return { kind: "receipt", body: privateMessage("Opening a thread for this…") };
          case "full":
            return messageResponse(refusals.tooManyOpenings(result.limit, result.text));
          case "possible-retry":
            return result;
          case "retry":
            return messageResponse(refusals.alreadyArrived);
        }
      },
      postStarter({ firstMessage, channelId }): void {
        const body = quietMessage(`${formatSender(firstMessage)}: ${escapeLine(firstMessage.text, 200)}`);
        outbox.add({ key: firstMessage.id, to: { kind: "channel", id: channelId }, body });
      },
      postNotice(notice): void {
        const { channelId } = "trigger" in notice ? notice.trigger.destination : notice;
        const key = `${NOTICE_PREFIX}${engine.now}:${outbox.all().at(-1)?.seq}`;
        outbox.add({ key, to: { kind: "channel", id: channelId }, body: renderTriggerNotice(notice, engine.now) });
      },
      retryPosts: () => outbox.retryToken(),
      advance: () => outbox.advance(),
    };
  };
}
