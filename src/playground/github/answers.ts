/** Renders the stand-in's records in the formats of GitHub's REST API. */
import type { Check, NewComment, Stamp, StoredPull } from "./store.ts";

/** All checks of a commit are jobs of one workflow run, which has this check suite. */
const CHECK_SUITE_ID = 1;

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

export function checkRunJson(repository: string, { id, name, conclusion, time }: Check): object {
  return {
    id,
    name,
    status: conclusion ? "completed" : "in_progress",
    conclusion,
    completed_at: conclusion && time,
    html_url: `https://github.com/${repository}/actions/runs/1/job/${id}`,
    output: { title: null, summary: null },
    app: { slug: "github-actions" },
    check_suite: { id: CHECK_SUITE_ID },
  };
}

export function workflowRunJson(checks: readonly Check[]): object {
  const isFinished = checks.every(({ conclusion }) => conclusion !== null);
  return { id: 1, check_suite_id: CHECK_SUITE_ID, status: isFinished ? "completed" : "in_progress" };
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
