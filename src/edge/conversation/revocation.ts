/** The thread's machine was revoked. Its worker will never answer again, so the Thread settles everything itself. */
import { CLOSE } from "../../protocol/frames.ts";
import { causes } from "./causes.ts";
import { settle } from "./inbox.ts";
import { closeOffer } from "./offers.ts";
import { endDriverWork } from "./recovery.ts";
import { startNewSession } from "./stop.ts";
import { endTaskWithMention } from "./task.ts";
import { hasWork, type ThreadContext } from "./thread.ts";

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
