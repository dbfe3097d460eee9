/**
 * Start, steer, hold, or look something up first: decides what to do with a thread's unread messages. These functions
 * change nothing.
 */
import { isSideTask } from "../../protocol/contract.ts";
import type { Attachment } from "../../protocol/frames.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import { isSessionBusy, planSubmission, type SessionFlag, type SteeringBranch } from "../../protocol/steering.ts";
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import {
  causes,
  hasHumanAuthor,
  type InboxMessage,
  isPlain,
  isUnattended,
  type MessageAddress,
  type PostTitle,
  type Quote,
} from "./message.ts";
import { isPausedFor, type ThreadContext, type ThreadRecord } from "./thread.ts";
import type { WaitReason } from "./view.ts";

export const STALE_AFTER_MS = 24 * 60 * 60_000;

export type NextSubmission =
  | { readonly kind: SteeringBranch; readonly message: InboxMessage }
  /** The message has waited so long that its author should confirm that it still applies. */
  | { readonly kind: "stale"; readonly message: InboxMessage }
  /** The message is from a time that the Thread has forgotten, in which it may have been read, stopped or deleted. */
  | { readonly kind: "forgotten"; readonly message: InboxMessage; readonly state: FinalState }
  | { readonly kind: "recheck"; readonly message: InboxMessage; readonly request: RecheckRequest }
  /** A feature has to prepare the message first, as by transcribing it. */
  | { readonly kind: "prepare"; readonly message: InboxMessage }
  | { readonly kind: "fail"; readonly message: InboxMessage; readonly cause: string }
  | { readonly kind: "hold" };

/** `unread` is in the order in which pi should read it. */
export function nextSubmission(thread: ThreadContext, unread: readonly InboxMessage[]): NextSubmission {
  if (thread.requests.pendingStop || reasonToHoldAll(thread)) return { kind: "hold" };
  const { branch } = planSubmission(sessionAsKnown(thread, unread));
  // One submission at a time, so that a slow handler in pi cannot let a later message overtake an earlier one.
  const inTurn = unread.some(isInTransit) ? [] : unread.filter(({ kind }) => kind !== "queued" || branch === "start");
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
  return { kind: thread.hooks.findAwaited(message) === null ? branch : "prepare", message };
}

/** An unattended message runs however late it is, because nobody is there to confirm it. */
export function isStale({ storedAt, trigger }: InboxMessage, now: number): boolean {
  return !isUnattended(trigger) && now - storedAt > STALE_AFTER_MS;
}

export function waitReasonOf(
  thread: ThreadContext,
  unread: readonly InboxMessage[],
  message: InboxMessage,
): WaitReason {
  const { kind, state } = message;
  const isRunning = thread.runs.current !== null;
  if (isPausedFor(thread, message)) return "usage-limit";
  const held = reasonToHoldAll(thread);
  if (held) return held;
  if (thread.now >= silenceNoticedAt(thread, unread)) return "silent-machine";
  if (message.acceptedBy !== undefined && thread.requests.pendingStop) return "answer";
  const { capacityWait, isDiskFull, needsLogin } = thread.session.value;
  if (capacityWait) return needsLogin ? "login" : isDiskFull ? "disk" : "capacity";
  if (isSideTask(thread.hooks.jobs, message.job)) return "side-task";
  if (state.kind === "waiting" && unread.some(({ isLookupFailing }) => isLookupFailing)) return "lookup";
  for (const each of unread) {
    const awaited = each.seq <= message.seq ? thread.hooks.findAwaited(each) : null;
    if (awaited !== null) return { awaited };
  }
  if (thread.dialogs.hasOpen && (kind !== "queued" || !isRunning)) return "dialog";
  const job = unread.find((each) => each.job && each.state.kind === "submitted");
  if (job?.id === message.id) return "own-job";
  if (state.kind === "submitted") return state.branch === "steer" && isRunning ? "end-of-step" : "start-of-run";
  if (job && !isRunning) return "earlier-job";
  if (message.job && unread[0]?.id === message.id && !(kind === "queued" && isRunning)) return "own-job";
  if (kind === "queued" && isSessionBusy(sessionAsKnown(thread, unread))) return "end-of-run";
  return isRunning ? "end-of-step" : "start-of-run";
}

