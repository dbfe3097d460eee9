/** What people see of a side task while it runs, and its own Stop button, which leaves pi's run alone. */
import { isSideTask } from "../../protocol/jobs.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { type ActionResult, NO_RESULT } from "./action-result.ts";
import { settle } from "./inbox.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext } from "./thread.ts";

export function previewSideTask({ inbox, view }: ThreadContext, id: string, output: string): void {
  const message = inbox.get(id);
  if (message?.state.kind === "submitted" && !message.isStopping) view.receipts.preview(message, output);
}

export function stopSideTask(thread: ThreadContext, id: string): ActionResult {
  const message = thread.inbox.get(id);
  if (!message || !isSideTask(message.job) || !isUnread(message.state)) return { kind: "task-over" };
  if (message.state.kind === "waiting") settle(thread, message, { kind: "returned", why: "stop" });
  else {
    thread.inbox.replace({ ...message, isStopping: true });
    requestStop(thread, "recall");
  }
  return NO_RESULT;
}
