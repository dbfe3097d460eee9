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

const THREADS_PER_PAGE = 8;

export interface ThreadSearch {
  readonly userId: string;
  /** Each of its words must occur in a thread's title, project, branch, machine or state. */
  readonly text: string;
  /** From 0. A page beyond the last stands for the last. */
  readonly page: number;
  /** The words for the states that features have added. */
  readonly featureStates?: Readonly<Record<string, string>>;
}

/** Discord archives the bot's threads after a week without a message. */
const ARCHIVED_AFTER_MS = 7 * 24 * 60 * 60_000;

interface ListedThread extends ThreadSummary {
  readonly activeAt: number;
  readonly machine: string | null;
  /** It has work for a machine that is not connected. */
  readonly isOffline: boolean;
  readonly needsSomeone: boolean;
  /** Its state, in the words that the list shows. */
  readonly label: string;
  /** Discord shows a mention of it as its name. That of a DM, or of a thread that was archived, has no name. */
  readonly isNamedByMention: boolean;
}

export interface ThreadList {
  readonly threads: readonly ListedThread[];
  readonly page: number;
  readonly pageCount: number;
  /** These two count the threads that match the search. */
  readonly total: number;
  readonly needingSomeone: number;
  /** Over all threads that the person may see. Each machine's day ends at its own midnight. */
  readonly spentToday: number;
  /** How many threads from before there was an index are still being added. */
  readonly unindexed?: number;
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

export function listThreads(
  rows: readonly IndexedThread[],
  machines: readonly MachineStatus[],
  { userId, text, page: wanted, featureStates }: ThreadSearch,
  now: number,
): ThreadList {
  const states = mergeTables([STATES, featureStates]);
  const visible = rows.flatMap(({ summary, activeAt }): ListedThread[] => {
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
  const words = text.toLowerCase().split(/\s+/);
  const matches = ({ title, project, branch, machine, state, label, needsSomeone }: ListedThread): boolean => {
    const searched = [title, project, branch, machine, state, label, needsSomeone ? "needs you" : ""]
      .join(" ")
      .toLowerCase();
    return state !== "deleted" && words.every((word) => searched.includes(word));
  };
  const rank = ({ needsSomeone, state }: ListedThread): number => (needsSomeone ? -1 : NEEDS_NOBODY.indexOf(state));
  const found = visible.filter(matches).sort((a, b) => rank(a) - rank(b) || b.activeAt - a.activeAt);
  const pageCount = Math.max(1, Math.ceil(found.length / THREADS_PER_PAGE));
  const page = Math.min(wanted, pageCount - 1);
  return {
    threads: found.slice(page * THREADS_PER_PAGE, (page + 1) * THREADS_PER_PAGE),
    page,
    pageCount,
    total: found.length,
    needingSomeone: found.filter(({ needsSomeone }) => needsSomeone).length,
    spentToday: visible.reduce((sum, { today }) => sum + (today && today.endsAt > now ? today.spent : 0), 0),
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
  const { threads, page, pageCount, total, needingSomeone, spentToday, unindexed } = list;
  const heading = [
    `**${pluralize(total, "thread")}**${search && ` with ${inlineCode(search, 40)}`}`,
    needingSomeone > 0 && `${needingSomeone} ${needingSomeone === 1 ? "needs" : "need"} you`,
    `${formatDollars(spentToday)} today`,
  ];
  const notes = [
    total === 0 &&
      (search ? "Every word must be in a thread's title, project, branch, machine or state" : "Start one with /pi"),
    pageCount > 1 && `Page ${page + 1} of ${pageCount}`,
    unindexed && `Still adding ${pluralize(unindexed, "older thread")}`,
  ];
  const lines = [
    heading.filter(Boolean).join(" · "),
    ...threads.map(entry),
    ...notes.flatMap((note) => (note ? `-# ${note}` : [])),
  ];
  return {
    content: clip(lines.join("\n"), CONTENT_LIMIT),
    pageButtons: listButtons(page, pageCount, buttons.threads, (number) => `${number}.${search}`),
    tone: "private",
  };
}

function entry(thread: ListedThread): string {
  const { threadId, title, project, machine, spent, activeAt, label, needsSomeone, isNamedByMention } = thread;
  const place = [project && escapeLine(project, 24), machine && escapeLine(machine, 20)].filter(Boolean).join(" on ");
  const details = [label, place, formatDollars(spent), `<t:${Math.floor(activeAt / 1000)}:R>`];
  const name = isNamedByMention ? "" : `**${escapeLine(title, 50) || "Untitled"}** `;
  return `${needsSomeone ? "🔔 " : ""}${name}<#${threadId}>\n-# ${details.filter(Boolean).join(" · ")}`;
}
