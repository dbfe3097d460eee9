/** The short things that the bot says in its own voice. */
import type { Obstacle } from "../outbox/post.ts";
import type { Letter } from "../thread/state.ts";
import { type Body, privately } from "./body.ts";
import { blockQuote, counted, duration, inlineCode, machineName, plain, plainLine } from "./plain.ts";
import type { SessionInfo } from "../../protocol/events.ts";

/** How much of a message that was not stored is given back in the refusal. */
export const ECHO_LIMIT = 1_600;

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
  emptyCommit: privately("A commit needs a message. Press Commit again, and write one."),
  ownerOnly: privately("Only the bot's owner may do that."),
  noThreadsInADm: privately("A DM has no threads to open. Use this command in a server."),
  pickFromList: privately("Pick one from the list that appears as you type. It is empty while the machine is off."),
  lent: quietly("-# This session is open in pi's terminal. Messages wait until it is closed there."),
  back: quietly("-# The session is back from the terminal, with all that was said there."),

  questionIsOver: (text: string): Body => privately(`That question is over.\n${echo(text || undefined)}`),
  alreadyAnswered: (by: string, text: string): Body =>
    privately(`${plainLine(by, 64)} has already answered.\n${echo(text || undefined)}`),
  notAdmitted: (machine: string, text: string | undefined): Body =>
    privately(
      `${machineName(machine)} does not admit you. Add your id to its \`TILLER_MACHINE_USERS\`.\n${echo(text)}`,
    ),
  unknownProject: (typed: string, text: string): Body =>
    privately(
      `No one project is called ${inlineCode(typed, 100)}. Pick one from the list that appears as you type.\n${echo(text)}`,
    ),
  revoked: (machine: string | null): Body =>
    aloud(
      `This thread's machine${machine === null ? "" : `, ${machineName(machine)},`} was revoked. Use \`/clear\` to start afresh on another.`,
    ),
  workplace: ({ project, branch, hasWorktree }: SessionInfo, machine: string | null): Body =>
    quietly(
      `-# Working in **${plainLine(project, 64)}** on ${machineName(machine)}${hasWorktree ? `, in a worktree on ${inlineCode(branch ?? "", 100)}` : ""}.`,
    ),
  crowded: (otherId: string): Body =>
    aloud(
      `⚠ <#${otherId}> is working in the same folder, so the two may change each other's files. Start a task with \`/pi worktree:True\` to give it its own.`,
    ),
  forked: (threadId: string): Body => quietly(`Forked into <#${threadId}>.`),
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
  done: (elapsedMs: number): Body => aloud(`Done in ${duration(elapsedMs)}.`),
  stale: (count: number): Body =>
    aloud(`${counted(count, "message")} waited over a day. Press Run on what still applies.`),
  away: (machine: string | null): Body =>
    quietly(`-# Waiting for ${machineName(machine)} to connect. Your messages are stored, and will run in order.`),
  wasAway: (machine: string | null): Body => quietly(`-# Waited for ${machineName(machine)} to connect.`),
  tooLate: (change: "edit" | "delete", messageId: string): Body => ({
    content:
      change === "edit"
        ? "pi had already read this, so it has not seen the edit. Send the correction as a new message."
        : "pi had already read the message that was deleted. Tell it to disregard that, or use `/stop`.",
    tone: "normal",
    replyTo: change === "edit" ? messageId : undefined,
  }),
  editUnseen: (messageId: string): Body => ({
    content: "This message is not waiting for pi, so the edit changes nothing. Send it as a new message.",
    tone: "normal",
    replyTo: messageId,
  }),
  nothingToRead: (messageId: string | undefined): Body => ({
    content: "What should pi do? Write it here, or attach a file.",
    tone: "normal",
    replyTo: messageId,
  }),
  unreadable: (messageId: string): Body => ({
    content: `pi did not get this. ${missing.content}`,
    tone: "normal",
    replyTo: messageId,
  }),
  noReactions: quietly(
    '-# The bot cannot mark messages as read here. Give it "Add Reactions" and "Read Message History".',
  ),
  /** A receipt keeps its line of status and its buttons. */
  refusedWords: (body: Body, reason: string): Body => {
    const status = /\n-# [⏳✓↩✕⚠][^\n]{0,500}$/u.exec(body.content)?.[0];
    const refusal = `Discord refused a message here (${plainLine(reason, 200)}).`;
    return { ...body, content: refusal + (status ?? " Ask pi to say it in other words.") };
  },
  wholeText: quietly("The whole of your message is in the file."),
  full: (limit: number, text: string): Body =>
    privately(`Not stored: ${limit} threads are already waiting to be opened. Send it again later.\n${echo(text)}`),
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

