/**
 * Divides a diff into pages that can be read on a phone. Diffs are stored in the home, so that turning a page needs no
 * session process.
 */
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { CHOICES_LIMIT } from "../../../protocol/choices.ts";
import { clip, HIDDEN_FLAG, isFlaggedLine } from "../../../protocol/text.ts";
import { findKnown } from "../../../worker/secrets/known.ts";
import { mergeSpans, replaceSpans } from "../../../worker/secrets/spans.ts";
import { spanSchema } from "../../snapshots/worker/api.ts";
import { fileChangeSchema, PAGE_LIMIT, type PageAddress, type ReviewPage } from "../contract.ts";
import { type ComparedFile, splitPatch } from "./compare.ts";

/** A phone fits about this many characters of a code block in a row, and this many rows on its screen. */
const ROW_LENGTH = 38;
const ROWS_PER_PAGE = 30;
const LINE_SHOWN = 400;
/** Of a longer diff, and of a generated file's, only the start is paged. */
const HUNKS_KEPT = { ordinary: 40_000, generated: 800 } as const;
const GENERATED =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$|\.(lockb?|min\.(js|css)|map)$/;
const NEAR_FILES = 7;
const FILES_NAMED = 3;

/** What a person wants to read comes first: not generated files, binaries or other people's changes. */
export function toReviewedFiles(files: readonly ComparedFile[], patch: string): ReviewedFile[] {
  const sections = splitPatch(patch);
  const rank = ({ change: { path, lines, hasOutsideChanges } }: ComparedFile): number =>
    2 * Number(hasOutsideChanges) + Number(lines === null || GENERATED.test(path));
  return files
    .map((file, index) => {
      const [all, limit] = [
        sections[index] ?? "",
        HUNKS_KEPT[GENERATED.test(file.change.path) ? "generated" : "ordinary"],
      ];
      const isCut = all.length > limit;
      const end = all.lastIndexOf("\n", limit);
      return { ...file, hunks: isCut ? all.slice(0, end > limit / 2 ? end : limit) : all, isCut };
    })
    .sort((a, b) => rank(a) - rank(b));
}

/** Sentences that name the files of which a reviewer cannot read everything. `patch` has its secrets hidden. */
export function describeUnread(
  files: readonly ComparedFile[],
  patch: string,
  encrypted: readonly ComparedFile[],
): string[] {
  const counts = patch.includes(HIDDEN_FLAG)
    ? splitPatch(patch).map((hunks) => hunks.split("\n").filter(isFlaggedLine).length)
    : [];
  const flagged = files.filter((_file, index) => counts[index]);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const list = (some: readonly ComparedFile[]): string =>
    some
      .slice(0, FILES_NAMED)
      .map(({ change }) => change.path)
      .join(", ") + (some.length > FILES_NAMED ? ` and ${some.length - FILES_NAMED} more` : "");
  return [
    total > 0 &&
      `${total === 1 ? "1 added line has" : `${total} added lines have`} hidden text, marked${HIDDEN_FLAG}: ${list(flagged)}`,
    encrypted.length > 0 && `Not shown, because a git filter encrypts them: ${list(encrypted)}`,
  ].filter((note) => note !== false);
}

export function pageOf(files: readonly ReviewedFile[], address: PageAddress): ReviewPage {
  const file = files[address.file];
  if (!file) throw new Error("that diff has no such file. Use /diff again.");
  const pages = paginate(file.hunks);
  const page = Math.min(address.page, pages.length - 1);
  return {
    review: address.review,
    file: address.file,
    page,
    fileCount: files.length,
    pageCount: pages.length,
    change: file.change,
    code: pages[page] ?? "",
    isCut: file.isCut,
    menu: menuIndexes(files.length, address.file).map((index) => ({
      file: index,
      path: files[index]?.change.path ?? "",
    })),
  };
}

/** The files around the current one, and others at even steps, so that a few picks reach any file. */
function menuIndexes(count: number, current: number): number[] {
  const spread = count <= CHOICES_LIMIT ? count : CHOICES_LIMIT - 2 * NEAR_FILES - 1;
  const steps = Array.from({ length: spread }, (_, step) => Math.round((step * (count - 1)) / Math.max(1, spread - 1)));
  const near = Array.from({ length: 2 * NEAR_FILES + 1 }, (_, offset) => current - NEAR_FILES + offset);
  return [...new Set([...steps, ...near])].filter((index) => index >= 0 && index < count).sort((a, b) => a - b);
}

