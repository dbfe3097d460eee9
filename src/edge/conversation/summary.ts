/** What a Thread tells the Hub about itself, so that `/threads` can list it without waking it. */
import * as v from "valibot";
import type { Target } from "./placement.ts";
import { hasWork, type ThreadRecord } from "./thread.ts";

/** A `deleted` thread is not listed, but its spend counts. */
export type ThreadState =
  "asking" | "login" | "failed" | "blocked" | "working" | "waiting" | "paused" | "terminal" | "idle" | "deleted";

export const threadSummarySchema = v.object({
  threadId: v.string(),
  title: v.string(),
  /** For a DM, the person whose DM it is. Nobody else is shown it. */
  privateTo: v.nullable(v.string()),
  /** The channel that the thread is in. */
  parentId: v.nullish(v.string(), null),
  /** The bot opened the thread, which is therefore public. One that people began can be private. */
  isOpenedByBot: v.optional(v.boolean(), false),
  machineId: v.nullable(v.string()),
  project: v.string(),
  branch: v.string(),
  /** A `ThreadState`, or else a feature's state in which the thread needs a person. */
  state: v.string(),
  spent: v.number(),
  /** Null until the thread's worker has reported on its session. */
  today: v.nullable(v.object({ spent: v.number(), endsAt: v.number() })),
});
export type ThreadSummary = v.InferOutput<typeof threadSummarySchema>;

/** Returns null before the thread's first message, and in a state that lasts only a moment. */
export function summaryOf(thread: ThreadRecord): ThreadSummary | null {
  const { placement, assignment } = thread.assignment.value;
  const { sessionInfo } = thread.session.value;
  const state = stateOf(thread);
  if (!placement || !state) return null;
  return {
    threadId: thread.channel.value.threadId,
    title: placement.title,
    privateTo: placement.parentId === null ? placement.authorId : null,
    parentId: placement.parentId,
    isOpenedByBot: thread.channel.value.openedBy !== null,
    machineId: assignment?.machineId ?? null,
    project: sessionInfo?.project ?? assignment?.project ?? "",
    branch: sessionInfo?.branch ?? "",
    state,
    spent: sessionInfo?.spent ?? 0,
    today: sessionInfo?.today ?? null,
  };
}

/** The summary that a Thread with no session will have once it has that assignment. */
export function withAssignment(summary: ThreadSummary, { machineId, project }: Target): ThreadSummary {
  return { ...summary, machineId, project: project ?? "" };
}

function stateOf(thread: ThreadRecord): string | null {
  const { channel, dialogs, runs, session, connection, hooks } = thread;
  const { capacityWait, needsLogin, isInTerminal } = session.value;
  if (channel.isBlocked) return channel.isGone ? "deleted" : "blocked";
  if (dialogs.latestUnanswered) return "asking";
  if (runs.current || thread.inbox.sideTasks().length > 0) return "working";
  if (runs.value.pausedUntil !== null) return "paused";
  if (capacityWait) return needsLogin ? "login" : "waiting";
  if (isInTerminal) return "terminal";
  // Each report costs a request and a row, and a connected worker is about to start or finish that work.
  if (hasWork(thread)) return connection.isConnected ? null : "waiting";
  if (runs.value.offer) return "failed";
  return hooks.findAttentionState() ?? "idle";
}