/** What the bot cannot do as it is set up. */
export const missing = {
  gateway:
    "Plain messages are off, because TILLER_GATEWAY is off. Commands do everything, and need a public URL for /interactions.",
  content:
    "The bot can read only commands, DMs and messages that mention it: turn on the Message Content intent on the Bot page of Discord's developer portal, and restart tiller.",
  budget:
    "The bot has connected to Discord too often today, and is pausing so that Discord does not reset its token. Plain messages are fetched afterwards.",
  closed: (code: number): string =>
    `Discord closed the Gateway for good (${code}), so plain messages do not arrive: ${FINAL_CLOSES[code] ?? "update pi-tiller."}`,
};

/** Why posts are not getting through. */
export const stalls = {
  token: "Discord refuses the bot token, so pi's answers are held: set a new DISCORD_BOT_TOKEN.",
  limited: "Discord is limiting the bot. Posts go on when that ends.",
  failing: "Discord is not answering. Posts are being repeated.",
} as const;

const FINAL_CLOSES: Readonly<Record<number, string>> = {
  4004: "it refused the bot token. Set a new DISCORD_BOT_TOKEN, and restart tiller.",
  4010: "it expects shards, which pi-tiller does not use. Use a bot that is in fewer servers.",
  4011: "the bot is in too many servers for one connection. Use a bot that is in fewer.",
  4012: "it no longer speaks this version of its API. Update pi-tiller.",
  4013: "it does not know the intents that the bot asked for. Update pi-tiller.",
  4014: "the bot may not have the intents that it asked for. Check the Bot page of the developer portal, and restart tiller.",
};

export function pinging(userId: string, body: Body): Body {
  return { ...body, content: `<@${userId}> ${body.content}`, tone: "normal", ping: userId };
}

/** Causes for a receipt. */
export const causes = {
  workerDied: "the worker kept stopping before pi read it.",
  revoked: "its machine was revoked before it said whether pi had read this.",
  notAdmitted: "this thread's machine does not admit its author. Add them to its TILLER_MACHINE_USERS.",
  misplaced:
    "a thread stays in the project and folder that it began in. Use this in a channel, or press Run to send it here.",
  cannotPost: "the bot could not post in this thread.",
  full: (limit: number): string => `${limit} messages were already waiting. Run it when pi has caught up.`,
};

function echo(text: string | undefined): string {
  return text === undefined ? "" : blockQuote(text, ECHO_LIMIT);
}

function cannotOpen(channel: string, obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case "forbidden":
      return `The bot cannot open a thread in ${channel}. Give it "View Channel", "Send Messages" and "Create Public Threads", or use /pi inside a thread.`;
    case "gone":
      return `The thread could not be opened: ${channel} or its first message was deleted. Use /pi again.`;
    case "locked":
    case "forum":
    case "refused":
      return `Discord refused to open a thread in ${channel} (${plainLine(obstacle.reason, 150)}). Use /pi in a text channel, or inside a thread.`;
  }
}

function cannotPost(thread: string, obstacle: Obstacle): string {
  const resume = "then write or use /status there to get what was held back.";
  switch (obstacle.kind) {
    case "gone":
      return `The thread ${thread} was deleted, so pi was stopped. Any answer that it had finished comes here. Use /pi in a channel to start again.`;
    case "locked":
      return `${thread} is locked, so pi was stopped. Unlock it, ${resume}`;
    case "forbidden":
    case "forum":
    case "refused":
      return `The bot may not post in ${thread}, so pi was stopped. Give it "View Channel", "Send Messages in Threads" and "Attach Files", ${resume}`;
  }
}
