/** Shows a Thread in Discord. Each part of the view renders what the Thread has decided, and adds it to the outbox. */
import type { RespondingView } from "../../conversation/core.ts";
import type { ViewOwner } from "../../conversation/view.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { DiscordClient } from "../api/requests.ts";
import { type NewPost, Outbox } from "../outbox/outbox.ts";
import { type InteractionResponse, responseSchema } from "../render/response.ts";
import { channelView, isForThread } from "./channel.ts";
import { commandOffersView } from "./command-offers.ts";
import type { ViewContext } from "./context.ts";
import { dialogsView } from "./dialogs.ts";
import { DiscordOutput } from "./output.ts";
import { progressView } from "./progress.ts";
import { DiscordReceipts, isReceipt } from "./receipts.ts";
import { ThreadRenames } from "./renames.ts";
import { responseFor } from "./responses.ts";

export function discordThreadView(
  discord: DiscordClient,
): (engine: Engine, owner: ViewOwner) => RespondingView<InteractionResponse> {
  return (engine, owner) => {
    const outbox: Outbox = new Outbox(engine, discord, {
      noncePrefix: () => BigInt(owner.threadId()).toString(36),
      // Editing an interaction's response needs no permission, so those posts go on in a blocked thread.
      // A member can be added only to a thread that exists.
      isHeld: (post) =>
        post.to?.kind === "member"
          ? outbox.all().some(({ to }) => to?.kind === "new-thread")
          : owner.isBlocked() && post.reply === null && isForThread(context, post),
      isReceipt,
      // Reactions and new members have no place in the order of the posts, so neither has to wait for the other.
      laneOf: ({ to }) => (to?.kind === "reaction" || to?.kind === "member" ? "reactions " : ""),
      whereToExplain({ to }): Pick<NewPost, "to"> | null {
        if (to?.kind === "new-thread") return { to: { kind: "channel", id: to.channelId } };
        return to?.kind === "channel" ? { to } : null;
      },
      onShown: (post) => post.to?.kind === "new-thread" && owner.onCreated(),
      onFailed(post, failure): void {
        if (isForThread(context, post) || post.to?.kind === "new-thread") owner.onPostFailure(failure);
        else if (post.to?.kind === "reaction" && failure.kind === "forbidden") receipts.warnOfMissingPermission();
      },
    });
    const context: ViewContext = {
      get now(): number {
        return engine.now;
      },
      ledger: engine.ledger,
      outbox,
      get thread(): ViewContext["thread"] {
        return { kind: "channel", id: owner.threadId() };
      },
    };
    const receipts = new DiscordReceipts(context);
    const renames = new ThreadRenames(context, engine, discord);
    return {
      receipts,
      progress: progressView(context),
      dialogs: dialogsView(context),
      commandOffers: commandOffersView(context),
      output: new DiscordOutput(context),
      channel: channelView(context, renames),
      responseSchema,
      respond: (result) => responseFor(outbox, receipts.shared, result),
      advance: () => Math.min(outbox.advance(), renames.advance()),
    };
  };
}
