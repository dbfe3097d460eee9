/** Finds and hides the secrets in a git patch. Every line keeps its place, so the line numbers stay true. */
import { inflateSync } from "node:zlib";
import { HIDDEN, HIDDEN_FLAG, isFlaggedLine } from "../../protocol/hidden.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { findKnown } from "./known.ts";
import { hasSecret, scanText } from "./scan.ts";
import { mergeSpans, replaceSpans, type Span, spansByPart } from "./spans.ts";
import { decodeText } from "./text-files.ts";

const HUNK_HEADER = /^@@ -\S+ \+(\d+)\S* @@/;
/** git ends a hunk's header with the start of an earlier line, which may be one from the middle of a key. */
const ENCODED_HEADING = /(?<=^@@ -\S+ \+\S+ @@ )(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{12,}={0,2}\W*$/;
const BINARY_DATA = /^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:[A-Za-z]\S+\n)+\n?)+/gm;
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const INFLATED_LIMIT = 32 * 1024 * 1024;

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
  const searched: string[] = [];
  let section: "header" | "hunks" | "binary" = "header";
  for (const [index, line] of contents.entries()) {
    if (line.startsWith("diff --git ")) section = "header";
    else if (line.startsWith("@@ ")) section = "hunks";
    else if (line === "GIT binary patch") section = "binary";
    const sign = section === "hunks" && /^[-+ ]/.test(line) ? line.charAt(0) : "";
    signs.push(sign);
    searched.push(section === "binary" ? "" : (contents[index] = line.slice(sign.length)));
  }
  return { contents, signs, spans: spansByPart(searched, "\n", await scanText(searched.join("\n"))) };
}

/** Each added line in which something is hidden ends in `HIDDEN_FLAG`. */
export async function hideInPatch(patch: string): Promise<string> {
  const { contents, signs, spans } = await scanPatch(await withoutSecretBinaries(patch));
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

/**
 * A patch has the whole of a binary file, compressed, and git takes a text file for one if an attribute says so or if it
 * is in UTF-16. Such data cannot be altered, so it is left out if it has a secret.
 */
async function withoutSecretBinaries(patch: string): Promise<string> {
  const spans: Span[] = [];
  for (const { 0: data, index } of patch.matchAll(BINARY_DATA)) {
    const sides = data.split(/^(?:literal|delta) \d+\n/m).slice(1);
    const texts = sides.map(inflateSide).map((bytes) => decodeText(bytes)?.text ?? bytes.toString("latin1"));
    if (await hasSecret(texts.join("\n"))) spans.push([index, index + data.length]);
  }
  return replaceSpans(patch, spans, () => `Binary files differ: ${HIDDEN}\n`);
}

/** Each line is a letter that gives its number of bytes, and then five characters for every four bytes. */
function inflateSide(lines: string): Buffer {
  const bytes = Buffer.alloc(lines.length);
  let length = 0;
  for (const line of lines.split("\n")) {
    for (let at = 1; at + 5 <= line.length; at += 5) {
      let value = 0;
      for (let digit = at; digit < at + 5; digit++) value = value * 85 + BASE85.indexOf(line.charAt(digit));
      length = bytes.writeUInt32BE(value >>> 0, length);
    }
  }
  try {
    return inflateSync(bytes.subarray(0, length), { maxOutputLength: INFLATED_LIMIT });
  } catch {
    return Buffer.alloc(0);
  }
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
