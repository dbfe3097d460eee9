/** Renders the stand-in's records in the formats of GitHub's REST API. */
import type { Check, NewComment, Stamp, StoredPull } from "./store.ts";

/** All checks are jobs of this one workflow. */
const WORKFLOW = { workflow_id: 1, name: "CI", event: "pull_request" };

export function pullJson(pull: StoredPull, head: string): object {
  const onLines = pull.comments.filter(({ path }) => path !== undefined).length;
  return {
    number: pull.number,
    html_url: pull.url,
    title: pull.title,
    body: pull.body,
    state: pull.state === "open" ? "open" : "closed",
    merged: pull.state === "merged",
    // GitHub gives this value until it has tried the merge in the background.
    mergeable_state: "unknown",
    closed_at: pull.closedAt,
    base: { ref: pull.base },
    head: { ref: pull.branch, sha: head },
    comments: pull.comments.length - onLines,
    review_comments: onLines,
  };
}

export function commentJson(pull: StoredPull, comment: NewComment & Stamp): object {
  const { id, time, path, line = null } = comment;
  const anchor = path === undefined ? `issuecomment-${id}` : `discussion_r${id}`;
  const place = path !== undefined && { path, line, original_line: line };
  return { ...authoredJson(comment), created_at: time, html_url: `${pull.url}#${anchor}`, ...place };
}

export function approvalJson(pull: StoredPull, approval: NewComment & Stamp): object {
  const link = `${pull.url}#pullrequestreview-${approval.id}`;
  return { ...authoredJson(approval), state: "APPROVED", submitted_at: approval.time, html_url: link };
}

function authoredJson({ id, author, body, isByOutsider }: NewComment & Stamp): object {
  return { id, body, user: { login: author }, author_association: isByOutsider ? "NONE" : "COLLABORATOR" };
}

export function jobJson(repository: string, { id, run, name, conclusion, time }: Check): object {
  return {
    id,
    name,
    status: conclusion ? "completed" : "in_progress",
    conclusion,
    completed_at: conclusion && time,
    html_url: `https://github.com/${repository}/actions/runs/${run}/job/${id}`,
  };
}

export function checkRunJson(repository: string, check: Check): object {
  return {
    ...jobJson(repository, check),
    output: { title: null, summary: null },
    app: { slug: "github-actions" },
    check_suite: { id: check.run },
  };
}

export function workflowRunJson(repository: string, id: number, checks: readonly Check[]): object {
  const conclusions = checks.map(({ conclusion }) => conclusion);
  const conclusion = ([null, "failure", "cancelled", "success"] as const).find((each) => conclusions.includes(each));
  return {
    ...WORKFLOW,
    id,
    check_suite_id: id,
    status: conclusion ? "completed" : "in_progress",
    conclusion,
    updated_at: checks.at(-1)?.time,
    html_url: `https://github.com/${repository}/actions/runs/${id}`,
  };
}

/** Surrounds a check's output with what GitHub's runner adds to it. */
export function jobLog({ name, conclusion, log, time }: Check): string {
  const lines = [
    `Complete job name: ${name}`,
    `##[group]Run ${name}`,
    "##[endgroup]",
    ...log.trimEnd().split("\n"),
    ...(conclusion === "failure" ? ["##[error]Process completed with exit code 1."] : []),
    "Cleaning up orphan processes",
  ];
  return `\uFEFF${lines.map((line) => `${time} ${line}\n`).join("")}`;
}
