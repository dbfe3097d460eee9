/** The short things that the bot says in its own voice. */
import { clipLine } from "../../protocol/text.ts";
import type { Obstacle } from "../outbox/post.ts";
import type { Letter } from "../thread/state.ts";
import { type Body, privately } from "./body.ts";
import { blockQuote, counted, machineName, plain, plainLine } from "./plain.ts";

function aloud(content: string): Body {
  return { content, tone: "normal" };
}

function quietly(content: string): Body {
  return { content, tone: "quiet" };
}

export const notices = {
  stranger: privately("You are not allowed to drive this pi. Its owner can add your id to `TILLER_ALLOW_USERS`."),
  unknown: privately("This bot does not know that command or button. Reload Discord, and try again."),
  emptyPrompt: privately("The prompt is empty. Say what pi should do."),
  notAThread: privately("This is a channel, with no session of its own. Use this command in one of pi's threads."),
  nothingToStop: privately("Nothing is running or waiting here."),
  runIsOver: privately("That run is over. Use `/stop` for the current one."),
  notWaiting: privately("That message is no longer waiting."),
  notHandedBack: privately("That message was already sent again or discarded, or is too old. Send it with `/pi`."),
  nothingToQuote: privately("That message has no text to quote. Pick one that has."),
  tooSlowForModal: privately("The form could not open in time. Press the button again."),
  opening: privately("Opening a thread for this…"),
  cleared: quietly("Cleared: the next message starts a new session. Whatever pi has not read is handed back."),
  woken: aloud("The worker stopped during this run. pi is going on, and is told that its last tool may have half run."),
  notWoken: aloud("The worker stopped during this run, over a day ago. Send a message if pi should go on."),

  stopping: (machine: string | null, connected: boolean): Body =>
    quietly(
      connected
        ? "Stop sent. Whatever pi has not read is handed back."
        : `Stop stored. It reaches ${machineName(machine)} as soon as that connects.`,
    ),
  handedBack: (count: number): Body => quietly(`Stopped: ${counted(count, "unread message")} handed back.`),
  gaveUp: (times: number): Body =>
    aloud(`The worker stopped ${times} times during this run, so it is not woken again. Send a message to go on.`),
  runFailed: (cause: string): Body =>
    aloud(`**The run failed.** ${plain(cause, 1_500)}\n-# Send a message to try again.`),
  warning: (cause: string): Body => quietly(`-# ⚠ ${plainLine(cause, 1_000)}`),
  refusedPart: (reason: string): Body =>
    aloud(`Discord refused a message here (${plainLine(reason, 200)}). Ask pi to say it in other words.`),
  full: (limit: number, text: string): Body =>
    privately(`Not stored: ${limit} messages are already waiting. Send it when pi has caught up.\n${echo(text)}`),
  quoteExpired: (text: string): Body =>
    privately(`The message that you picked is no longer kept. Use **Ask pi** on it again.\n${echo(text)}`),
  unconfirmed: (text: string | undefined): Body =>
    privately(`The edge could not confirm this. Check \`/status\`, and send it again if it is missing.\n${echo(text)}`),
  starter: ({ author, text }: Letter): Body => quietly(`**${plainLine(author.name, 64)}**: ${plainLine(text, 200)}`),
  opened: (threadId: string): Body => privately(`Opened <#${threadId}>.`),
  notOpened: (channelId: string, obstacle: Obstacle, text: string): Body =>
    aloud(`${cannotOpen(`<#${channelId}>`, obstacle)} pi did not read your message:\n${echo(text)}`),
  cutOff: (threadId: string, obstacle: Obstacle, unread: readonly string[]): Body => {
    const list = unread.length > 0 ? `\nThese may not have reached pi:\n${echo(unread.join("\n"))}` : "";
    return aloud(`${cannotPost(`<#${threadId}>`, obstacle)}${list}`);
  },
};

/** Causes for a receipt. */
export const causes = {
  workerDied: (times: number): string => `the worker stopped ${times} times before pi read it.`,
  cannotPost: "the bot could not post in this thread.",
};

export function threadName(text: string): string {
  return clipLine(text, 80);
}

function echo(text: string | undefined): string {
  return text === undefined ? "" : blockQuote(text, 1_600);
}

function cannotOpen(channel: string, obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case "forbidden":
      return `The bot cannot open a thread in ${channel}. Give it "View Channel", "Send Messages" and "Create Public Threads", or use /pi inside a thread.`;
    case "gone":
      return `The thread could not be opened: ${channel} or its first message was deleted. Use /pi again.`;
    case "locked":
    case "refused":
      return `Discord refused to open a thread in ${channel} (${plainLine(obstacle.reason, 150)}). Use /pi in a text channel, or inside a thread.`;
  }
}

function cannotPost(thread: string, obstacle: Obstacle): string {
  const resume = "then use /status there to get what was held back.";
  switch (obstacle.kind) {
    case "gone":
      return `The thread ${thread} was deleted, so pi was stopped. Any answer that it had finished comes here. Use /pi in a channel to start again.`;
    case "locked":
      return `${thread} is locked, so pi was stopped. Unlock it, ${resume}`;
    case "forbidden":
    case "refused":
      return `The bot may not post in ${thread}, so pi was stopped. Give it "View Channel", "Send Messages in Threads" and "Attach Files", ${resume}`;
  }
}
