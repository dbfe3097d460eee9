/** Reads what GitHub reports of a commit's checks, as far as gh's token may see it. */
import {
  type CheckReports,
  type CheckRun,
  checkRunSchema,
  type CheckSource,
  checkSuiteSchema,
  jobSchema,
  type Pull,
  statusSchema,
  type WorkflowRun,
  workflowRunSchema,
} from "./activity.ts";
import { nullIfDenied, type RepositoryApi } from "./api.ts";
import { ACTIONS_APP, latestWorkflowRuns, stateOf } from "./checks.ts";

export const NO_CHECKS: CheckReports = { checkRuns: [], statuses: [], workflowRuns: [], hidden: [] };

export async function readChecks(api: RepositoryApi, head: string): Promise<CheckReports> {
  // The runs are read first, so that a run which counts as finished has all its checks in the next answer.
  const runs = await nullIfDenied(api.list(`/actions/runs?head_sha=${head}`, workflowRunSchema, "workflow_runs"));
  const checkRuns = await nullIfDenied(api.list(`/commits/${head}/check-runs`, checkRunSchema, "check_runs"));
  const statuses = await readStatuses(api, head);
  const hidden: CheckSource[] = [];
  if (!checkRuns) hidden.push("checks");
  if (!statuses) hidden.push("statuses");
  if (!checkRuns && !runs) hidden.push("actions");
  return {
    checkRuns: checkRuns ?? (await readJobs(api, runs ?? [])),
    statuses: statuses ?? [],
    workflowRuns: runs ?? [],
    hidden,
  };
}

/**
 * Whether a service is expected to report on the pull request, and has not begun to. GitHub queues a check suite for each
 * app at once. A service that sets statuses has no suite, and is known only from the base branch.
 */
export async function isServiceExpected(api: RepositoryApi, pull: Pull, { statuses }: CheckReports): Promise<boolean> {
  const suites = await nullIfDenied(
    api.list(`/commits/${pull.head.sha}/check-suites`, checkSuiteSchema, "check_suites"),
  );
  if (suites?.some((suite) => suite.status !== "completed" && suite.latest_check_runs_count === 0)) return true;
  const onBase = pull.base?.sha ? await readStatuses(api, pull.base.sha) : null;
  return (onBase ?? []).some(({ context }) => !statuses.some((status) => status.context === context));
}

function readStatuses(api: RepositoryApi, commit: string): Promise<CheckReports["statuses"] | null> {
  return nullIfDenied(api.list(`/commits/${commit}/status`, statusSchema, "statuses"));
}

/** A fine-grained token cannot read check runs, but Actions lists the same jobs. Only those of a failed run are needed. */
async function readJobs(api: RepositoryApi, runs: readonly WorkflowRun[]): Promise<CheckRun[]> {
  const checks: CheckRun[] = [];
  for (const run of latestWorkflowRuns(runs).filter(({ conclusion }) => stateOf(conclusion) === "failed")) {
    const shared = { app: { slug: ACTIONS_APP }, check_suite: { id: run.check_suite_id ?? 0 } };
    for (const job of await api.list(`/actions/runs/${run.id}/jobs`, jobSchema, "jobs"))
      checks.push({ ...job, ...shared, output: { title: "", summary: "" } });
  }
  return checks;
}
