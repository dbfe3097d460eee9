/** Renders a thread's pull request and its news, whose titles and texts come from anyone who can comment there. */
import { ButtonStyle } from "discord-api-types/v10";
import { type Button, defineButtons, type MessageBody, normalMessage } from "../../../edge/discord/render/body.ts";
import {
  blockQuote,
  codeBlock,
  escapeLine,
  fitList,
  formatDollars,
  formatLink,
  formatList,
  formatPath,
  inlineCode,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import type { EndingPart } from "../../../edge/discord/render/answer.ts";
import type { DataOf, ResultOf } from "../../../protocol/contract.ts";
import { tail } from "../../../protocol/text.ts";
import { checkWarningLines, updateButtons } from "../../landing/edge/api.ts";
import { worktreeButtons } from "../../worktrees/edge/api.ts";
import type { events, jobs, MergeConcerns, NotMerged, PullRequestNews } from "../contract.ts";
import { ATTEMPT_LIMIT, BUDGET } from "./keep-green-decision.ts";

export const buttons = defineButtons({
  "open-pr": ["Open PR", ButtonStyle.Success],
  // The first asks for a commit's message, and the second is for a branch with nothing uncommitted.
  "update-pr": ["Update PR", ButtonStyle.Success],
  "push-pr": ["Update PR", ButtonStyle.Success],
  "mark-ready": ["Mark as ready", ButtonStyle.Primary],
  "keep-green": ["Keep it green", ButtonStyle.Secondary],
  "green-off": ["Turn off", ButtonStyle.Secondary],
  fix: ["Fix it", ButtonStyle.Primary],
  "merge-pr": ["Merge PR", ButtonStyle.Success],
});

const LOG_LINES_SHOWN = 15;

/** Every message with the button says what pressing it allows. */
const KEEP_GREEN_OFFER = `-# Keep it green lets pi fix failed checks and conflicts, and push by itself: ${ATTEMPT_LIMIT} times at most, for up to ${formatDollars(BUDGET)}.`;

const SHORT_OFFER = `-# Keep it green: up to ${ATTEMPT_LIMIT} fixes and ${formatDollars(BUDGET)}, pushed without review.`;

type OpenResult<Kind> = Extract<ResultOf<(typeof jobs)["pull-request"]>, { kind: Kind }>;

export function renderOpened(result: OpenResult<"opened">): MessageBody {
  const { url, number, existed, head, left, branch, isDraft, isUnchanged, hasWorktree, check } = result;
  const link = formatLink(`pull request #${number}`, url);
  const offersKeepGreen = hasWorktree && !existed;
  const lines = [
    existed
      ? `**${isUnchanged ? "Nothing new for" : "Updated"}** ${link}`
      : `**Opened** ${link}${isDraft ? " as a draft," : ""} from ${inlineCode(branch, 100)}`,
    ...(left > 0 ? [`-# ⚠ Left out: ${pluralize(left, "file")} with changes from outside this thread.`] : []),
    ...checkWarningLines(check),
    ...(existed ? [] : ["-# Its checks and comments will be posted here."]),
    ...(offersKeepGreen ? [KEEP_GREEN_OFFER] : []),
  ];
  const next = buttons[isDraft ? "mark-ready" : "merge-pr"](head);
  return {
    ...normalMessage(lines.join("\n")),
    buttons: offersKeepGreen ? [next, buttons["keep-green"](String(number))] : [next],
  };
}

export function renderPushedElsewhere({ url, branch, remote, check }: OpenResult<"pushed">): MessageBody {
  const next = url
    ? formatLink("Open the pull request there", url)
    : "It is not on GitHub and printed no link, so open the pull request on its site";
  const text = `Pushed ${inlineCode(branch, 100)} to ${inlineCode(remote, 100)}. ${next}.`;
  return normalMessage([text, ...checkWarningLines(check)].join("\n"));
}

export function renderReadiness({ url, head, hasNewCommits }: ResultOf<(typeof jobs)["mark-ready"]>): MessageBody {
  const lead = hasNewCommits ? "is still a draft" : "is ready for review";
  const text = `**The pull request ${lead}** · ${formatLink("open", url)}${hasNewCommits ? `\n${describeNewCommits(head)}` : ""}`;
  return { ...normalMessage(text), buttons: [buttons[hasNewCommits ? "mark-ready" : "merge-pr"](head)] };
}

/** The line names all that the button would push, which can be more than the turn has changed. */
export function endingPartFor(lacks: DataOf<(typeof events)["pull-request-lacks"]>): EndingPart {
  const { shown, files, fileCount, commitCount, subject } = lacks;
  const names = files.slice(0, 2).map((path) => formatPath(path, 30));
  const parts = [
    ...(commitCount > 0
      ? [`${commitCount > 1 ? `${commitCount} commits up to` : "the commit"} “${escapeLine(subject, 40)}”`]
      : []),
    ...names,
    ...(fileCount > names.length ? [pluralize(fileCount - names.length, "more file")] : []),
  ];
  return {
    line: `Not in the pull request yet: ${parts.join(", ")}`,
    buttons: [buttons[fileCount > 0 ? "update-pr" : "push-pr"](shown)],
  };
}

/** What a receipt says that a fix is about. `title` is that of the news, such as "ann requested changes". */
export function formatSubject(title: string): string {
  const subject = title
    .replace(/^(.*) (reviewed|approved|requested changes)$/, "the review by $1")
    .replace(/^(.*) commented$/, "the comment by $1");
  return escapeLine(subject, 100);
}

/** A review's own text, and as many of its comments on the code as fit. */
function renderReview({ text, comments, commentCount }: PullRequestNews): string {
  if (commentCount === 0) return text.trim() && blockQuote(text, 1_200);
  const share = Math.max(80, Math.floor(700 / comments.length));
  const lines = comments.map((comment) => `- ${formatPath(comment.place)} ${escapeLine(comment.text, share)}`);
  return fitList(text.trim() ? [blockQuote(text, 400)] : [], lines, commentCount, [], 1_250);
}

export function renderPullRequestNews(id: string, news: PullRequestNews, isKeptGreen: boolean): MessageBody {
  const { topic, text, url, number, head, commentCount, hasWorktree } = news;
  const title = escapeLine(news.title, 200);
  const post = (lead: string, rest: string, shown: Button[]): MessageBody => ({
    ...normalMessage(`${lead} · ${formatLink("open", url)}${rest && `\n${rest}`}`),
    buttons: shown,
  });
  const broken = (lead: string, rest: string, shown: Button[]): MessageBody =>
    hasWorktree && !isKeptGreen
      ? post(lead, `${rest}\n${SHORT_OFFER}`.trimStart(), [...shown, buttons["keep-green"](String(number))])
      : post(lead, rest, shown);
  const fix = buttons.fix(id, { label: commentCount > 0 ? "Fix all" : undefined });
  const merge = buttons["merge-pr"](head);
  const update = hasWorktree ? [updateButtons["update-base"]("")] : [];
  const updateByHand = hasWorktree
    ? ""
    : "-# Merge that branch in the project's folder, and press Update PR under `/diff`.";
  const ended = isKeptGreen ? "-# That ends Keep it green." : "";
  switch (topic) {
    case "check-failed": {
      const end = tail(text.trimEnd().split("\n").slice(-LOG_LINES_SHOWN).join("\n"), 1_000);
      return broken(`✕ **A check failed:** ${title}`, end && codeBlock(end, "", 1_100), [fix]);
    }
    case "conflict":
      return broken(`✕ **The pull request conflicts with** ${inlineCode(news.title, 100)}`, updateByHand, update);
    case "behind":
      return post(
        `**The pull request is behind** ${inlineCode(news.title, 100)}, whose rules require it to be up to date`,
        updateByHand,
        update,
      );
    case "check-cancelled":
      return post(`✕ **A check was cancelled:** ${title}`, "-# Run it again on GitHub. Its result is posted here.", []);
    case "comment":
      return post(`💬 **${title}**`, renderReview(news), [fix]);
    case "checks-passed":
      return post("✓ **The pull request's checks passed**", text && `-# ${escapeLine(text, 300)}`, [merge]);
    case "approved":
      return post(`✓ **${title}**`, renderReview(news), commentCount > 0 ? [fix, merge] : [merge]);
    case "merged": {
      const cleanUp = hasWorktree ? "-# Clean up removes this thread's worktree and its local branch." : "";
      return post(
        "**The pull request is merged**",
        `${cleanUp}\n${ended}`.trim(),
        hasWorktree ? [worktreeButtons["clean-up"]("")] : [],
      );
    }
    case "closed":
      return post("**The pull request was closed without a merge**", ended, []);
  }
}

function describeNewCommits(head: string): string {
  return `It has new commits, up to ${inlineCode(head.slice(0, 7), 7)}. Review them first.`;
}

export function renderNotMerged({
  url,
  head,
  hasNewCommits,
  concerns,
  fingerprint,
  obstacle,
  remedy,
}: NotMerged): MessageBody {
  const lines = [
    ...(hasNewCommits ? [describeNewCommits(head)] : []),
    ...describeConcerns(concerns),
    ...(obstacle === null ? [] : [`It cannot be merged yet: ${escapeLine(obstacle, 200)}`]),
  ];
  const merge =
    fingerprint === ""
      ? buttons["merge-pr"](head)
      : buttons["merge-pr"](`${head}.${fingerprint}`, { label: "Merge anyway" });
  const remedies = { "mark-ready": buttons["mark-ready"](head), "update-base": updateButtons["update-base"]("") };
  return {
    ...normalMessage(`**The pull request was not merged** · ${formatLink("open", url)}\n${formatList(lines)}`),
    buttons: obstacle === null ? [merge] : remedy ? [remedies[remedy]] : [],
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
    ...(concerns.check === undefined ? [] : [`${escapeLine(concerns.check, 100)}.`]),
    ...(missing.length > 0
      ? [`It lacks this thread's ${missing.join(" and ")}. Use \`/diff\`, and press Update PR.`]
      : []),
  ];
}
