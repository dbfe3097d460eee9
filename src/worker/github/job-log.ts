/** Extracts the part that explains a failure from the log of a job of GitHub Actions. */
import { stripVTControlCharacters } from "node:util";
import { tail } from "../../protocol/text.ts";

const EXCERPT_LIMIT = 3_000;

const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;

/** The end of the step that failed, without timestamps, colours or the runner's markers. */
export function endOfFailedStep(log: string): string {
  const lines = log.split(/\r?\n/).map((line) => line.replace(TIMESTAMP, ""));
  // The steps after the last error only upload reports and clean up.
  const end = lines.findLastIndex((line) => line.startsWith("##[error]"));
  const untilError = end === -1 ? lines : lines.slice(0, end + 1);
  // The runner opens each step with this marker. An earlier step can have the first error, and is then included.
  const firstError = untilError.findIndex((line) => line.startsWith("##[error]"));
  const start = untilError.findLastIndex((line, index) => index < firstError && line.startsWith("##[group]Run "));
  const text = untilError
    .slice(Math.max(start, 0))
    .filter((line) => line !== "##[endgroup]")
    .map((line) => stripVTControlCharacters(line).replace(/^##\[\w+\]/, ""))
    .join("\n")
    .trim();
  if (text.length <= EXCERPT_LIMIT) return text;
  // The excerpt starts at a line or a word, because a secret that was cut in two could no longer be found and hidden.
  const excerpt = tail(text, EXCERPT_LIMIT + 1);
  const lineBreak = excerpt.indexOf("\n");
  const isNear = lineBreak !== -1 && lineBreak < EXCERPT_LIMIT / 4;
  return isNear ? excerpt.slice(lineBreak + 1) : excerpt.replace(/^\S*\s?/, "");
}
