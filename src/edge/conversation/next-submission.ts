/** Start, steer or hold: decides what to do with a thread's unread messages. These functions change nothing. */
import type { FinalState } from "../../protocol/message-state.ts";
import { type SteeringBranch, isSessionBusy, planSubmission, type SessionFlag } from "../../protocol/steering.ts";
import { causes } from "./causes.ts";
import { hasHumanAuthor, type InboxMessage } from "./message.ts";
import { recheckOf, type RecheckRequest } from "./recheck.ts";
import { isPausedFor, type ThreadContext, type ThreadRecord } from "./thread.ts";
import type { WaitReason } from "./view.ts";
import { isSideTask } from "../../protocol/jobs.ts";

export const STALE_AFTER_MS = 24 * 60 * 60_000;

export type NextSubmission =
  | { readonly kind: SteeringBranch; readonly message: InboxMessage }
  /** The message has waited so long that its author should confirm that it still applies. */
  | { readonly kind: "stale"; readonly message: InboxMessage }
  /** The message is from a time that the Thread has forgotten, in which it may have been read, stopped or deleted. */
  | { readonly kind: "forgotten"; readonly message: InboxMessage; readonly state: FinalState }
  | { readonly kind: "recheck"; readonly message: InboxMessage; readonly request: RecheckRequest }
  | { readonly kind: "transcribe"; readonly message: InboxMessage }
  | { readonly kind: "fail"; readonly message: InboxMessage; readonly cause: string }
  | { readonly kind: "hold" };

/** `unread` is in the order in which pi should read it. */
export function nextSubmission(thread: ThreadContext, unread: readonly InboxMessage[]): NextSubmission {
  if (thread.requests.pendingStop || reasonToHoldAll(thread)) return { kind: "hold" };
  // One submission at a time, so that a slow handler in pi cannot let a later message overtake an earlier one.
  const isInTransit = unread.some(({ state }) => state.kind === "submitted" && !state.taken);
  const { branch } = planSubmission(sessionAsKnown(thread, unread));
  const inTurn = isInTransit ? [] : unread.filter(({ kind }) => kind !== "queued" || branch === "start");
  const message = [...thread.inbox.sideTasks(), ...inTurn].find(
    (each) => each.state.kind === "waiting" && !isPausedFor(thread, each),
  );
  if (!message) return { kind: "hold" };
  const { rewound } = thread.session.value;
  if (rewound && message.storedAt <= rewound.at) {
    const done = rewound.done.find(({ id }) => id === message.id);
    const state: FinalState = done
      ? { kind: done.wasRead ? "read" : "handled" }
      : { kind: "returned", why: "restored" };
    return { kind: "forgotten", message, state };
  }
  const cause = refusalOf(thread, message);
  if (cause) return { kind: "fail", message, cause };
  if (isStale(message, thread.now)) return { kind: "stale", message };
  const request = recheckOf(thread, message);
  if (request) return { kind: "recheck", message, request };
  return { kind: message.voice === "recorded" ? "transcribe" : branch, message };
}

/** A schedule or a hook runs however late it is, and says how late. */
export function isStale({ storedAt, trigger }: InboxMessage, now: number): boolean {
  return (trigger?.kind ?? "machine") === "machine" && now - storedAt > STALE_AFTER_MS;
}

export function waitReasonOf(thread: ThreadRecord, unread: readonly InboxMessage[], message: InboxMessage): WaitReason {
  const { kind, state } = message;
  const isRunning = thread.runs.current !== null;
  if (isPausedFor(thread, message)) return "usage-limit";
  const held = reasonToHoldAll(thread);
  if (held) return held;
  if (message.acceptedBy !== undefined && thread.requests.pendingStop) return "answer";
  const { capacityWait, isDiskFull, needsLogin } = thread.session.value;
  if (capacityWait) return needsLogin ? "login" : isDiskFull ? "disk" : "capacity";
  if (isSideTask(message.job)) return "side-task";
  if (state.kind === "waiting" && unread.some(({ isLookupFailing }) => isLookupFailing)) return "lookup";
  if (unread.some(({ voice, seq }) => voice === "recorded" && seq <= message.seq)) return "transcript";
  if (thread.dialogs.hasOpen && (kind !== "queued" || !isRunning)) return "dialog";
  if (thread.runs.current?.isSetup) return "setup";
  const job = unread.find((each) => each.job && each.state.kind === "submitted");
  if (job?.id === message.id) return "own-job";
  if (state.kind === "submitted") return state.branch === "steer" && isRunning ? "end-of-step" : "start-of-run";
  if (job && !isRunning) return "earlier-job";
  if (kind === "queued" && isSessionBusy(sessionAsKnown(thread, unread))) return "end-of-run";
  return isRunning ? "end-of-step" : "start-of-run";
}

/** Why the connected worker must not be given this message, if there is a reason. */
function refusalOf(thread: ThreadContext, message: InboxMessage): string | null {
  if (hasHumanAuthor(message)) {
    if (thread.accessOf(message.author.id) === false) return causes.notAllowed;
    if (!thread.assignment.admits(message.author.id)) return causes.notAdmitted;
  }
  return asksForOtherFolder(thread, message) ? causes.otherPlacement : null;
}

/** The thread's first message left it to the machine whether to use a worktree, and this one asks for something else. */
function asksForOtherFolder({ assignment, session }: ThreadRecord, { placement }: InboxMessage): boolean {
  if (placement?.worktree === undefined || assignment.value.placement?.worktree !== undefined) return false;
  return placement.worktree !== session.value.sessionInfo?.hasWorktree;
}

/** This is busy whenever pi's own flag is, and more often: a submitted message may have started a run by now. */
function sessionAsKnown({ runs }: ThreadRecord, unread: readonly InboxMessage[]): SessionFlag {
  return { isStreaming: runs.current !== null || unread.some(({ state }) => state.kind === "submitted") };
}

export function reasonToWaitForMachine({ assignment }: Pick<ThreadRecord, "assignment">): WaitReason {
  const { outdatedSide } = assignment;
  return outdatedSide ? `outdated-${outdatedSide}` : "machine";
}

function reasonToHoldAll({ assignment, channel, connection, requests, session }: ThreadRecord): WaitReason | null {
  if (!channel.isOpen) return "thread-creation";
  if (!connection.isReady || connection.value.socket.isDraining) return reasonToWaitForMachine({ assignment });
  if (requests.isStoppingRun) return "stop";
  if (session.value.isInTerminal) return "terminal";
  return session.value.compacting ? "compaction" : null;
}
