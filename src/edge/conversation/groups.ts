/** Run all and Discard all, for the plain messages that share one receipt. They are named by a range of `seq`. */
import { isUnread } from "../../protocol/message-state.ts";
import type { ActionResult, GroupAction } from "./action-result.ts";
import { settle, UNREAD_LIMIT } from "./inbox.ts";
import { isPlain } from "./message.ts";
import type { ThreadContext } from "./thread.ts";

export function performGroupAction(thread: ThreadContext, action: GroupAction): ActionResult {
  const { inbox, view, now } = thread;
  const group = inbox
    .all()
    .filter((each) => isPlain(each) && !isUnread(each.state) && each.seq >= action.first && each.seq <= action.last);
  if (group.length === 0) return { kind: "not-resendable" };
  const room = action.kind === "run-all" ? Math.max(0, UNREAD_LIMIT - inbox.unread().length) : Infinity;
  const chosen = group.sort((a, b) => a.seq - b.seq).slice(0, room);
  for (const message of chosen) {
    const { state } = message;
    if (action.kind === "discard-all") settle(thread, message, { kind: "withdrawn", why: "discarded" });
    else if (!isUnread(state))
      view.receipts.showRequeued(
        inbox.append({ ...message, storedAt: now, acceptedBy: undefined, transcribeEpoch: undefined }),
        state,
      );
  }
  return { kind: "group-handled", action, count: chosen.length, left: group.length - chosen.length };
}
