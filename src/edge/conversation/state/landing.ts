/** What the Thread keeps for landing its work: the proposed texts, and the news of its pull request. */
import * as v from "valibot";
import { isFixable, type PullRequestNews, pullRequestNewsSchema } from "../../../protocol/pull-requests.ts";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";

/** The Fix it buttons of older items say that they are too old. */
const NEWS_KEPT = 100;

const proposalSchema = v.object({ commit: v.string(), pullRequest: v.string() });
export type Proposal = v.InferOutput<typeof proposalSchema>;

/** Buttons carry `id`. `isSent` says that pi has been asked to fix it. */
const newsRowSchema = v.object({ id: v.number(), news: pullRequestNewsSchema, isSent: v.boolean() });
type NewsRow = v.InferOutput<typeof newsRowSchema>;

const schema = v.object({ proposal: v.nullish(proposalSchema, null) });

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

export class LandingState extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #news: Table<NewsRow>;

  constructor(ledger: Ledger) {
    super(ledger, schema);
    this.#news = ledger.table("pull-request-news", newsRowSchema);
  }

  setProposal(proposal: Proposal | null): void {
    if (proposal ?? this.value.proposal) this.update({ proposal });
  }

  /** Returns the new item's id, or null if the worker has reported it before. */
  addNews(news: PullRequestNews, now: number): string | null {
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

  findNews(id: string): NewsRow | undefined {
    return this.#news.get(id);
  }

  markSent(row: NewsRow): void {
    this.#news.put(String(row.id), { ...row, isSent: true });
  }
}
