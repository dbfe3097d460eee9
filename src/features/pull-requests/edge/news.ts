/** The news of a thread's pull request. A comment's text reaches pi only if an allowed person presses its button. */
import * as v from "valibot";
import type { MessageContent } from "../../../edge/conversation/message.ts";
import { receiveMessage } from "../../../edge/conversation/receive.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { inThread } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { isFixable, type PullRequestNews, pullRequestNewsSchema } from "../contract.ts";

/** Fix it and Fix all. */
export const onFix = inThread("public", (thread, { target, reply }, { id, person }) => {
  const row = thread.use(News).find(target);
  if (!row || row.isSent)
    return messageResponse(
      privateMessage("pi was already asked to fix that, or it is too old. Write to pi if it should do more."),
    );
  thread.use(News).markSent(row);
  const receipt = { kind: "post", reply } as const;
  return thread.respond(
    receiveMessage(thread, { id, kind: "prompt", author: person, ...requestFor(row.news), receipt }),
  );
});

export function requestFor({
  topic,
  title,
  text,
  comments,
  commentCount,
}: PullRequestNews): Pick<MessageContent, "text" | "quote"> {
  const more = commentCount - comments.length;
  const requests = [
    topic === "check-failed"
      ? "Fix this failed check of the pull request."
      : commentCount > 0
        ? "Address each comment of this review. Say which ones you left as they are, and why."
        : "Address this review comment.",
    more > 0 && `It has ${more} more than are quoted here, which you can read on GitHub.`,
  ];
  const quoted = [text, ...comments.map((comment) => `On ${comment.place}:\n${comment.text}`)];
  return {
    text: requests.filter(Boolean).join(" "),
    quote: { kind: "forge", author: title, text: quoted.filter(Boolean).join("\n\n") },
  };
}

/** The Fix it buttons of older items say that they are too old. */
const NEWS_KEPT = 100;

/** Buttons carry `id`. `isSent` says that pi has been asked to fix it. */
const newsRowSchema = v.object({ id: v.number(), news: pullRequestNewsSchema, isSent: v.boolean() });
type NewsRow = v.InferOutput<typeof newsRowSchema>;

/** A failed check or a comment still stands, and pi has not been asked to fix it. */
export function needsFix(rows: readonly NewsRow[]): boolean {
  return rows.some(
    ({ id, news, isSent }) =>
      !isSent && isFixable(news) && !rows.some((later) => later.id > id && settles(later.news, news)),
  );
}

/** Whether later news makes a failed check or a comment need no fix any more. */
function settles(later: PullRequestNews, earlier: PullRequestNews): boolean {
  if (later.topic === "merged" || later.topic === "closed") return true;
  if (earlier.topic === "comment") return later.topic === "approved";
  const isSameCheck = later.topic === "check-failed" && later.title === earlier.title;
  return later.head !== earlier.head || later.topic === "checks-passed" || isSameCheck;
}

/** The news of the thread's pull request, which the Thread keeps for their Fix it buttons. */
export class News {
  readonly #news: Table<NewsRow>;

  constructor({ engine }: FeatureThread) {
    this.#news = engine.ledger.table("pull-request-news", newsRowSchema);
  }

  /** Returns the new item's id, or null if the worker has reported it before. */
  add(news: PullRequestNews, now: number): string | null {
    const rows = this.#news.all().sort((a, b) => b.id - a.id);
    if (rows.some((row) => row.news.key === news.key)) return null;
    for (const old of rows.slice(NEWS_KEPT - 1)) this.#news.delete(String(old.id));
    const id = Math.max(now, (rows[0]?.id ?? 0) + 1);
    this.#news.put(String(id), { id, news, isSent: false });
    return String(id);
  }

  get needsFix(): boolean {
    return needsFix(this.#news.all());
  }

  find(id: string): NewsRow | undefined {
    return this.#news.get(id);
  }

  markSent(row: NewsRow): void {
    this.#news.put(String(row.id), { ...row, isSent: true });
  }
}
