/** The routes of GitHub's REST API that the worker calls. Any other request, GraphQL included, gets a 404. */
import { type Context, Hono } from "hono";
import * as v from "valibot";
import {
  type Check,
  type NewComment,
  type Permission,
  Refusal,
  type Stamp,
  type Store,
  type StoredPull,
} from "./store.ts";

const REPOSITORY = "/repos/:owner/:name";

const newPullSchema = v.object({
  title: v.string(),
  body: v.optional(v.string(), ""),
  base: v.string(),
  head: v.string(),
  head_repo: v.optional(v.string()),
});
const mergeSchema = v.object({
  sha: v.optional(v.string()),
  merge_method: v.optional(v.picklist(["merge", "squash", "rebase"]), "merge"),
});

export function createApi(store: Store, token: string): Hono {
  const repositoryOf = (c: Context): string => {
    const fullName = `${c.req.param("owner")}/${c.req.param("name")}`;
    if (!store.repositories.has(fullName)) throw new Refusal(404, "Not Found");
    return fullName;
  };
  const pullOf = (c: Context): StoredPull => {
    const pull = store.find(Number(c.req.param("number")));
    if (pull.repository !== repositoryOf(c)) throw new Refusal(404, "Not Found");
    return pull;
  };
  const render = (pull: StoredPull): object => pullJson(pull, store.headOf(pull));
  const checksOf = (sha: string | undefined): Check[] => store.checks.filter(({ commit }) => commit === sha);
  const requirePermission = (c: Context, permission: Permission): void => {
    if (store.deniedPermissions.get(repositoryOf(c))?.includes(permission))
      throw new Refusal(403, "Resource not accessible by personal access token");
  };
  const comments = (c: Context, isOnLine: boolean): Response => {
    const pull = pullOf(c);
    const chosen = pull.comments.filter(({ path }) => (path !== undefined) === isOnLine);
    return page(
      c,
      chosen.map((comment) => commentJson(pull, comment)),
    );
  };

  const app = new Hono();
  app.onError((error) => {
    const { status, errors } = error instanceof Refusal ? error : { status: 500, errors: [] };
    return Response.json({ message: error.message, ...(errors.length > 0 && { errors }) }, { status });
  });
  app.notFound(() => Response.json({ message: "Not Found" }, { status: 404 }));
  app.use("/repos/*", async (c, next) => {
    if (c.req.header("authorization")?.split(" ")[1] !== token) throw new Refusal(401, "Bad credentials");
    await next();
  });

  app.get(REPOSITORY, (c) => {
    const repository = repositoryOf(c);
    return Response.json({
      full_name: repository,
      allow_merge_commit: store.allows(repository, "merge"),
      allow_squash_merge: store.allows(repository, "squash"),
      allow_rebase_merge: store.allows(repository, "rebase"),
    });
  });
  app.get(`${REPOSITORY}/pulls`, (c) =>
    page(c, store.openPulls(repositoryOf(c), c.req.query("head") ?? "").map(render)),
  );
  app.post(`${REPOSITORY}/pulls`, async (c) => {
    const { head, head_repo: fork, ...fields } = v.parse(newPullSchema, await c.req.json());
    const [branch = "", owner = c.req.param("owner")] = head.split(":").reverse();
    const headRepository = fork ?? `${owner}/${c.req.param("name")}`;
    const pull = store.create({ ...fields, repository: repositoryOf(c), headRepository, branch });
    return Response.json(render(pull), { status: 201 });
  });
  app.get(`${REPOSITORY}/pulls/:number`, (c) => Response.json(render(pullOf(c))));
  app.put(`${REPOSITORY}/pulls/:number/merge`, async (c) => {
    const { sha, merge_method: method } = v.parse(mergeSchema, await c.req.json());
    store.merge(pullOf(c), method, sha);
    return Response.json({ merged: true });
  });

  app.get(`${REPOSITORY}/issues/:number/comments`, (c) => comments(c, false));
  app.get(`${REPOSITORY}/pulls/:number/comments`, (c) => comments(c, true));
  app.get(`${REPOSITORY}/pulls/:number/reviews`, (c) => {
    const pull = pullOf(c);
    return page(
      c,
      pull.approvals.map((approval) => approvalJson(pull, approval)),
    );
  });

  app.get(`${REPOSITORY}/commits/:sha/status`, (c) => {
    requirePermission(c, "statuses");
    return page(c, [], "statuses");
  });
  app.get(`${REPOSITORY}/commits/:sha/check-runs`, (c) => {
    requirePermission(c, "checks");
    const runs = checksOf(c.req.param("sha")).map((check) => checkRunJson(repositoryOf(c), check));
    return page(c, runs, "check_runs");
  });
  app.get(`${REPOSITORY}/commits/:sha/check-suites`, (c) => {
    requirePermission(c, "checks");
    const queued = store.withSlowService.has(repositoryOf(c)) ? [{ status: "queued", latest_check_runs_count: 0 }] : [];
    return page(c, queued, "check_suites");
  });
  app.get(`${REPOSITORY}/actions/runs`, (c) => {
    requirePermission(c, "actions");
    const byRun = Map.groupBy(checksOf(c.req.query("head_sha")), ({ run }) => run);
    const runs = [...byRun].map(([id, checks]) => workflowRunJson(repositoryOf(c), id, checks));
    return page(c, runs, "workflow_runs");
  });
  app.get(`${REPOSITORY}/actions/runs/:id/jobs`, (c) => {
    requirePermission(c, "actions");
    const checks = store.checks.filter(({ run }) => run === Number(c.req.param("id")));
    const jobs = checks.map((check) => jobJson(repositoryOf(c), check));
    return page(c, jobs, "jobs");
  });
  // GitHub redirects to a storage host for the log itself.
  app.get(`${REPOSITORY}/actions/jobs/:id/logs`, (c) => c.redirect(`https://logs.invalid/logs/${c.req.param("id")}`));
  app.get("/logs/:id", (c) => {
    const check = store.checks.find(({ id }) => id === Number(c.req.param("id")));
    if (!check?.log) throw new Refusal(404, "Not Found");
    return c.text(jobLog(check));
  });
  return app;
}

