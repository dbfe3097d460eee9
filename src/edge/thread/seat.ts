/** The machine and project that a thread works on, and its loss. */
import { CLOSE } from "../../protocol/frames.ts";
import type { WantAnswer } from "../hub/state.ts";
import { causes, notices } from "../render/notices.ts";
import { closeDialogs } from "./dialogs.ts";
import { settle, unread } from "./inbox.ts";
import { dropUpload } from "./jobs.ts";
import { endRun } from "./run.ts";
import { callAuthor, say } from "./say.ts";
import { machineOf, type ThreadState } from "./state.ts";
import { isWorkerNeeded, startAfresh } from "./stop.ts";
import { type SessionInfo, NO_ACTIVITY } from "../../protocol/events.ts";

export function onSeat(thread: ThreadState, { seat }: WantAnswer): void {
  if (seat === "revoked") onRevoked(thread);
  else if (seat) thread.head.update({ seat, revoked: null });
}

export function onAbout(thread: ThreadState, sessionInfo: SessionInfo): void {
  const head = thread.head.value;
  if (!head.sessionInfo && (sessionInfo.hasWorktree || sessionInfo.hasOtherProjects))
    say(thread, notices.workplace(sessionInfo, machineOf(head)));
  thread.head.update({ sessionInfo });
}

/** No worker will ever answer again, so the Thread settles everything itself. */
export function onRevoked(thread: ThreadState): void {
  const head = thread.head.value;
  const { link, stop } = head;
  const isClearing = stop?.kind === "clear";
  if (!isClearing && (isWorkerNeeded(thread) || unread(thread).length > 0))
    callAuthor(thread, notices.revoked(machineOf(head)));
  thread.close(link.epoch, CLOSE.revoked);
  endRun(thread, "interrupted", NO_ACTIVITY, null);
  closeDialogs(thread, "lost", () => true);
  dropUpload(thread);
  for (const message of unread(thread)) {
    const isUnsure = message.state.kind === "submitted";
    settle(
      thread,
      message,
      isUnsure ? { kind: "failed", cause: causes.revoked } : { kind: "returned", why: "revoked" },
    );
  }
  thread.head.update({
    revoked: "revoked",
    link: { ...link, phase: "away", since: thread.now },
    stop: null,
    compacting: false,
    isLent: false,
    stream: null,
    cursor: 0,
  });
  if (isClearing) startAfresh(thread);
}