/** Each page and each hunk begins with the number of its first line in the new file. There is at least one page. */
export function paginate(hunks: string): string[] {
  const pages: string[][] = [[]];
  let [number, rows, length] = [0, 0, 0];
  let heading: string | null = null;
  for (const raw of hunks === "" ? [] : hunks.split("\n")) {
    const [, start, context = ""] = /^@@ -\S+ \+(\d+)\S* @@(.*)/s.exec(raw) ?? [];
    if (start !== undefined) {
      number = Math.max(1, Number(start));
      heading = clip(`@@ line ${number} @@${visible(context)}`, ROW_LENGTH);
      continue;
    }
    const shown = clip(visible(raw), LINE_SHOWN);
    const line = isFlaggedLine(raw) && !isFlaggedLine(shown) ? shown + HIDDEN_FLAG : shown;
    const needed = Math.ceil(line.replace(/^(.)\s+/, "$1").length / ROW_LENGTH) || 1;
    // A hunk does not begin in the last rows of a page, where only its context would fit.
    const isFull =
      rows + needed + (heading ? 6 : 0) > ROWS_PER_PAGE || length + line.length + ROW_LENGTH + 2 > PAGE_LIMIT;
    if (isFull && rows > 0) {
      pages.push([]);
      [rows, length] = [0, 0];
      heading ??= `@@ line ${number} @@`;
    }
    for (const each of heading ? [heading, line] : [line]) {
      pages.at(-1)?.push(each);
      length += each.length + 1;
    }
    rows += needed + (heading ? 1 : 0);
    heading = null;
    if (!/^[-\\]/.test(raw)) number++;
  }
  return pages.map((lines) => dedent(lines).join("\n"));
}

/** Control and direction characters could make code look different from what it is. */
function visible(line: string): string {
  return line
    .replace(/\r$/, "")
    .replaceAll("\t", "  ")
    .replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

/** Removes the indentation that all lines of a hunk have in common. */
function dedent(lines: readonly string[]): string[] {
  const hunks = lines.join("\n").split(/\n(?=@@)/);
  return hunks.flatMap((hunk) => {
    const indents = hunk.split("\n").flatMap((line) => /^[-+ ]( *)\S/.exec(line)?.[1]?.length ?? []);
    const common = indents.length > 0 ? Math.min(...indents) : 0;
    return hunk.split("\n").map((line) => (/^[-+ ]/.test(line) ? line.slice(0, 1) + line.slice(1 + common) : line));
  });
}

/**
 * For a page of a patch that `hideInPatch` has returned, in which only a secret that became known since can be left. A
 * page has too little context to judge forms by: the middle of a certificate would pass for a key.
 */
export function hideKnownInPage(page: string): string {
  const hideInLine = (line: string): string => {
    const [sign, content] = /^[-+ ]/.test(line) ? [line.charAt(0), line.slice(1)] : ["", line];
    const hidden = sign + replaceSpans(content, mergeSpans(findKnown(content)));
    return hidden !== line && sign === "+" && !isFlaggedLine(hidden) ? hidden + HIDDEN_FLAG : hidden;
  };
  return page.split("\n").map(hideInLine).join("\n");
}

const REVIEWS_KEPT = 10;

const fileSchema = v.object({
  change: fileChangeSchema,
  paths: v.pipe(v.array(v.string()), v.readonly()),
  id: v.nullable(v.string()),
  isSubmodule: v.boolean(),
  /** Its hunks, with the secrets hidden. */
  hunks: v.string(),
  isCut: v.boolean(),
});
export type ReviewedFile = v.InferOutput<typeof fileSchema>;

const reviewSchema = v.object({
  /** What Revert file goes back to. */
  source: v.variant("kind", [
    v.object({ kind: v.literal("commit"), commit: v.string() }),
    v.object({ kind: v.literal("turn"), spans: v.array(spanSchema) }),
  ]),
  files: v.array(fileSchema),
});
export type Review = v.InferOutput<typeof reviewSchema>;

export function writeReview(home: Home, threadId: string, id: string, review: Review): void {
  const folder = join(home.reviews, threadId);
  writeFileAtomic(join(folder, `${id}.json`), JSON.stringify(review), false);
  const files = readdirSync(folder).map((name) => join(folder, name));
  for (const old of files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs).slice(REVIEWS_KEPT)) rmSync(old);
}

export function readReview(home: Home, threadId: string, id: string): Review {
  const review = readStored(join(home.reviews, threadId, `${id}.json`), reviewSchema);
  if (!review) throw new Error("this diff is no longer kept. Use /diff again.");
  return review;
}