/** Answers with the requested page of a list, and links to the next. With `field`, the list is inside an object. */
function page(c: Context, items: readonly object[], field?: string): Response {
  const size = Math.min(Number(c.req.query("per_page") ?? 30), 100);
  const number = Number(c.req.query("page") ?? 1);
  const chosen = items.slice((number - 1) * size, number * size);
  const next = new URL(c.req.url);
  next.protocol = "https:";
  next.searchParams.set("page", String(number + 1));
  const headers = number * size < items.length ? { link: `<${next.href}>; rel="next"` } : undefined;
  return Response.json(field ? { total_count: items.length, [field]: chosen } : chosen, { headers });
}

// Renders the stand-in's records in the formats of GitHub's REST API.

/** All checks are jobs of this one workflow. */
const WORKFLOW = { workflow_id: 1, name: "CI", event: "pull_request" };

function pullJson(pull: StoredPull, head: string): object {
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

function commentJson(pull: StoredPull, comment: NewComment & Stamp): object {
  const { id, time, path, line = null } = comment;
  const anchor = path === undefined ? `issuecomment-${id}` : `discussion_r${id}`;
  const place = path !== undefined && { path, line, original_line: line };
  return { ...authoredJson(comment), created_at: time, html_url: `${pull.url}#${anchor}`, ...place };
}

function approvalJson(pull: StoredPull, approval: NewComment & Stamp): object {
  const link = `${pull.url}#pullrequestreview-${approval.id}`;
  return { ...authoredJson(approval), state: "APPROVED", submitted_at: approval.time, html_url: link };
}

function authoredJson({ id, author, body, isByOutsider }: NewComment & Stamp): object {
  return { id, body, user: { login: author }, author_association: isByOutsider ? "NONE" : "COLLABORATOR" };
}

function jobJson(repository: string, { id, run, name, conclusion, time }: Check): object {
  return {
    id,
    name,
    status: conclusion ? "completed" : "in_progress",
    conclusion,
    completed_at: conclusion && time,
    html_url: `https://github.com/${repository}/actions/runs/${run}/job/${id}`,
  };
}

function checkRunJson(repository: string, check: Check): object {
  return {
    ...jobJson(repository, check),
    output: { title: null, summary: null },
    app: { slug: "github-actions" },
    check_suite: { id: check.run },
  };
}

function workflowRunJson(repository: string, id: number, checks: readonly Check[]): object {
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
function jobLog({ name, conclusion, log, time }: Check): string {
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
