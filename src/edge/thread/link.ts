/** The Thread's end of its socket to the worker: epochs, numbered events, and noticing silence. */
import { CLOSE, SILENCE_LIMIT_MS, type WorkerFrame } from "../../protocol/frames.ts";
import { applyEvent } from "./events.ts";
import { inState, sendSubmission } from "./inbox.ts";
import { needsRefetch } from "./refetch.ts";
import { isStale } from "./next-step.ts";
import { previewRun } from "./run.ts";
import type { ThreadState } from "./state.ts";
import { orderStop, sendStop } from "./stop.ts";
import type { Seat } from "../hub/state.ts";
import { sendRulings } from "./dialogs.ts";

/** Gives the new attachment's epoch. */
export function attach(thread: ThreadState, seat: Seat): number {
  const { link, stream, cursor, session, position, wish } = thread.head.value;
  const epoch = link.epoch + 1;
  if (link.phase !== "away") thread.close(link.epoch, CLOSE.replaced);
  thread.head.update({
    seat,
    revoked: null,
    link: { epoch, phase: "joining", since: thread.now },
  });
  const { title = "", worktree = null, origin = null } = wish ?? {};
  thread.send({
    type: "welcome",
    stream,
    cursor,
    session,
    position,
    setup: { title, project: seat.project, worktree, origin },
  });
  return epoch;
}

export function detach(thread: ThreadState, epoch: number, code: number | null): void {
  const { link, want } = thread.head.value;
  if (code !== null) thread.close(epoch, code);
  if (epoch !== link.epoch || link.phase === "away") return;
  thread.head.update({
    link: { epoch, phase: "away", since: thread.now },
    // The worker may have let go for good, so the Hub is asked anew if there is work.
    want: { ...want, version: want.version + 1, told: false },
  });
}

/** `heardAt` is null if the socket is gone, as it is after a restart of the edge. */
export function dropIfSilent(thread: ThreadState, heardAt: number | null): void {
  const { epoch } = thread.head.value.link;
  if (heardAt === null) detach(thread, epoch, null);
  else if (thread.now - heardAt >= SILENCE_LIMIT_MS) detach(thread, epoch, CLOSE.silent);
}

/** An edge on the same machine stops with its worker, so the worker is kept until the results are in Discord. */
export function letLeave(thread: ThreadState): void {
  const { link, run, stop, compacting } = thread.head.value;
  if (!link.isLeaving || link.phase !== "ready" || run || stop || compacting) return;
  if (inState(thread, "submitted").length === 0 && thread.outbox.isSettled) detach(thread, link.epoch, CLOSE.drained);
}

export function receive(thread: ThreadState, epoch: number, frame: WorkerFrame | null): void {
  const { link } = thread.head.value;
  if (epoch !== link.epoch || link.phase === "away") return thread.close(epoch, CLOSE.replaced);
  if (!frame) return detach(thread, epoch, CLOSE.badFrame);
  switch (frame.type) {
    case "events":
      return receiveEvents(thread, epoch, frame);
    case "ready":
      return becomeReady(thread);
    case "draining":
      return thread.head.update({ link: { ...link, isLeaving: true } });
    case "unknown":
      return;
    case "preview":
      return previewRun(thread, frame.activity);
  }
}

function receiveEvents(
  thread: ThreadState,
  epoch: number,
  { stream, first, events }: Extract<WorkerFrame, { type: "events" }>,
): void {
  const head = thread.head.value;
  const cursor = stream === head.stream ? head.cursor : 0;
  if (first < 1 || first > cursor + 1) return detach(thread, epoch, CLOSE.badFrame);
  const fresh = events.slice(cursor + 1 - first);
  for (const event of fresh) if (event.kind !== "unknown") applyEvent(thread, event);
  if (fresh.length > 0) thread.head.update({ stream, cursor: cursor + fresh.length, eventAt: thread.now });
  thread.send({ type: "ack", cursor: cursor + fresh.length });
}

/** The order that the last socket may have lost is given again. The driver knows a repeat by its number. */
function becomeReady(thread: ThreadState): void {
  const { link, stop } = thread.head.value;
  if (link.phase === "ready") return;
  thread.head.update({ link: { ...link, phase: "ready", since: thread.now } });
  sendRulings(thread);
  if (stop) return sendStop(thread);
  for (const message of inState(thread, "submitted")) {
    if (message.state.kind !== "submitted" || message.state.taken) continue;
    // One that has grown old in a dead socket is decided on afresh.
    if (isStale(message, thread.now) || needsRefetch(message, thread.now)) orderStop(thread, "recall");
    else sendSubmission(thread, message, message.state.requestNumber);
  }
}
