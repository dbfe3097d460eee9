/** Renders a diff: its summary with the buttons that land it, and one page of its code. */
import type { JobResult } from "../../../protocol/jobs.ts";
import type { FileChange, PageAddress, ReviewPage } from "../../../protocol/review.ts";
import { describeSize, tail } from "../../../protocol/text.ts";
import { type Button, CONTENT_LIMIT, type MessageBody } from "./body.ts";
import { codeBlock, escapeLine, formatPath, inlineCode, pluralize } from "./format.ts";
import { fitList } from "./list.ts";
import { type JobPost, postWithFile } from "./job-result.ts";

/** The worker takes a page beyond the last for the last. */
const LAST_PAGE = 9_999;
/** With this, a page stays within a message. A comment's quote has the path as it is shown here. */
const PATH_SHOWN = 200;

/** The last line of the receipt of a button whose message no longer shows the thread's work. */
export function outdatedStatus({ committed }: JobResult<"diff">): string {
  return committed === undefined
    ? "Nothing was done, because the work has changed since that message. Check the new diff, and use its buttons"
    : `Committed as ${inlineCode(committed, 40)}, but not pushed, because git's hooks changed the files. Check the new diff, and use its buttons`;
}

/** `scope` says what was compared, if that is not the whole thread. */
export function renderDiff(result: JobResult<"diff">, scope: string = scopeOfThread(result)): JobPost[] {
  const summary = postWithFile(renderSummary(result, scope), result.upload);
  return result.firstPage ? [summary, { body: renderReviewPage(result.firstPage) }] : [summary];
}

function scopeOfThread({ branch, base }: JobResult<"diff">): string {
  return `on ${inlineCode(branch, 60)}${base === null ? "" : `, against ${inlineCode(base, 60)}`}`;
}

function renderSummary(result: JobResult<"diff">, scope: string): MessageBody {
  const { files, total, offers, hasPullRequest, isMerging, isPartial, unpushed, shown: target = "", notes } = result;
  const size =
    total.files === 0
      ? "**No changes**"
      : `**${pluralize(total.files, "file")} changed** +${total.added} −${total.removed}`;
  const lines = [size, `-# ${scope}`];
  const footer = [
    ...(total.others > 0 ? ["-# † has changes from outside this thread, so Commit leaves it alone"] : []),
    ...(result.isShared && offers.includes("commit")
      ? ["-# An edit that you saved here while pi ran commands counts as pi's, so Commit takes it too."]
      : []),
    ...(unpushed ? [`-# Not pushed yet: ${pluralize(unpushed.count, "commit")}, ${describeSubjects(unpushed)}`] : []),
    ...(isPartial ? ["-# This is not all that the thread would land. For the other buttons, review All changes."] : []),
    ...notes.map((note) => `-# ⚠ ${escapeLine(note, 200)}`),
  ];
  const buttons: Button[] = offers.map((action) => ({ action, target }));
  if (hasPullRequest !== undefined)
    buttons.push({ action: "open-pr", target, ...(hasPullRequest && { label: "Update PR" }) });
  if (isMerging) buttons.push({ action: "abort-merge", target });
  if (isPartial) buttons.push({ action: "diff", target: "" });
  const list = files.map((file) => renderFileLine(file));
  return { content: fitList(lines, list, total.files, footer, CONTENT_LIMIT - 400), buttons, tone: "normal" };
}

function describeSubjects({
  count,
  subjects,
}: {
  readonly count: number;
  readonly subjects: readonly string[];
}): string {
  return (
    subjects.map((subject) => `“${escapeLine(subject, 50)}”`).join(", ") + (count > subjects.length ? " and more" : "")
  );
}

function renderFileLine(
  { path, from, how, lines, size: bytes, hasOutsideChanges }: FileChange,
  limit?: number,
): string {
  const size = lines
    ? [lines[0] > 0 && `+${lines[0]}`, lines[1] > 0 && `−${lines[1]}`]
    : [bytes === undefined ? "binary" : `${describeSize(bytes)}, too large to show`];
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
  const to = (action: Button["action"], toFile: number, toPage: number): Button => ({
    action,
    target: `${review}.${Math.max(0, toFile)}.${toPage}`,
    ...((toFile < 0 || toFile >= fileCount) && { isDisabled: true }),
  });
  const hasPages = fileCount > 1 || pageCount > 1;
  const options = menu.map((each) => ({ label: `${each.file + 1}. ${tail(each.path, 80)}`, value: String(each.file) }));
  return {
    content: [
      renderFileLine(change, PATH_SHOWN),
      code && codeBlock(code, "diff", 1_550),
      `-# ${position.filter(Boolean).join(" · ")}`,
    ]
      .filter(Boolean)
      .join("\n"),
    menu: hasPages ? { action: "review-file", target: review, placeholder: "Go to a file", options } : undefined,
    buttons: [to("comment", file, page), { ...to("revert", file, page), isDisabled: change.hasOutsideChanges }],
    pageButtons: hasPages
      ? [
          page > 0 ? to("review-back", file, page - 1) : to("review-back", file - 1, LAST_PAGE),
          isLastPage ? to("review-next", file + 1, 0) : to("review-next", file, page + 1),
        ]
      : [],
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
