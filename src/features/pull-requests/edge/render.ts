/** Renders the news of a thread's pull request. Its titles and texts come from anyone who can comment there. */
import { ButtonStyle } from "discord-api-types/v10";
import { type Button, defineButtons, type MessageBody, normalMessage } from "../../../edge/discord/render/body.ts";
import {
  blockQuote,
  codeBlock,
  escapeLine,
  formatLink,
  formatList,
  inlineCode,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import { tail } from "../../../protocol/text.ts";
import { worktreeButtons } from "../../worktrees/edge/api.ts";
import type { MergeConcerns, NotMerged, PullRequestNews } from "../contract.ts";

export const buttons = defineButtons({
  "open-pr": ["Open PR", ButtonStyle.Success],
  fix: ["Fix it", ButtonStyle.Primary],
  "merge-pr": ["Merge PR", ButtonStyle.Success],
});

const LOG_LINES_SHOWN = 15;

export function renderPullRequestNews(id: string, news: PullRequestNews): MessageBody {
  const { topic, text, url, head, hasWorktree } = news;
  const title = escapeLine(news.title, 200);
  const post = (lead: string, rest: string, shown: Button[]): MessageBody => ({
    ...normalMessage(`${lead} · ${formatLink("open", url)}${rest && `\n${rest}`}`),
    buttons: shown,
  });
  const [fix, merge] = [buttons.fix(id), buttons["merge-pr"](head)];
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
            worktreeButtons["clean-up"](""),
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
      ? buttons["merge-pr"](head)
      : buttons["merge-pr"](`${head}.${fingerprint}`, { label: "Merge anyway" });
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
