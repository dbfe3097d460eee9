/** Selects, orders, pages and renders the threads that `/threads` shows one person. These functions change nothing. */
import { ButtonStyle } from "discord-api-types/v10";
import { admits } from "../../../edge/conversation/placement.ts";
import type { ThreadState, ThreadSummary } from "../../../edge/conversation/summary.ts";
import { CONTENT_LIMIT, defineButtons, type MessageBody } from "../../../edge/discord/render/body.ts";
import { listButtons } from "../../../edge/discord/render/controls.ts";
import { escapeLine, formatDollars, inlineCode, pluralize } from "../../../edge/discord/render/format.ts";
import type { MachineStatus } from "../../../edge/hub/machines.ts";
import type { IndexedThread } from "../../../edge/hub/thread-index.ts";
import { mergeTables } from "../../../protocol/contract.ts";
import { clip } from "../../../protocol/text.ts";
import type { Findings, MatchedLine } from "./api.ts";
import { wordsNotIn } from "./words.ts";

const THREADS_PER_PAGE = 8;
/** A message has room for fewer threads if it quotes their conversations. */
const QUOTED_THREADS_PER_PAGE = 5;
const QUOTE_LIMIT = 200;
/** Each takes a call to Discord, and Cloudflare's free plan allows a request 50 calls. */
const PRIVATE_THREADS_CHECKED = 20;

export interface Asker {
  readonly userId: string;
  /** The words for the states that features have added. */
  readonly featureStates?: Readonly<Record<string, string>>;
}

/** Discord archives the bot's threads after a week without a message. */
const ARCHIVED_AFTER_MS = 7 * 24 * 60 * 60_000;

export interface ListedThread extends ThreadSummary {
  readonly activeAt: number;
  readonly machine: string | null;
  /** It has work for a machine that is not connected. */
  readonly isOffline: boolean;
  readonly needsSomeone: boolean;
  /** Its state, in the words that the list shows. */
  readonly label: string;
  /** Discord shows a mention of it as its name. That of a DM, or of a thread that was archived, has no name. */
  readonly isNamedByMention: boolean;
  readonly matched?: MatchedLine | null | undefined;
}

export interface ThreadList {
  readonly threads: readonly ListedThread[];
  readonly page: number;
  readonly pageCount: number;
  /** These two count the threads that match the search. */
  readonly total: number;
  readonly needingSomeone: number;
  /** Over the machines that admit the person. Each machine's day ends at its own midnight. */
  readonly spentToday: number;
  /** What the list may lack, and why, in Markdown. */
  readonly gaps: readonly string[];
}

/** In any other state, a feature's too, the thread needs a person. Those threads are listed first, and the rest in this order. */
const NEEDS_NOBODY: readonly string[] = [
  "working",
  "waiting",
  "paused",
  "terminal",
  "idle",
  "deleted",
] satisfies ThreadState[];

/** Leaves out other people's DMs, and the threads of machines that do not admit the person. The latest comes first. */
export function admittedThreads(
  rows: readonly IndexedThread[],
  machines: readonly MachineStatus[],
  { userId, featureStates }: Asker,
  now: number,
): ListedThread[] {
  const states = mergeTables([STATES, featureStates]);
  const admitted = rows.flatMap(({ summary, activeAt }): ListedThread[] => {
    const { machineId, privateTo, state } = summary;
    const machine = machines.find(({ id }) => id === machineId);
    // A revoked machine's list of users is gone with it, so its threads are shown to nobody.
    const isAdmitted = machine ? admits(machine, userId) : machineId === null;
    if ((privateTo ?? userId) !== userId || !isAdmitted) return [];
    const isOffline = (state === "working" || state === "waiting") && !machine?.connected;
    return [
      {
        ...summary,
        activeAt,
        machine: machine?.name ?? null,
        isOffline,
        needsSomeone: isOffline || !NEEDS_NOBODY.includes(state),
        label: isOffline ? "machine offline" : (states.get(state) ?? state),
        isNamedByMention: privateTo === null && now - activeAt < ARCHIVED_AFTER_MS,
      },
    ];
  });
  return admitted.sort((a, b) => b.activeAt - a.activeAt);
}

export function spentToday(threads: readonly ListedThread[], now: number): number {
  return threads.reduce((sum, { today }) => sum + (today && today.endsAt > now ? today.spent : 0), 0);
}

/** The words that are not in the thread's title, project, branch, machine or state. */
export function missingWords(thread: ListedThread, words: readonly string[]): string[] {
  const { title, project, branch, machine, state, label, needsSomeone } = thread;
  return wordsNotIn([title, project, branch, machine, state, label, needsSomeone ? "needs you" : ""].join(" "), words);
}

