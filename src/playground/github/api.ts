/** The routes of GitHub's API that the worker calls. Any other request gets a 404. */
import { type Context, Hono } from "hono";
import * as v from "valibot";
import {
  checkRunJson,
  commentJson,
  issueJson,
  jobJson,
  jobLog,
  pullJson,
  repositoryJson,
  reviewJson,
  workflowRunJson,
} from "./json.ts";
import {
  type Check,
  isPull,
  type Permission,
  Refusal,
  type Store,
  type StoredIssue,
  type StoredPull,
} from "./store.ts";

const REPOSITORY = "/repos/:owner/:name";
/** The account that gh is logged in to. */
const LOGIN = "you";

const newPullSchema = v.object({
  title: v.string(),
  body: v.optional(v.string(), ""),
  base: v.string(),
  head: v.string(),
  head_repo: v.optional(v.string()),
  draft: v.optional(v.boolean(), false),
});
const editSchema = v.object({ title: v.optional(v.string()), body: v.optional(v.string()) });
const readySchema = v.object({
  query: v.pipe(v.string(), v.includes("markPullRequestReadyForReview")),
  variables: v.object({ id: v.string() }),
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
  const issueOf = (c: Context): StoredIssue => {
    const issue = store.findIssue(Number(c.req.param("number")));
    if (issue.repository !== repositoryOf(c)) throw new Refusal(404, "Not Found");
    requirePermission(c, isPull(issue) ? "pulls" : "issues");
    return issue;
  };
  const pullOf = (c: Context): StoredPull => store.find(issueOf(c).number);
  /** The newest first. */
  const listed = (c: Context): StoredIssue[] => {
    const wanted = c.req.query("state") ?? "open";
    const isWanted = ({ state }: StoredIssue): boolean =>
      wanted === "all" || (state === "open") === (wanted === "open");
    return store.issues.filter((issue) => issue.repository === repositoryOf(c) && isWanted(issue)).reverse();
  };
  const render = (pull: StoredPull): object => pullJson(store, pull);
  const checksOf = (sha: string | undefined): Check[] => store.checks.filter(({ commit }) => commit === sha);
  const requirePermission = (c: Context, permission: Permission): void => {
    if (store.deniedPermissions.get(repositoryOf(c))?.includes(permission))
      throw new Refusal(403, "Resource not accessible by personal access token");
  };
  const comments = (c: Context, isOnLine: boolean): Response => {
    const issue = isOnLine ? pullOf(c) : issueOf(c);
    const chosen = issue.comments.filter(({ path }) => (path !== undefined) === isOnLine);
    return page(
      c,
      chosen.map((comment) => commentJson(issue, comment)),
    );
  };

  const app = new Hono();
  app.onError((error) => {
    const { status, errors } = error instanceof Refusal ? error : { status: 500, errors: [] };
    return Response.json({ message: error.message, ...(errors.length > 0 && { errors }) }, { status });
  });
  app.notFound(() => Response.json({ message: "Not Found" }, { status: 404 }));
  app.use(async (c, next) => {
    const isPublic = c.req.path.startsWith("/logs/");
    if (!isPublic && c.req.header("authorization")?.split(" ")[1] !== token) throw new Refusal(401, "Bad credentials");
    await next();
  });

  app.get(REPOSITORY, (c) => {
    const repository = repositoryOf(c);
    return Response.json({
      ...repositoryJson(store, repository),
      permissions: { pull: true, push: !store.deniedPermissions.get(repository)?.includes("push") },
      allow_merge_commit: store.allows(repository, "merge"),
      allow_squash_merge: store.allows(repository, "squash"),
      allow_rebase_merge: store.allows(repository, "rebase"),
    });
  });
  app.get(`${REPOSITORY}/issues`, (c) => {
    requirePermission(c, "issues");
    return page(c, listed(c).map(issueJson));
  });
  app.get(`${REPOSITORY}/issues/:number`, (c) => Response.json(issueJson(issueOf(c))));
  app.get(`${REPOSITORY}/pulls`, (c) => {
    requirePermission(c, "pulls");
    const head = c.req.query("head");
    return page(c, (head ? store.openPulls(repositoryOf(c), head) : listed(c).filter(isPull)).map(render));
  });
  app.post(`${REPOSITORY}/pulls`, async (c) => {
    const { head, head_repo: sibling, draft: isDraft, ...fields } = v.parse(newPullSchema, await c.req.json());
    const [branch = "", owner = c.req.param("owner")] = head.split(":").reverse();
    const fork = sibling ?? `${owner}/${c.req.param("name")}`;
    const pull = store.create(repositoryOf(c), { ...fields, author: LOGIN, fork, branch, isDraft });
    return Response.json(render(pull), { status: 201 });
  });
  app.get(`${REPOSITORY}/pulls/:number`, (c) => Response.json(render(pullOf(c))));
  app.patch(`${REPOSITORY}/pulls/:number`, async (c) =>
    Response.json(render(Object.assign(pullOf(c), v.parse(editSchema, await c.req.json())))),
  );
  app.get(`${REPOSITORY}/pulls/:number/files`, (c) => {
    const pull = pullOf(c);
    const range = [pull.repository, pull.base, store.headOf(pull)] as const;
    const paths = store.repositories.changedFiles(...range);
    return page(
      c,
      paths.map((filename) => ({ filename, patch: store.repositories.patch(...range, filename) })),
    );
  });
  app.put(`${REPOSITORY}/pulls/:number/merge`, async (c) => {
    const { sha, merge_method: method } = v.parse(mergeSchema, await c.req.json());
    store.merge(pullOf(c), method, sha);
    return Response.json({ merged: true });
  });

  app.post("/graphql", async (c) => {
    const { variables } = v.parse(readySchema, await c.req.json());
    store.find(Number(variables.id.replace("PR_", ""))).isDraft = false;
    return Response.json({ data: { markPullRequestReadyForReview: { pullRequest: { isDraft: false } } } });
  });

  app.get(`${REPOSITORY}/issues/:number/comments`, (c) => comments(c, false));
  app.get(`${REPOSITORY}/pulls/:number/comments`, (c) => comments(c, true));
  app.get(`${REPOSITORY}/pulls/:number/reviews`, (c) => {
    const pull = pullOf(c);
    return page(
      c,
      pull.reviews.map((review) => reviewJson(pull, review)),
    );
  });

  app.get(`${REPOSITORY}/commits/:ref`, (c) => {
    const sha = store.repositories.resolve(repositoryOf(c), c.req.param("ref"));
    if (sha === undefined) throw new Refusal(422, `No commit found for SHA: ${c.req.param("ref")}`);
    return Response.json({ sha });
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
