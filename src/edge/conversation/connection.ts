/** The Thread's end of the worker's socket: the handshake, the numbered events, and the detection of a dead socket. */
import { CLOSE, SILENCE_LIMIT_MS, type WorkerFrame } from "../../protocol/frames.ts";
import { NEVER } from "../runtime/engine.ts";
import { endSessionIfDeleted } from "./channel.ts";
import { sendDecisions } from "./dialogs.ts";
import { applyEvent } from "./events.ts";
import { hasHumanAuthor, type InboxMessage } from "./message.ts";
import { isStale, recheckOf } from "./next-submission.ts";
import type { Assignment } from "./placement.ts";
import { previewRun, previewSideTask } from "./runs.ts";
import { requestStop, sendPendingStop } from "./stop.ts";
import { sendSubmitFrame } from "./submit.ts";
import type { ThreadContext } from "./thread.ts";

/** No socket that the Thread accepts has this epoch. */
const REFUSED_EPOCH = 0;

/** A worker has opened a socket, which replaces any earlier one. Returns the new socket's epoch. */
export function attach(thread: ThreadContext, assignment: Assignment, ownerId: string | null): number {
  const { connection } = thread;
  if (thread.assignment.isOutdated(assignment)) {
    thread.closeSocket(REFUSED_EPOCH, CLOSE.replaced);
    // A Hub that was restored from a backup has to be told again.
    thread.attachRequest.renew();
    return REFUSED_EPOCH;
  }
  if (connection.isConnected) thread.closeSocket(connection.epoch, CLOSE.replaced);
  thread.assignment.assign(assignment);
  thread.participants.setOwner(ownerId);
  const epoch = connection.open(thread.now);
  const { stream, cursor, eventAt } = connection.value;
  const { session, position } = thread.session.value;
  const {
    title = "",
    worktree = null,
    origin = null,
    defaultsToProjectFolder,
  } = thread.assignment.value.placement ?? {};
  thread.sendFrame({
    type: "welcome",
    stream,
    cursor,
    session,
    position,
    setup: {
      title,
      project: assignment.project,
      worktree,
      origin,
      ...(defaultsToProjectFolder && { defaultsToProjectFolder }),
    },
    eventAt,
    lastRequest: thread.requests.value.requestCount,
    pendingStop: thread.requests.pendingStop?.requestNumber,
  });
  return epoch;
}

/**
 * Makes another machine the thread's owner, from this step on. That machine must have the thread's session file: to the
 * Thread, its worker is like one that has restarted.
 */
export function moveToMachine(thread: ThreadContext, assignment: Assignment & { readonly movedAt: number }): void {
  if (thread.connection.isConnected) detach(thread, thread.connection.epoch, CLOSE.replaced);
  thread.assignment.assign(assignment);
  thread.attachRequest.renew();
}

/** `closeCode` is null if the socket is closed already. */
export function detach(thread: ThreadContext, epoch: number, closeCode: number | null): void {
  if (closeCode !== null) thread.closeSocket(epoch, closeCode);
  if (!isCurrent(thread, epoch)) return;
  thread.connection.markDisconnected(thread.now);
  // The worker may have evicted the session, and then it attaches again only if the Hub asks it to.
  thread.attachRequest.renew();
}

/**
 * `lastSeenAt` is when the current socket last showed life. It is null if the socket is gone, as it is after a restart
 * of the edge. Returns the time at which to check again.
 */
export function detachIfSilent(thread: ThreadContext, lastSeenAt: number | null): number {
  if (lastSeenAt !== null && thread.now - lastSeenAt < SILENCE_LIMIT_MS) return lastSeenAt + SILENCE_LIMIT_MS;
  if (lastSeenAt !== null) thread.session.setCapacityWaitKnown(false);
  detach(thread, thread.connection.epoch, lastSeenAt === null ? null : CLOSE.silent);
  return NEVER;
}

/** A draining worker is kept until its results are posted, because an edge on the same machine stops when it does. */
export function detachIfDrained(thread: ThreadContext): void {
  const { connection, runs, requests, session, inbox, view } = thread;
  if (!connection.value.socket.isDraining || !connection.isReady) return;
  if (runs.current || requests.pendingStop || session.value.compacting) return;
  if (inbox.inState("submitted").length === 0 && view.channel.isFlushed)
    detach(thread, connection.epoch, CLOSE.drained);
}

/** `frame` is null if it was malformed. */
export function receiveFrame(thread: ThreadContext, epoch: number, frame: WorkerFrame | null): void {
  if (!isCurrent(thread, epoch)) return thread.closeSocket(epoch, CLOSE.replaced);
  if (!frame) return detach(thread, epoch, CLOSE.badFrame);
  switch (frame.type) {
    case "events":
      receiveEvents(thread, epoch, frame);
      return frame.isReady && isCurrent(thread, epoch) ? onReady(thread) : undefined;
    case "ready":
      return onReady(thread);
    case "draining":
      return thread.connection.markDraining();
    case "preview":
      return previewRun(thread, frame.activity);
    case "side-task-preview":
      return previewSideTask(thread, frame.id, frame.output);
  }
}

function isCurrent({ connection }: ThreadContext, epoch: number): boolean {
  return epoch === connection.epoch && connection.isConnected;
}

/** Events that were applied before are skipped, and are still acknowledged. */
function receiveEvents(
  thread: ThreadContext,
  epoch: number,
  { stream, first, events }: Extract<WorkerFrame, { type: "events" }>,
): void {
  const { connection } = thread;
  const cursor = stream === connection.value.stream ? connection.value.cursor : 0;
  if (first < 1 || first > cursor + 1) return detach(thread, epoch, CLOSE.badFrame);
  const fresh = events.slice(cursor + 1 - first);
  for (const event of fresh) applyEvent(thread, event);
  if (fresh.length > 0) connection.advanceCursor(stream, cursor + fresh.length, thread.now);
  const { session, position } = thread.session.value;
  const checkpoint = { at: connection.value.eventAt, session, position };
  thread.sendFrame({ type: "ack", cursor: cursor + fresh.length, checkpoint });
}

/** The last socket may have lost the unanswered request, so it is sent again. The driver ignores a repeat. */
function onReady(thread: ThreadContext): void {
  if (thread.connection.isReady) return;
  endSessionIfDeleted(thread);
  thread.session.setCapacityWaitKnown(true);
  thread.connection.markReady(thread.now);
  sendDecisions(thread);
  if (thread.requests.pendingStop) return sendPendingStop(thread);
  const submitted = thread.inbox.inState("submitted");
  if (submitted.some((message) => needsAnotherLook(thread, message))) return void requestStop(thread, "recall");
  const untaken = submitted.flatMap((message) =>
    message.state.kind === "submitted" && !message.state.taken ? { message, ...message.state } : [],
  );
  // The worker ignores a request whose number is lower than one that it has seen.
  for (const { message, requestNumber } of untaken.sort((a, b) => a.requestNumber - b.requestNumber))
    sendSubmitFrame(thread, message, requestNumber);
}

/** While the socket was dead, the message may have grown old, or its author may have lost access. */
function needsAnotherLook(thread: ThreadContext, message: InboxMessage): boolean {
  if (hasHumanAuthor(message) && thread.accessOf(message.author.id) === false) return true;
  const recheck = recheckOf(thread, message);
  const isTaken = message.state.kind === "submitted" && message.state.taken;
  return isTaken ? Boolean(recheck?.authorId) : recheck !== null || isStale(message, thread.now);
}
