/** Finds and hides the secrets in a git patch. Every line keeps its place, so the line numbers stay true. */
import { HIDDEN_FLAG, isFlaggedLine } from "../../protocol/hidden.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { findKnown } from "./known.ts";
import { scanText } from "./scan.ts";
import { mergeSpans, replaceSpans, type Span, spansByPart } from "./spans.ts";

const HUNK_HEADER = /^@@ -\S+ \+(\d+)\S* @@/;
/** git ends a hunk's header with the start of an earlier line, which may be one from the middle of a key. */
const ENCODED_HEADING = /(?<=^@@ -\S+ \+\S+ @@ )(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{12,}={0,2}\W*$/;

interface ScannedPatch {
  /** Each line without its sign. */
  readonly contents: readonly string[];
  /** "+", "-" or " " for a line of a hunk, and "" for any other line. */
  readonly signs: readonly string[];
  /** By the index of the line. */
  readonly spans: ReadonlyMap<number, readonly Span[]>;
}

/** The signs are taken off first, so that a secret of several lines looks as it does in its file. */
async function scanPatch(patch: string): Promise<ScannedPatch> {
  const [contents, signs] = [patch.split("\n"), [] as string[]];
  let isInHunks = false;
  for (const [index, line] of contents.entries()) {
    isInHunks = line.startsWith("@@ ") || (isInHunks && !line.startsWith("diff --git "));
    const sign = isInHunks && /^[-+ ]/.test(line) ? line.charAt(0) : "";
    signs.push(sign);
    contents[index] = line.slice(sign.length);
  }
  return { contents, signs, spans: spansByPart(contents, "\n", await scanText(contents.join("\n"))) };
}

/** Each added line in which something is hidden ends in `HIDDEN_FLAG`. */
export async function hideInPatch(patch: string): Promise<string> {
  const { contents, signs, spans } = await scanPatch(patch);
  const lines = contents.map((content, index) => {
    const [sign = "", found] = [signs[index], spans.get(index)];
    const hidden = found ? replaceSpans(content, found) : content;
    if (sign === "") return hidden.startsWith("@@ ") ? hidden.replace(ENCODED_HEADING, "") : hidden;
    return sign + (found && sign === "+" ? hidden.replace(/\r?$/, `${HIDDEN_FLAG}$&`) : hidden);
  });
  return lines.join("\n");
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

export interface AddedSecret {
  readonly path: string;
  readonly line: number;
  readonly value: string;
}

/** The secrets in the added lines of a patch. */
export async function findAddedInPatch(patch: string): Promise<AddedSecret[]> {
  const { contents, signs, spans } = await scanPatch(patch);
  const added: AddedSecret[] = [];
  let [path, line] = ["", 0];
  for (const [index, content] of contents.entries()) {
    const sign = signs[index];
    if (sign === "" && content.startsWith("+++ ")) path = displayPath(content.slice(4).replace(/\t$/, "")).slice(2);
    if (sign === "") line = Number(HUNK_HEADER.exec(content)?.[1] ?? line);
    for (const [start, end] of (sign === "+" && spans.get(index)) || [])
      added.push({ path, line, value: content.slice(start, end) });
    if (sign === "+" || sign === " ") line++;
  }
  return added;
}
