/**
 * What people are told when the bot refuses a command, cannot post, or has a problem as a whole. Each text names the
 * fix, if there is one.
 */
import { GatewayCloseCodes } from "discord-api-types/v10";
import type { PostFailure } from "../../conversation/state/channel.ts";
import { type MessageBody, normalMessage, privateMessage, quietMessage } from "./body.ts";
import { echo, escapeLine, inlineCode } from "./format.ts";

/** The private responses with which a command or a button is refused before it reaches a Thread. */
export const refusals = {
  notAllowed: privateMessage(
    "You are not allowed to drive this pi. Its owner can add your id to `TILLER_ALLOW_USERS`.",
  ),
  ownerOnly: privateMessage("Only the bot's owner may do that."),
  unknownCommand: privateMessage("This bot does not know that command or button. Reload Discord, and try again."),
  emptyPrompt: privateMessage("The prompt is empty. Say what pi should do."),
  notAThread: privateMessage("This is a channel, with no session of its own. Use this command in one of pi's threads."),
  noThreadsInDm: privateMessage("A DM has no threads to open. Use this command in a server."),
  alreadyArrived: privateMessage(
    "Discord reported your last command as failed, but it did arrive, so this copy was not stored. Send it once more if pi should get it twice.",
  ),
  tooSlowForModal: privateMessage("The form could not open in time. Press the button again."),
  unknownProject: (typed: string, text: string): MessageBody =>
    privateMessage(
      `No one project is called ${inlineCode(typed, 100)}. Pick one from the list that appears as you type.\n${echo(text)}`,
    ),
  ambiguousProject: (typed: string, text: string): MessageBody =>
    privateMessage(
      `More than one machine has a project called ${inlineCode(typed, 100)}. Pick one from the list that appears as you type.\n${echo(text)}`,
    ),
  tooManyOpenings: (limit: number, text: string): MessageBody =>
    privateMessage(
      `Not stored: ${limit} threads are already waiting to be opened. Send it again later.\n${echo(text)}`,
    ),
  unconfirmed: (text: string | undefined): MessageBody =>
    privateMessage(
      `The edge could not confirm this. Check \`/status\`, and send it again if it is missing.\n${echo(text)}`,
    ),
};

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

const FINAL_CLOSES: Readonly<Record<number, string>> = {
  [GatewayCloseCodes.AuthenticationFailed]:
    "it refused the bot token. Set a new DISCORD_BOT_TOKEN, and restart tiller.",
  [GatewayCloseCodes.InvalidShard]:
    "it expects shards, which pi-tiller does not use. Use a bot that is in fewer servers.",
  [GatewayCloseCodes.ShardingRequired]:
    "the bot is in too many servers for one connection. Use a bot that is in fewer.",
  [GatewayCloseCodes.InvalidAPIVersion]: "it no longer speaks this version of its API. Update pi-tiller.",
  [GatewayCloseCodes.InvalidIntents]: "it does not know the intents that the bot asked for. Update pi-tiller.",
  [GatewayCloseCodes.DisallowedIntents]:
    "the bot may not have the intents that it asked for. Check the Bot page of the developer portal, and restart tiller.",
};

/** Why plain messages do not all arrive. */
export const gatewayWarnings = {
  off: "Plain messages are off, because TILLER_GATEWAY is off. Commands do everything, and need a public URL for /interactions.",
  noContentIntent:
    "The bot can read only commands, DMs and messages that mention it: turn on the Message Content intent on the Bot page of Discord's developer portal, and restart tiller.",
  twin: "Another installation of pi-tiller uses this bot's token, so messages can run twice. Stop one of them, or give each a bot of its own. A second machine joins with `/machine pair`.",
  notConnected:
    "The bot cannot connect to Discord's Gateway, so plain messages do not arrive. Check the network, and any proxy or firewall. It keeps trying, and fetches them afterwards.",
  budgetSpent:
    "The bot has connected to Discord too often today, and is pausing so that Discord does not reset its token. Plain messages are fetched afterwards.",
  closed: (code: number): string =>
    `Discord closed the Gateway for good (${code}), so plain messages do not arrive: ${FINAL_CLOSES[code] ?? "update pi-tiller."}`,
};

/** Why posts are not reaching Discord. */
export const outboxWarnings = {
  badToken: "Discord refuses the bot token, so pi's answers are held: set a new DISCORD_BOT_TOKEN.",
  rateLimited: "Discord is limiting the bot. Posts go on when that ends.",
  failing: "Discord is not answering. Posts are being repeated.",
} as const;

export type OutboxProblem = keyof typeof outboxWarnings;
