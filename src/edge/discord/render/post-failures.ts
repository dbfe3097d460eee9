/** What a person is told when the bot cannot open a thread or cannot post in one. */
import type { PostFailure } from "../../conversation/state/channel.ts";
import { type MessageBody, normalMessage, quietMessage } from "./body.ts";
import { echo, escapeLine } from "./format.ts";

/** Discord's words for a channel that the bot cannot see, such as a private thread that it has not joined. */
const NO_ACCESS = "Missing Access";

export const POST_DELAYED = quietMessage(
  "-# Discord keeps failing to take one of the bot's posts. It is being repeated, and may come late.",
);

export function renderNotOpened(channelId: string, failure: PostFailure, text: string): MessageBody {
  return normalMessage(`${whyNotOpened(`<#${channelId}>`, failure)} pi did not read your message:\n${echo(text)}`);
}

export function renderBlocked(threadId: string, failure: PostFailure, unread: readonly string[]): MessageBody {
  const list = unread.length > 0 ? `\nThese may not have reached pi:\n${echo(unread.join("\n"))}` : "";
  return normalMessage(`${whyBlocked(`<#${threadId}>`, failure)}${list}`);
}

/** Replaces a message whose text Discord refused, as AutoMod does. A receipt keeps its status line and its buttons. */
export function renderContentRefused(body: MessageBody, reason: string): MessageBody {
  const status = /\n-# [⏳✓↩✕⚠][^\n]{0,500}$/u.exec(body.content)?.[0];
  const refusal = `Discord refused a message here (${escapeLine(reason, 200)}).`;
  return { ...body, content: refusal + (status ?? " Ask pi to say it in other words.") };
}

function whyNotOpened(channel: string, failure: PostFailure): string {
  switch (failure.kind) {
    case "forbidden":
      return `The bot cannot open a thread in ${channel}. Give it "View Channel", "Send Messages" and "Create Public Threads", or use /pi inside a thread.`;
    case "gone":
      return `The thread could not be opened: ${channel} or its first message was deleted. Use /pi again.`;
    case "locked":
    case "forum":
    case "refused":
      return `Discord refused to open a thread in ${channel} (${escapeLine(failure.reason, 150)}). Use /pi in a text channel, or inside a thread.`;
  }
}

function whyBlocked(thread: string, failure: PostFailure): string {
  const resume = "then write or use /status there to get what was held back.";
  switch (failure.kind) {
    case "gone":
      return `The thread ${thread} was deleted, so pi was stopped. Any answer that it had finished comes here. Use /pi in a channel to start again.`;
    case "locked":
      return `${thread} is locked, so pi was stopped. Unlock it, ${resume}`;
    case "forbidden":
    case "forum":
    case "refused":
      if (failure.reason === NO_ACCESS)
        return `The bot cannot see ${thread}, so pi was stopped. If the thread is private, mention the bot there to add it. Otherwise give it "View Channel", ${resume}`;
      return `The bot may not post in ${thread}, so pi was stopped. Give it "View Channel", "Send Messages in Threads" and "Attach Files", ${resume}`;
  }
}
