/** Selects, orders and pages the threads that `/threads` shows one person. These functions change nothing. */
import { admits } from "../conversation/placement.ts";
import { THREAD_STATES, type ThreadState, type ThreadSummary } from "../conversation/summary.ts";
import type { MachineStatus } from "./machines.ts";

const THREADS_PER_PAGE = 8;

export interface IndexedThread {
  readonly summary: ThreadSummary;
  readonly activeAt: number;
}

export interface ThreadSearch {
  readonly userId: string;
  /** Each of its words must occur in a thread's title, project, branch, machine or state. */
  readonly text: string;
  /** From 0. A page beyond the last stands for the last. */
  readonly page: number;
}

export interface ListedThread extends ThreadSummary {
  readonly activeAt: number;
  readonly machine: string | null;
  /** It has work for a machine that is not connected. */
  readonly isOffline: boolean;
  readonly needsSomeone: boolean;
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

const NEEDS_SOMEONE: readonly ThreadState[] = ["asking", "login", "failed", "blocked", "pull-request"];

export function listThreads(
  rows: readonly IndexedThread[],
  machines: readonly MachineStatus[],
  { userId, text, page: wanted }: ThreadSearch,
  now: number,
): ThreadList {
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
        needsSomeone: isOffline || NEEDS_SOMEONE.includes(state),
      },
    ];
  });
  const words = text.toLowerCase().split(/\s+/);
  const matches = ({ title, project, branch, machine, state, isOffline }: ListedThread): boolean => {
    const searched = [title, project, branch, machine, state, isOffline ? "offline" : ""].join(" ").toLowerCase();
    return state !== "deleted" && words.every((word) => searched.includes(word));
  };
  const rank = ({ needsSomeone, state }: ListedThread): number => (needsSomeone ? -1 : THREAD_STATES.indexOf(state));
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
