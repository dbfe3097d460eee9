/** Renders a diff: its summary with the buttons that land it, and one page of its code. */
import type { JobResult } from "../../../protocol/jobs.ts";
import type { FileChange, PageAddress, ReviewPage } from "../../../protocol/review.ts";
import { clip, tail } from "../../../protocol/text.ts";
import { type Button, CONTENT_LIMIT, type MessageBody } from "./body.ts";
import { codeBlock, escapeLine, formatPath, inlineCode, pluralize } from "./format.ts";
import { type JobPost, postWithFile } from "./job-result.ts";

/** The worker takes a page beyond the last for the last. */
const LAST_PAGE = 9_999;
/** With this, a page stays within a message. A comment's quote has the path as it is shown here. */
const PATH_SHOWN = 200;

/** `scope` says what was compared. */
export function renderDiff(result: JobResult<"diff">, scope: string): JobPost[] {
  const summary = postWithFile(renderSummary(result, scope), result.upload);
  return result.firstPage ? [summary, { body: renderReviewPage(result.firstPage) }] : [summary];
}

function renderSummary(result: JobResult<"diff">, scope: string): MessageBody {
  const { files, total, offers, hasPullRequest, isMerging, notes = [] } = result;
  const size =
    total.files === 0
      ? "**No changes**"
      : `**${pluralize(total.files, "file")} changed** +${total.added} −${total.removed}`;
  const lines = [
    size,
    `-# ${scope}`,
    ...files.map((file) => renderFileLine(file)),
    ...(total.files > files.length ? [`-# and ${total.files - files.length} more`] : []),
    ...(total.others > 0 ? ["-# † has changes from outside this thread, so Commit leaves it alone"] : []),
    ...notes.map((note) => `-# ⚠ ${escapeLine(note, 200)}`),
  ];
  const buttons: Button[] = offers.map((action) => ({ action, target: "" }));
  if (hasPullRequest !== undefined)
    buttons.push({ action: "open-pr", target: "", ...(hasPullRequest && { label: "Update PR" }) });
  if (isMerging) buttons.push({ action: "abort-merge", target: "" });
  return { content: clip(lines.join("\n"), CONTENT_LIMIT - 400), buttons, tone: "normal" };
}

function renderFileLine({ path, from, how, lines, hasOutsideChanges }: FileChange, limit?: number): string {
  const size = lines ? [lines[0] > 0 && `+${lines[0]}`, lines[1] > 0 && `−${lines[1]}`] : ["binary"];
  return [
    formatPath(path, limit),
    from !== undefined && `renamed from ${formatPath(from)}`,
    how !== "changed" && how,
    ...size,
    hasOutsideChanges && "†",
  ]
    .filter(Boolean)
    .join(" ");
}

export function renderReviewPage(shown: ReviewPage): MessageBody {
  const { review, file, page, fileCount, pageCount, change, code, isCut, menu } = shown;
  const isLastPage = page === pageCount - 1;
  const position = [
    `File ${file + 1} of ${fileCount}`,
    pageCount > 1 && `page ${page + 1} of ${pageCount}`,
    isCut && isLastPage && `the rest is in ${inlineCode("changes.diff", 20)}`,
  ];
  const to = (action: Button["action"], toFile: number, toPage: number): Button[] =>
    toFile >= 0 && toFile < fileCount ? [{ action, target: `${review}.${toFile}.${toPage}` }] : [];
  const options = menu.map((each) => ({ label: `${each.file + 1}. ${tail(each.path, 80)}`, value: String(each.file) }));
  return {
    content: [
      renderFileLine(change, PATH_SHOWN),
      code && codeBlock(code, "diff", 1_550),
      `-# ${position.filter(Boolean).join(" · ")}`,
    ]
      .filter(Boolean)
      .join("\n"),
    menu: fileCount > 1 ? { action: "review-file", target: review, placeholder: "Go to a file", options } : undefined,
    buttons: [
      ...(page > 0 ? to("review-back", file, page - 1) : to("review-back", file - 1, LAST_PAGE)),
      ...(isLastPage ? to("review-next", file + 1, 0) : to("review-next", file, page + 1)),
      ...to("comment", file, page),
      ...(change.hasOutsideChanges ? [] : to("revert", file, page)),
    ],
    tone: "quiet",
  };
}

/** Reads the target of a page's button. */
export function parsePageAddress(target: string): PageAddress {
  const [, review = "0", file = 0, page = 0] = /^(\d{1,20})\.(\d{1,9})\.(\d{1,9})$/.exec(target) ?? [];
  return { review, file: Number(file), page: Number(page) };
}

/** Reads the path and the code back from a page's message, so that a comment needs no machine to be stored. */
export function readReviewPage(content: string): { readonly path: string; readonly code: string } {
  const [, path = "", code = ""] = /^`([^`]*)`[^\n]*(?:\n```diff\n(.*)\n```)?/s.exec(content) ?? [];
  return { path, code: code.replaceAll("``\u200b", "``") };
}
