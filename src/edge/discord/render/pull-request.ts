/** Renders the news of a thread's pull request. Its titles and texts come from anyone who can comment there. */
import type { PullRequestNews } from "../../../protocol/pull-requests.ts";
import { tail } from "../../../protocol/text.ts";
import { type MessageBody, normalMessage } from "./body.ts";
import { blockQuote, codeBlock, escapeLine, formatLink } from "./format.ts";

const LOG_LINES_SHOWN = 15;

export function renderPullRequestNews(id: string, news: PullRequestNews): MessageBody {
  const { topic, text, url, head, hasWorktree } = news;
  const title = escapeLine(news.title, 200);
  const post = (lead: string, rest: string, buttons: MessageBody["buttons"]): MessageBody => ({
    ...normalMessage(`${lead} · ${formatLink("open", url)}${rest && `\n${rest}`}`),
    buttons,
  });
  const [fix, merge] = [{ action: "fix", target: id } as const, { action: "merge-pr", target: head } as const];
  switch (topic) {
    case "check-failed": {
      const end = tail(text.trimEnd().split("\n").slice(-LOG_LINES_SHOWN).join("\n"), 1_100);
      return post(`✕ **A check failed:** ${title}`, end && codeBlock(end, "", 1_200), [fix]);
    }
    case "comment":
      return post(`💬 **${title}**`, text.trim() && blockQuote(text, 1_200), [fix]);
    case "checks-passed":
      return post("✓ **The pull request's checks passed**", "", [merge]);
    case "approved":
      return post(`✓ **${title}**`, text.trim() && blockQuote(text, 1_200), [merge]);
    case "merged":
      return hasWorktree
        ? post("**The pull request is merged**", "-# Clean up removes this thread's worktree and its local branch.", [
            { action: "clean-up", target: "" },
          ])
        : post("**The pull request is merged**", "", []);
    case "closed":
      return post("**The pull request was closed without a merge**", "", []);
  }
}
