/** Recovery after a driver has died, the edge was restored from a backup, or the thread's machine was revoked. */
import { type Checkpoint, type DoneMessage, NO_ACTIVITY } from "../../protocol/events.ts";
import { CLOSE } from "../../protocol/frames.ts";
import { resumePosting } from "./channel.ts";
import { closeDialogs } from "./dialogs.ts";
import { settle, storeSystemMessage } from "./inbox.ts";
import { causes } from "./message.ts";
import { STALE_AFTER_MS } from "./next-submission.ts";
import { RESUME_TEXT } from "./prompt.ts";
import { endRun } from "./runs.ts";
import { startNewSession, takeBackSubmitted } from "./stop.ts";
import { closeOffer, endTaskWithMention, finishTask, reportSetback } from "./task.ts";
import { hasWork, type ThreadContext } from "./thread.ts";
import type { RunEnding } from "./view.ts";

/** After this many crashes in a row, the Thread stops retrying: its own work may be what kills pi's process. */
export const CRASH_LIMIT = 3;

/**
 * A new driver has replayed pi's session file, so the Thread knows what pi read. `finished` says that the file ends in a
 * complete answer.
 */
export function onRecovered(thread: ThreadContext, finished: boolean): void {
  const { runs, inbox } = thread;
  const isStopping = thread.requests.isStoppingRun;
  // A message that was waiting for capacity never reached a process, so it has not run and cannot be to blame.
  const submitted = thread.session.value.capacityWait === "known" ? [] : inbox.inState("submitted");
  const hasRead = runs.current?.hasRead ?? false;
  const [isDone, isInterrupted] = [hasRead && finished, hasRead && !finished];
  const crashes = (isDone ? 0 : runs.value.crashes) + (isInterrupted || submitted.length > 0 ? 1 : 0);
  const givesUp = crashes >= CRASH_LIMIT && !isStopping;

  endDriverWork(thread, isDone ? "done" : isStopping ? "stopped" : "interrupted");
  runs.setCrashes(givesUp ? 0 : crashes);
  if (givesUp) {
    // A message that was submitted only before the last of these crashes gets another try.
    for (const message of submitted.filter(({ isRetry, kind }) => isRetry || kind === "system"))
      settle(thread, message, { kind: "failed", cause: causes.keptStopping });
  }
  takeBackSubmitted(thread, { isAfterCrash: submitted.length > 0 });
  if (givesUp) {
    const notice = { kind: "too-many-crashes", count: crashes, waiting: inbox.unread().length } as const;
    if (notice.waiting > 0) endTaskWithMention(thread, notice);
    else reportSetback(thread, notice);
  }
  if (isDone) finishTask(thread);
  if (isInterrupted && !givesUp && !isStopping) resumeRun(thread);
}

/**
 * The edge's storage was restored from a backup. What the Thread still takes to be in progress has ended since, and
 * `nextSubmission` settles the messages from that time. `recovered` follows.
 */
export function onRewound(thread: ThreadContext, checkpoint: Checkpoint, done: DoneMessage[]): void {
  const { connection, requests, session, runs, participants } = thread;
  endDriverWork(thread, "forgotten");
  closeOffer(thread);
  runs.unpause();
  if (!thread.channel.isGone) resumePosting(thread);
  // A `/clear` from that time would end a session that began after it.
  if (requests.pendingStop && requests.pendingStop.at <= checkpoint.at) requests.endStop();
  const notice = { kind: "rewound", from: connection.value.eventAt, until: checkpoint.at } as const;
  thread.view.output.postNotice(notice, participants.waitingUserId);
  participants.endTask();
  session.catchUp(checkpoint, done);
  connection.setEventAt(checkpoint.at);
}

/** Ends everything that only a live driver could have ended. */
function endDriverWork(thread: ThreadContext, ending: RunEnding): void {
  endRun(thread, ending, NO_ACTIVITY, null);
  closeDialogs(thread, "lost", () => true);
  thread.view.output.discardJobFile();
  thread.session.setCompacting(false);
  thread.session.setInTerminal(false);
  thread.session.setAtCapacity(false);
}

function resumeRun(thread: ThreadContext): void {
  if (thread.inbox.unread().some(({ kind }) => kind === "system")) return;
  if (thread.now - thread.connection.value.eventAt > STALE_AFTER_MS)
    return reportSetback(thread, { kind: "run-too-old-to-resume" });
  storeSystemMessage(thread, RESUME_TEXT);
  thread.view.output.postNotice({ kind: "run-resumed" });
}

/** The thread's machine was revoked. Its worker will never answer again, so the Thread settles everything itself. */
export function onRevoked(thread: ThreadContext): void {
  const { assignment, connection, requests } = thread;
  const isClearing = requests.pendingStop?.kind === "clear";
  if (!isClearing && hasWork(thread))
    endTaskWithMention(thread, { kind: "machine-revoked", machine: assignment.machineName });
  thread.closeSocket(connection.epoch, CLOSE.revoked);
  endDriverWork(thread, "interrupted");
  for (const message of thread.inbox.pending()) {
    const mayHaveBeenRead = message.state.kind === "submitted";
    settle(
      thread,
      message,
      mayHaveBeenRead ? { kind: "failed", cause: causes.revoked } : { kind: "returned", why: "revoked" },
    );
  }
  assignment.markRevoked();
  connection.markDisconnected(thread.now);
  connection.forgetStream();
  requests.endStop();
  thread.runs.unpause();
  closeOffer(thread);
  if (isClearing) startNewSession(thread);
}
