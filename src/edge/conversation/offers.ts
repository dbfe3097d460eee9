/** The offer to go on, which follows a run that ended badly. A thread has at most one. */
import type { ThreadContext } from "./thread.ts";
import type { Notice } from "./view.ts";

export function openOffer(thread: ThreadContext, notice: Notice, mentionId: string | null): void {
  const { runs, view, now } = thread;
  closeOffer(thread);
  const id = `${runs.value.runCount}-${now}`;
  runs.setOffer({ id, cause: notice.kind === "run-failed" ? notice.cause : null });
  view.output.postOffer(id, notice, mentionId);
}

export function closeOffer({ runs, view }: ThreadContext): void {
  const { offer } = runs.value;
  if (!offer) return;
  view.output.closeOffer(offer.id);
  runs.setOffer(null);
}

/** pi has stopped short. If no message is waiting to go on with, the person who waits for pi is told, and offered to. */
export function reportSetback(thread: ThreadContext, notice: Notice): void {
  const { inbox, participants, view } = thread;
  if (inbox.unread().some(({ job, trigger }) => !job && !trigger)) return view.output.postNotice(notice);
  openOffer(thread, notice, participants.waitingUserId);
  participants.endTask();
}
