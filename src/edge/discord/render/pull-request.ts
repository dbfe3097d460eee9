/** Renders the news of a thread's pull request. Its titles and texts come from anyone who can comment there. */
import type { MergeConcerns, NotMerged, PullRequestNews } from "../../../protocol/pull-requests.ts";
import { tail } from "../../../protocol/text.ts";
import { type MessageBody, normalMessage } from "./body.ts";
import { blockQuote, codeBlock, escapeLine, formatLink, formatList, inlineCode, pluralize } from "./format.ts";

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
    case "check-cancelled":
      return post(`✕ **A check was cancelled:** ${title}`, "-# Run it again on GitHub. Its result is posted here.", []);
    case "comment":
      return post(`💬 **${title}**`, text.trim() && blockQuote(text, 1_200), [fix]);
    case "checks-passed":
      return post("✓ **The pull request's checks passed**", text && `-# ${escapeLine(text, 300)}`, [merge]);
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

export function renderNotMerged({ url, head, hasNewCommits, concerns, fingerprint, obstacle }: NotMerged): MessageBody {
  const lines = [
    ...(hasNewCommits ? [`It has new commits, up to ${inlineCode(head.slice(0, 7), 7)}. Review them first.`] : []),
    ...describeConcerns(concerns),
    ...(obstacle === null ? [] : [`It cannot be merged yet: ${escapeLine(obstacle, 200)}`]),
  ];
  const merge =
    fingerprint === ""
      ? ({ action: "merge-pr", target: head } as const)
      : ({ action: "merge-pr", target: `${head}.${fingerprint}`, label: "Merge anyway" } as const);
  return {
    ...normalMessage(`**The pull request was not merged** · ${formatLink("open", url)}\n${formatList(lines)}`),
    buttons: obstacle === null ? [merge] : [],
  };
}

function describeConcerns(concerns: MergeConcerns): string[] {
  const { failed, cancelled, pending, changesRequestedBy, hasUnreadChecks, unpushedCommits, uncommittedFiles } =
    concerns;
  const named = (lead: string, { names, count }: MergeConcerns["failed"]): string[] =>
    count > 0 ? [`${lead}${count > 1 ? ` (${count})` : ""}: ${escapeLine(names.join(", "), 170)}`] : [];
  const missing = [
    ...(unpushedCommits > 0 ? [pluralize(unpushedCommits, "unpushed commit")] : []),
    ...(uncommittedFiles > 0 ? [pluralize(uncommittedFiles, "uncommitted file")] : []),
  ];
  return [
    ...named("Failed", failed),
    ...named("Cancelled", cancelled),
    ...named("Still running", pending),
    ...(hasUnreadChecks ? ["gh's token cannot read all of its checks. See them on GitHub."] : []),
    ...named("Changes requested by", changesRequestedBy),
    ...(missing.length > 0
      ? [`It lacks this thread's ${missing.join(" and ")}. Use \`/diff\`, and press Update PR.`]
      : []),
  ];
}