/** The threads that have all words, in the order of the list. Those that need their conversation to match come last. */
export function matchingThreads(
  threads: readonly ListedThread[],
  words: readonly string[],
  inConversations: Findings["matches"],
): ListedThread[] {
  const rank = ({ needsSomeone, state }: ListedThread): number => (needsSomeone ? -1 : NEEDS_NOBODY.indexOf(state));
  const ranked = threads
    .map((thread) => ({ ...thread, matched: inConversations.get(thread.threadId) }))
    .sort((a, b) => rank(a) - rank(b) || b.activeAt - a.activeAt);
  const { whole = [], partly = [] } = Object.groupBy(ranked, (thread) =>
    missingWords(thread, words).length === 0 ? "whole" : "partly",
  );
  return [...whole, ...partly.filter(({ threadId }) => inConversations.has(threadId))];
}

/**
 * The private threads whose members are looked up, those that match first. Their number does not depend on the search,
 * because otherwise a delay or a note would tell the person what was said in a thread that they are not in.
 */
export function privateThreadsToCheck(privateIds: ReadonlySet<string>, matching: readonly ListedThread[]): string[] {
  const matchingIds = matching.map(({ threadId }) => threadId).filter((threadId) => privateIds.has(threadId));
  return [...new Set([...matchingIds, ...privateIds])].slice(0, PRIVATE_THREADS_CHECKED);
}

/** `wanted` counts from 0. A page beyond the last stands for the last. */
export function pageOf(found: readonly ListedThread[], wanted: number): Omit<ThreadList, "spentToday" | "gaps"> {
  const size = found.some(({ matched }) => matched) ? QUOTED_THREADS_PER_PAGE : THREADS_PER_PAGE;
  const pageCount = Math.max(1, Math.ceil(found.length / size));
  const page = Math.min(wanted, pageCount - 1);
  return {
    threads: found.slice(page * size, (page + 1) * size),
    page,
    pageCount,
    total: found.length,
    needingSomeone: found.filter(({ needsSomeone }) => needsSomeone).length,
  };
}

export const buttons = defineButtons({
  threads: ["Refresh", ButtonStyle.Secondary],
});

const STATES: Readonly<Record<ThreadState, string>> = {
  asking: "asking a question",
  login: "needs a login",
  failed: "failed or stopped short",
  blocked: "blocked: the bot cannot post",
  working: "working",
  waiting: "waiting to start",
  paused: "paused by a usage limit",
  terminal: "in the terminal",
  idle: "idle",
  deleted: "deleted",
};

export function renderThreads(list: ThreadList, search: string): MessageBody {
  const { threads, page, pageCount, total, needingSomeone, gaps } = list;
  const heading = [
    `**${pluralize(total, "thread")}**${search && ` with ${inlineCode(search, 40)}`}`,
    needingSomeone > 0 && `${needingSomeone} ${needingSomeone === 1 ? "needs" : "need"} you`,
    `${formatDollars(list.spentToday)} today`,
  ];
  const notes = [
    total === 0 &&
      (search
        ? "Every word must be in a thread's conversation, title, project, branch, machine or state"
        : "Start one with /pi"),
    ...gaps,
    pageCount > 1 && `Page ${page + 1} of ${pageCount}`,
  ];
  const compose = (entries: readonly string[]): string =>
    [heading.filter(Boolean).join(" · "), ...entries, ...notes.flatMap((note) => (note ? `-# ${note}` : []))].join(
      "\n",
    );
  const room = Math.floor((CONTENT_LIMIT - compose(threads.map(entry)).length) / threads.length);
  return {
    content: clip(compose(threads.map((thread) => entry(thread) + quote(thread, room))), CONTENT_LIMIT),
    pageButtons: listButtons(page, pageCount, buttons.threads, (number) => `${number}.${search}`),
    tone: "private",
  };
}

function quote({ matched }: ListedThread, room: number): string {
  if (!matched) return "";
  const start = `\n> ${matched.speaker === "pi" ? "**pi:** " : ""}`;
  return start + escapeLine(matched.line, Math.max(1, Math.min(QUOTE_LIMIT, room - start.length)));
}

function entry(thread: ListedThread): string {
  const { threadId, title, project, machine, spent, activeAt, label, needsSomeone, isNamedByMention } = thread;
  const place = [project && escapeLine(project, 24), machine && escapeLine(machine, 20)].filter(Boolean).join(" on ");
  const details = [label, place, formatDollars(spent), `<t:${Math.floor(activeAt / 1000)}:R>`];
  const name = isNamedByMention ? "" : `**${escapeLine(title, 50) || "Untitled"}** `;
  return `${needsSomeone ? "🔔 " : ""}${name}<#${threadId}>\n-# ${details.filter(Boolean).join(" · ")}`;
}