/**
 * The socket of a machine that has fallen asleep stays open for a while. A worker that is awake pings as soon as it
 * gets a message, however long pi needs to take it. Returns the time from which the lack of that ping is reported.
 */
export function silenceNoticedAt(thread: ThreadContext, unread: readonly InboxMessage[]): number {
  const { state } = unread.find(isInTransit) ?? {};
  const sentAt = state?.kind === "submitted" ? state.at : undefined;
  return sentAt !== undefined && (thread.lastSeenAt() ?? NEVER) < sentAt ? sentAt + timeouts.unansweredMs : NEVER;
}

function isInTransit({ state }: InboxMessage): boolean {
  return state.kind === "submitted" && !state.taken;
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

/** The time allowed for a download. It is also the longest that a check holds. */
const MARGIN_MS = 10 * 60_000;
const ROLES_TRUSTED_MS = 60_000;
/** A plain message that took this long to arrive has waited somewhere, and its edit or deletion may be right behind it. */
const DELAYED_MS = 2_000;

/**
 * What has to be looked up before pi gets a message. While the message waited, the edge may have missed an edit, its
 * author may have lost access, and the links to its attachments may have expired.
 */
export interface RecheckRequest {
  /** The chat message to fetch. */
  readonly address: MessageAddress | null;
  /** The person whose roles decide whether they are allowed. */
  readonly authorId: string | null;
  /** The thread whose first message to fetch. */
  readonly starterOf: { readonly threadId: string; readonly parentId: string } | null;
}

/** A chat message as it is now. */
export type FetchedMessage =
  | {
      readonly kind: "found";
      readonly text: string;
      readonly postTitle?: PostTitle | undefined;
      readonly quote: Quote | undefined;
      readonly files: Attachment[];
      readonly editedAt: number;
    }
  | { readonly kind: "deleted" | "unavailable" };

export interface Rechecked {
  readonly fetched: FetchedMessage;
  readonly isAllowed: boolean;
  readonly starter?: Quote | undefined;
}

/** Returns null if the message can be submitted as it is. */
export function recheckOf(thread: ThreadContext, message: InboxMessage): RecheckRequest | null {
  const { id, trigger, author, attached, plainChannelId, storedAt, receivedAt, fetchedAt, needsStarter } = message;
  const { now } = thread;
  // The settings can have changed, and the Gateway can be behind, only if the Thread has restarted.
  const ageMs = (fetchedAt ?? receivedAt) < thread.loadedAt ? Infinity : now - (fetchedAt ?? receivedAt);
  const isExpiring =
    now - (fetchedAt ?? 0) >= MARGIN_MS && attached?.files.some(({ url }) => expiryOf(url) < now + MARGIN_MS);
  const source =
    plainChannelId === undefined ? (attached?.source ?? null) : { channelId: plainChannelId, messageId: id };
  const parentId = needsStarter && message.placement?.parentId;
  // The roles of a trigger's author were last checked when the trigger was added.
  const areRolesOld = ageMs >= ROLES_TRUSTED_MS || (trigger !== undefined && fetchedAt === undefined);
  const wasDelayed = fetchedAt === undefined && receivedAt - storedAt >= DELAYED_MS;
  const request = {
    address: isExpiring || (isPlain(message) && (ageMs >= MARGIN_MS || wasDelayed)) ? source : null,
    authorId: hasHumanAuthor(message) && areRolesOld && thread.accessOf(author.id) === null ? author.id : null,
    starterOf: parentId ? { threadId: thread.channel.value.threadId, parentId } : null,
  };
  return Object.values(request).some(Boolean) ? request : null;
}

/** An attachment's link carries its expiry as `ex`, in hexadecimal seconds. */
function expiryOf(url: string): number {
  const [, seconds] = /[?&]ex=([\da-f]+)/.exec(url) ?? [];
  return seconds === undefined ? Infinity : Number.parseInt(seconds, 16) * 1000;
}
