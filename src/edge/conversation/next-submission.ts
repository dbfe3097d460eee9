/** Start, steer or hold: decides what to do with a thread's unread messages. These functions change nothing. */
import { updateWorkerCause } from "../../protocol/capabilities.ts";
import { type SteeringBranch, isSessionBusy, planSubmission, type SessionFlag } from "../../protocol/steering.ts";
import { causes } from "./causes.ts";
import type { InboxMessage } from "./message.ts";
import { needsRefetch } from "./refetch.ts";
import type { ThreadRecord } from "./thread.ts";
import type { WaitReason } from "./view.ts";

export const STALE_AFTER_MS = 24 * 60 * 60_000;

export type NextSubmission =
  | { readonly kind: SteeringBranch; readonly message: InboxMessage }
  /** The message has waited so long that its author should confirm that it still applies. */
  | { readonly kind: "stale"; readonly message: InboxMessage }
  /** The message has to be fetched from the chat again first. */
  | { readonly kind: "refetch"; readonly message: InboxMessage }
  | { readonly kind: "fail"; readonly message: InboxMessage; readonly cause: string }
  | { readonly kind: "hold" };

/** `unread` is in the order in which pi should read it. */
export function nextSubmission(thread: ThreadRecord, unread: readonly InboxMessage[], now: number): NextSubmission {
  // One submission at a time, so that a slow handler in pi cannot let a later message overtake an earlier one.
  const isInTransit = unread.some(({ state }) => state.kind === "submitted" && !state.taken);
  if (isInTransit || thread.requests.pendingStop || reasonToHoldAll(thread)) return { kind: "hold" };
  const { branch } = planSubmission(sessionAsKnown(thread, unread));
  const message = unread.find(
    ({ state, kind }) => state.kind === "waiting" && (kind !== "queued" || branch === "start"),
  );
  if (!message) return { kind: "hold" };
  const cause = refusalOf(thread, message);
  if (cause) return { kind: "fail", message, cause };
  if (isStale(message, now)) return { kind: "stale", message };
  return { kind: needsRefetch(message, now) ? "refetch" : branch, message };
}

export function isStale({ storedAt }: InboxMessage, now: number): boolean {
  return now - storedAt > STALE_AFTER_MS;
}

export function waitReasonOf(thread: ThreadRecord, unread: readonly InboxMessage[], message: InboxMessage): WaitReason {
  const { kind, state } = message;
  const isRunning = thread.runs.current !== null;
  const held = reasonToHoldAll(thread);
  if (held) return held;
  if (message.acceptedBy !== undefined && thread.requests.pendingStop) return "answer";
  if (thread.session.value.capacityWait) return "capacity";
  if (thread.dialogs.hasOpen && (kind !== "queued" || !isRunning)) return "dialog";
  const job = unread.find((each) => each.job && each.state.kind === "submitted");
  if (job?.id === message.id) return "own-job";
  if (state.kind === "submitted") return state.branch === "steer" && isRunning ? "end-of-step" : "start-of-run";
  if (job && !isRunning) return "earlier-job";
  if (kind === "queued" && isSessionBusy(sessionAsKnown(thread, unread))) return "end-of-run";
  return isRunning ? "end-of-step" : "start-of-run";
}

/** Why the connected worker must not be given this message, if there is a reason. */
function refusalOf({ assignment, connection }: ThreadRecord, { kind, author, job }: InboxMessage): string | null {
  if (kind !== "system" && !assignment.admits(author.id)) return causes.notAdmitted;
  if (job?.kind === "unknown") return causes.unknownJob;
  if (job && !connection.workerSupports(`job:${job.kind}`))
    return updateWorkerCause(assignment.machineName ?? undefined);
  return null;
}

/** This is busy whenever pi's own flag is, and more often: a submitted message may have started a run by now. */
function sessionAsKnown({ runs }: ThreadRecord, unread: readonly InboxMessage[]): SessionFlag {
  return { isStreaming: runs.current !== null || unread.some(({ state }) => state.kind === "submitted") };
}

function reasonToHoldAll({ channel, connection, requests, session }: ThreadRecord): WaitReason | null {
  if (!channel.isOpen) return "thread-creation";
  if (!connection.isReady || connection.value.socket.isDraining) return "machine";
  if (requests.isStoppingRun) return "stop";
  if (session.value.isInTerminal) return "terminal";
  return session.value.compacting ? "compaction" : null;
}
