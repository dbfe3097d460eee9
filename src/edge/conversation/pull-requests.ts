/** Posts the news of the thread's pull request. Its text reaches pi only if an allowed person presses Fix it. */
import { isFixable, type PullRequestNews } from "../../protocol/pull-requests.ts";
import type { ActionResult } from "./action-result.ts";
import type { CommandReply, Person } from "./message.ts";
import { receiveMessage } from "./receive.ts";
import type { ThreadContext } from "./thread.ts";

export interface FixAction {
  readonly kind: "fix";
  readonly newsId: string;
  readonly reply: CommandReply;
}

export function onPullRequestNews({ landing, view, participants, now }: ThreadContext, news: PullRequestNews): void {
  const id = landing.addNews(news, now);
  if (id !== null)
    view.output.postNotice({ kind: "pull-request", id, news }, isFixable(news) ? participants.waitingUserId : null);
}

export function fixNews(
  thread: ThreadContext,
  { id, person }: { readonly id: string; readonly person: Person },
  { newsId, reply }: FixAction,
): ActionResult {
  const row = thread.landing.findNews(newsId);
  if (!row || row.isSent) return { kind: "fix-closed" };
  thread.landing.markSent(row);
  const { topic, title, text } = row.news;
  return receiveMessage(thread, {
    id,
    kind: "prompt",
    author: person,
    text: topic === "check-failed" ? "Fix this failed check of the pull request." : "Address this review comment.",
    quote: { kind: "forge", author: title, text },
    receipt: { kind: "post", reply },
  });
}
