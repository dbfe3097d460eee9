/** Renders a diff: its summary with the buttons that land it, and one page of its code. */
import { ButtonStyle } from "discord-api-types/v10";
import type { Contributions } from "../../../edge/discord/feature.ts";
import { type JobPost, postWithFile } from "../../../edge/discord/render/answer.ts";
import { type Button, CONTENT_LIMIT, defineButtons, type MessageBody } from "../../../edge/discord/render/body.ts";
import {
  codeBlock,
  escapeLine,
  fitList,
  formatPath,
  inlineCode,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import { ContributionPoint, mergeTables } from "../../../protocol/contract.ts";
import { describeSize, tail } from "../../../protocol/text.ts";
import type { Diff, FileChange, PageAddress, ReviewPage } from "../contract.ts";

export const buttons = defineButtons({
  diff: ["All changes", ButtonStyle.Secondary],
  review: ["Review", ButtonStyle.Primary],
  "review-back": ["Back", ButtonStyle.Secondary],
  "review-next": ["Next", ButtonStyle.Primary],
  comment: ["Comment", ButtonStyle.Secondary],
});

/** The buttons under a diff, by the names in its `actions`. Each is given the diff's fingerprint as its target. */
export const diffButtons = new ContributionPoint<Readonly<Record<string, (shown: string) => Button>>>();

/** Further buttons under a page of code. `target` can be read with `parsePageAddress`. */
export const pageButtons = new ContributionPoint<(target: string, change: FileChange) => Button>();

/** The worker takes a page beyond the last for the last. */
const LAST_PAGE = 9_999;
/** With this, a page stays within a message. A comment's quote has the path as it is shown here. */
const PATH_SHOWN = 200;

/** `scope` says what was compared, if that is not the whole thread. */
export function renderDiff(result: Diff, features: Contributions, scope: string = scopeOfThread(result)): JobPost[] {
  const summary = postWithFile(renderSummary(result, scope, features), result.upload);
  return result.firstPage ? [summary, { body: renderReviewPage(result.firstPage, features) }] : [summary];
}

function scopeOfThread({ branch, base }: Diff): string {
  return `on ${inlineCode(branch, 60)}${base === null ? "" : `, against ${inlineCode(base, 60)}`}`;
}

function renderSummary(result: Diff, scope: string, features: Contributions): MessageBody {
  const { files, total, actions, isPartial, unpushed, shown: target = "", notes } = result;
  const size =
    total.files === 0
      ? "**No changes**"
      : `**${pluralize(total.files, "file")} changed** +${total.added} −${total.removed}`;
  const lines = [size, `-# ${scope}`];
  const footer = [
    ...(total.others > 0 ? ["-# † has changes from outside this thread, so Commit leaves it alone"] : []),
    ...(result.isShared && actions.includes("commit")
      ? ["-# An edit that you saved here while pi ran commands counts as pi's, so Commit takes it too."]
      : []),
    ...(unpushed ? [`-# Not pushed yet: ${pluralize(unpushed.count, "commit")}, ${describeSubjects(unpushed)}`] : []),
    ...(isPartial ? ["-# This is not all that the thread would land. For the other buttons, review All changes."] : []),
    ...notes.map((note) => `-# ⚠ ${escapeLine(note, 200)}`),
    ...(result.remarks ?? []).map((remark) => `-# ${escapeLine(remark, 100)}`),
  ];
  const factories = mergeTables(diffButtons.valuesIn(features));
  const shownButtons = [
    ...actions.flatMap((name) => factories.get(name)?.(target) ?? []),
    ...(isPartial ? [buttons.diff("")] : []),
  ];
  const list = files.map((file) => renderFileLine(file));
  return {
    content: fitList(lines, list, total.files, footer, CONTENT_LIMIT - 400),
    buttons: shownButtons,
    tone: "normal",
  };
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

export function renderReviewPage(shown: ReviewPage, features: Contributions): MessageBody {
  const { review, file, page, fileCount, pageCount, change, code, isCut, menu } = shown;
  const isLastPage = page === pageCount - 1;
  const position = [
    `File ${file + 1} of ${fileCount}`,
    pageCount > 1 && `page ${page + 1} of ${pageCount}`,
    isCut && isLastPage && `the rest is in ${inlineCode("changes.diff", 20)}`,
  ];
  const to = (action: "review-back" | "review-next", toFile: number, toPage: number): Button =>
    buttons[action](`${review}.${Math.max(0, toFile)}.${toPage}`, { isDisabled: toFile < 0 || toFile >= fileCount });
  const target = `${review}.${file}.${page}`;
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
    buttons: [buttons.comment(target), ...pageButtons.valuesIn(features).map((button) => button(target, change))],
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
