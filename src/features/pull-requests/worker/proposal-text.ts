/** Decides the parts of a pull request's text and of its branch's name that no model writes. */
import type { CheckStatus } from "../../checks/worker/api.ts";

const BRANCH_LENGTH = 50;

/** For example, `12-fix-the-expiry` for "fix: Fix the expiry" and issue 12. */
export function branchNameFor(title: string, issueNumber?: number): string {
  const words = title
    .replace(/^\w+(\([^)]*\))?!?: /, "")
    .normalize("NFKD")
    .replace(/(?<=[a-z])\p{M}+|['’]/giu, "")
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  const name = Array.from([issueNumber ?? [], words ?? "changes"].flat().join("-"));
  if (name.length <= BRANCH_LENGTH) return name.join("");
  return name
    .slice(0, BRANCH_LENGTH + 1)
    .join("")
    .replace(/-[^-]*$/, "");
}

/** Turns a name as people type it into one that git is likely to take. */
export function tidyBranchName(typed: string): string {
  return typed
    .trim()
    .replace(/^refs\/heads\//, "")
    .replace(/\s*\/\s*/g, "/")
    .replace(/\s+/g, "-");
}

const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template(\.\w+|\/[^/]+\.md)?$/i;

/** GitHub prefers a single file to a folder of templates, and looks in `.github`, then the top folder, then `docs`. */
export function chooseTemplate(paths: readonly string[]): string | undefined {
  const rank = (path: string): number =>
    (/template\/(?!(default|general)\.md$)/i.test(path) ? 6 : /template\//i.test(path) ? 3 : 0) +
    (/^\.github\//i.test(path) ? 0 : /^docs\//i.test(path) ? 2 : 1);
  return paths
    .filter((path) => TEMPLATE.test(path))
    .sort((a, b) => rank(a) - rank(b))
    .at(0);
}

/** Splits what the model has written. Models often label the first line, or make it a heading. */
export function splitProposal(text: string): { readonly title: string; readonly description: string } {
  const [first = "", ...rest] = text.trim().split(/\r?\n/);
  const title = first.replace(/^(#+ +)?(\**title\**:\** *)?/i, "").replace(/^\*\*(.*)\*\*$/, "$1");
  return { title: title.trim(), description: rest.join("\n").trim() };
}

/** The line that makes GitHub close the issue. It is empty if the description has one already. */
export function closingLine(description: string, reference: string, number: number): string {
  const visible = description.replace(/<!--.*?-->/gs, "");
  const closes = new RegExp(`\\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? +#${number}\\b`, "i");
  return reference === `#${number}` && closes.test(visible) ? "" : `Closes ${reference}`;
}

/**
 * What tiller saw of the project's check. It names the commit, so that it stays true after later pushes. With
 * `hasOtherFiles`, the folder had changes that are not in that commit.
 */
export function checkLine(status: CheckStatus, commit: string, hasOtherFiles: boolean): string {
  if (status.kind === "none") return "";
  const [command, id] = [codeSpan(status.command), commit.slice(0, 7)];
  if (hasOtherFiles || status.kind === "outdated" || status.kind === "unchecked")
    return `⚠ ${command} has not been run on the files of ${id}.`;
  return status.kind === "passed"
    ? `✓ ${command} passed on the files of ${id}.`
    : `✕ ${command} failed on the files of ${id}.`;
}

function codeSpan(text: string): string {
  const fence = "`".repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  const padding = fence.length > 1 ? " " : "";
  return fence + padding + text.replace(/\s+/g, " ").trim() + padding + fence;
}
