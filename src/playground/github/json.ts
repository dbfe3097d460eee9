/** Renders the stand-in's records in the formats of GitHub's REST API. */
import {
  type Check,
  isPull,
  type NewComment,
  type Stamp,
  type Store,
  type StoredComment,
  type StoredIssue,
  type StoredPull,
  type StoredReview,
} from "./store.ts";

/** All checks are jobs of this one workflow. */
const WORKFLOW = { workflow_id: 1, name: "CI", event: "pull_request" };

export function repositoryJson(store: Store, fullName: string): object {
  const [login, name] = fullName.split("/");
  return {
    full_name: fullName,
    name,
    owner: { login, type: "User" },
    html_url: `https://github.com/${fullName}`,
    clone_url: `https://github.com/${fullName}.git`,
    ssh_url: `git@github.com:${fullName}.git`,
    default_branch: store.repositories.defaultBranch(fullName),
  };
}

export function issueJson(issue: StoredIssue): object {
  return {
    ...authoredJson(issue),
    number: issue.number,
    html_url: issue.url,
    title: issue.title,
    state: issue.state === "open" ? "open" : "closed",
    labels: [],
    created_at: issue.time,
    closed_at: issue.closedAt,
    comments: issue.comments.filter(({ path }) => path === undefined).length,
    ...(isPull(issue) && { pull_request: { html_url: issue.url } }),
  };
}

export function pullJson(store: Store, pull: StoredPull): object {
  const { repository, headRepository, base } = pull;
  const { repositories } = store;
  const head = store.headOf(pull);
  const hasConflicts = pull.state === "open" && repositories.conflicts(repository, base, head);
  const isBehind = store.requiringUpToDate.has(repository) && repositories.isBehind(repository, base, head);
  return {
    ...issueJson(pull),
    node_id: `PR_${pull.number}`,
    pull_request: undefined,
    merged: pull.state === "merged",
    draft: pull.isDraft,
    maintainer_can_modify: headRepository !== repository && pull.maintainerCanModify,
    // GitHub gives null and "unknown" until it has tried the merge in the background.
    mergeable: hasConflicts ? false : null,
    mergeable_state: hasConflicts ? "dirty" : isBehind ? "behind" : "unknown",
    base: { ref: base, sha: repositories.tip(repository, base), repo: repositoryJson(store, repository) },
    head: {
      ref: pull.branch,
      sha: head,
      repo: repositories.has(headRepository) ? repositoryJson(store, headRepository) : null,
    },
    review_comments: pull.comments.filter(({ path }) => path !== undefined).length,
  };
}

export function commentJson(issue: StoredIssue, comment: StoredComment): object {
  const { id, time, path, line = null, review = null } = comment;
  const anchor = path === undefined ? `issuecomment-${id}` : `discussion_r${id}`;
  const place = path !== undefined && { path, line, original_line: line, pull_request_review_id: review };
  return { ...authoredJson(comment), created_at: time, html_url: `${issue.url}#${anchor}`, ...place };
}

export function reviewJson(pull: StoredPull, review: StoredReview): object {
  const { id, state, time } = review;
  const link = `${pull.url}#pullrequestreview-${id}`;
  return { ...authoredJson(review), state, html_url: link, ...(state !== "PENDING" && { submitted_at: time }) };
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
