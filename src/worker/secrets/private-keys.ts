/**
 * Finds the lines of private keys. A scanner needs a whole key, but a thread mostly sees a part of one: a hunk of a
 * diff, the end of a command's output, or what has been printed so far. Each line may also have a prefix, such as a line
 * number, or be part of a string in code. Only the key's characters are reported, so nothing else can hide among them.
 */
import type { Span } from "./spans.ts";

const MARKER =
  /-{4,5} ?(BEGIN|END) ?[A-Z\d ]{0,30}(?:PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}|Private-Lines: \d+/g;
/** How the usual formats start in base64: OpenSSH, PKCS #1, PKCS #8, SEC 1, and a whole PEM file. */
const ENCODED_START =
  /(?:b3BlbnNzaC1rZXktdjE|MII[A-Za-z\d+/]{3}IBA(?:AK|DAN)|MC4CAQAwBQYDK2V|MHcCAQEE|MIGHAgEAMB|LS0tLS1CRUdJTi)[A-Za-z\d+/]{24,}={0,2}/g;
/** Two lines of the width that PEM or OpenSSH uses. The first character may be the plus sign of a diff. */
const FULL_LINES =
  /(?:^|[^A-Za-z\d+/])([A-Za-z\d+/]{64}(?:[A-Za-z\d+/]{6})?\+?[A-Za-z\d/]?)\r?\n[^A-Za-z\n]{0,12}[A-Za-z\d+/]{64}(?:[A-Za-z\d+/]{6})?(?![A-Za-z\d+/=])/g;
/** A real line break, an escaped one, or the space that replaces one when a key is printed on one line. */
const LINE_BREAK = /\r?\n|\\{1,4}(?:r\\{1,4})?n| (?<=[A-Za-z\d+/]{40} )/g;
const HEADER = /(Proc-Type|DEK-Info|Version|Comment): /;
/** No key is longer than this. */
const REACH = 32_000;

interface Line {
  readonly span: Span;
  /** The last characters of the line that could be base64. It is empty if they are followed by other text. */
  readonly run: string;
  /** The letters before the run, such as those of the file name that grep prints. */
  readonly prefix: string;
}

export function findPrivateKeys(text: string): Span[] {
  const spans: Span[][] = [];
  for (const { 0: marker, 1: side, index } of text.matchAll(MARKER))
    spans.push(side === "END" ? bodyBefore(text, index) : bodyAfter(text, index + marker.length));
  // A search for the next start resumes after the lines that were just taken, so that none is examined twice.
  let taken = 0;
  for (const { 0: run, index } of text.matchAll(ENCODED_START)) {
    const isPem = run.startsWith("LS0t");
    if (isPem && !Buffer.from(run.slice(0, 64), "base64").includes("PRIVATE KEY")) continue;
    spans.push([[index, index + run.length]], index < taken || run.length > 76 ? [] : bodyAfter(text, index));
    taken = Math.max(taken, spans.at(-1)?.at(-1)?.[1] ?? 0);
  }
  taken = 0;
  for (const { 1: run = "", index } of text.matchAll(FULL_LINES)) {
    if (index < taken) continue;
    const start = text.indexOf(run, index);
    const body = bodyAfter(text, start);
    taken = body.at(-1)?.[1] ?? 0;
    if (/[g-z]/.test(run) && /[G-Z]/.test(run) && !isInOtherBlock(text, start, taken)) spans.push(body);
  }
  return spans.flat();
}

/** Certificates, public keys and signatures have such lines too, and are no secrets. A private key's marker finds its own. */
function isInOtherBlock(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - REACH), start);
  return (
    before.lastIndexOf("-----BEGIN ") > before.lastIndexOf("-----END ") || /-----END /.test(text.slice(end, end + 60))
  );
}

function bodyAfter(text: string, start: number): Span[] {
  const window = text.slice(start, start + REACH);
  const next = window.search(/----|Private-/);
  return bodyOf(linesOf(next < 0 ? window : window.slice(0, next), start));
}

function bodyBefore(text: string, end: number): Span[] {
  const from = Math.max(0, end - REACH);
  const previous = text.slice(from, end).lastIndexOf("----");
  const start = previous < 0 ? from : from + previous + 4;
  return bodyOf([...linesOf(text.slice(start, end), start)].reverse());
}

/** Leaves out headers, and lines without a letter, such as a blank one or a quote that closes a string. */
function* linesOf(text: string, offset: number): Generator<Line> {
  let start = 0;
  for (const { 0: lineBreak, index: end } of `${text}\n`.matchAll(LINE_BREAK)) {
    const line = text.slice(start, end);
    if (/[A-Za-z=]/.test(line) && !HEADER.test(line)) yield readLine(line, offset + start);
    start = end + lineBreak.length;
  }
}

function readLine(text: string, offset: number): Line {
  const isPlain = text.length <= 300;
  const found =
    /[A-Za-z\d+/]{40,}={0,2}/.exec(text) ??
    (isPlain ? /(?<![A-Za-z\d+/])=?[A-Za-z\d+/]+={0,2}(?=([\s"'`][\s"'`,;+\\]*)?$|\.{3} |…)/.exec(text) : null);
  const [run, at] = [found?.[0] ?? "", found?.index ?? 0];
  const prefix = text.slice(0, at).replace(/[^A-Za-z]/g, "");
  return { span: [offset + at, offset + at + run.length], run, prefix };
}

function isLong({ run, prefix }: Line): boolean {
  if (/^[\da-f]{40}$/.test(run)) return false;
  return run.length >= 60 || (run.length >= (prefix === "" ? 16 : 40) && !/^([A-Z]?[a-z]{2,})+$/.test(run));
}

/** `lines` lead away from a marker. A short line belongs to the key only beside a long one: it is the last, or was cut. */
function bodyOf(lines: Iterable<Line>): Span[] {
  const spans: Span[] = [];
  const isShortBeside = ({ run, prefix }: Line, long: Line | null): boolean =>
    run !== "" &&
    !(/^[A-Z]?[a-z]+$/.test(run) && (run.length < 8 || !long)) &&
    (prefix === "" || prefix === long?.prefix);
  let previous: Line | null = null;
  /** The lines before the first long one: the rest of the marker's own line, and a short line. */
  const leading: Line[] = [];
  for (const line of lines) {
    if (isLong(line)) {
      for (const short of leading.splice(0)) if (isShortBeside(short, line)) spans.push(short.span);
      spans.push(line.span);
      previous = line;
    } else if (spans.length === 0) {
      if (leading.push(line) > 3) return [];
    } else if (previous && isShortBeside(line, previous)) {
      spans.push(line.span);
      previous = null;
    } else if (!line.run.startsWith("=")) break;
  }
  const [only] = leading;
  // A key that is being printed may have only the first characters of its first line so far.
  return only && leading.length === 1 && only.run.length >= 8 && isShortBeside(only, null) ? [only.span] : spans;
}
