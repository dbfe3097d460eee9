/** Where the checks of a commit stand, from its check runs, its statuses and its workflow runs. */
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
import { nullIfDenied, type RepositoryApi } from "./gh.ts";
import { visibleText } from "./visible-text.ts";

type CheckState = "pending" | "passed" | "skipped" | "failed" | "cancelled";

export interface Check {
  /** Identifies this result. A re-run has another. */
  readonly id: string;
  readonly name: string;
  readonly state: CheckState;
  readonly text: string;
  readonly link: string;
  /** When it finished, as an ISO 8601 time in UTC. */
  readonly time: string;
  /** The check suite, which a workflow run's jobs share. */
  readonly suite?: number | undefined;
  /** The job of GitHub Actions that has its log. */
  readonly jobId?: number | undefined;
}

const ACTIONS_APP = "github-actions";

/** By the conclusion of a check or a workflow run, or the state of a status. Any other value means that it is pending. */
const STATES: Readonly<Record<string, CheckState>> = {
  success: "passed",
  neutral: "skipped",
  skipped: "skipped",
  failure: "failed",
  error: "failed",
  timed_out: "failed",
  startup_failure: "failed",
  action_required: "failed",
  cancelled: "cancelled",
  stale: "cancelled",
};

function stateOf(conclusion: string): CheckState {
  return STATES[conclusion] ?? "pending";
}

/** The latest result of each check. GitHub also lists the results that a later run of the workflow has replaced. */
export function currentChecks({ checkRuns, statuses, workflowRuns }: CheckReports): Check[] {
  const latestRuns = latestWorkflowRuns(workflowRuns);
  const fromRuns = latestRuns.flatMap((run): Check[] => {
    const jobs = checkRuns.filter((check) => check.check_suite?.id === run.check_suite_id);
    const isFinished = run.status === "completed";
    // A job that waits for another has no check yet, and neither has a workflow that could not start.
    const isCovered = isFinished ? jobs.length > 0 : jobs.some(({ conclusion }) => conclusion === "");
    if (isCovered) return [];
    const state = isFinished ? stateOf(run.conclusion) : "pending";
    const { name, html_url: link, updated_at: time } = run;
    const text = state === "failed" ? `The workflow ended with "${run.conclusion}", and has no job with a log.` : "";
    return [{ id: `run:${run.id}:${time}`, name, state, text, link, time, suite: run.check_suite_id ?? undefined }];
  });
  const runOf = (check: CheckRun): WorkflowRun | undefined =>
    workflowRuns.find((run) => run.check_suite_id === check.check_suite?.id);
  const isReplaced = (check: CheckRun): boolean => {
    const run = runOf(check);
    // A matrix that is cancelled early has another name than its jobs in the next run.
    if (run && !latestRuns.includes(run) && stateOf(check.conclusion) === "cancelled") return true;
    return checkRuns.some((other) => {
      if (other.id <= check.id || other.name !== check.name || other.app?.slug !== check.app?.slug) return false;
      const otherRun = runOf(other);
      if (run && otherRun) return workflowOf(run) === workflowOf(otherRun);
      // Two workflows can have jobs of the same name. Unlike a re-run, those overlap in time.
      return (other.started_at || other.completed_at) >= check.completed_at || other.conclusion === "";
    });
  };
  return [
    ...checkRuns.filter((check) => !isReplaced(check)).map(fromCheckRun),
    ...fromRuns,
    ...statuses.map(({ id, context: name, state, description: text, target_url: link, updated_at: time }) => ({
      id: `status:${id}`,
      name,
      state: stateOf(state),
      text,
      link,
      time,
    })),
  ];
}

function latestWorkflowRuns(runs: readonly WorkflowRun[]): WorkflowRun[] {
  return runs.filter((run) => !runs.some((other) => other.id > run.id && workflowOf(other) === workflowOf(run)));
}

/** As in `gh pr checks`, a workflow's runs for a push and for the pull request both count. */
function workflowOf({ workflow_id: id, event }: WorkflowRun): string {
  return `${id} ${event}`;
}

function fromCheckRun(check: CheckRun): Check {
  return {
    // An app can re-run a check under the same ID, so this includes the time at which it finished.
    id: `check:${check.id}:${check.completed_at}`,
    name: check.name,
    state: stateOf(check.conclusion),
    text: visibleText([check.output.title, check.output.summary].filter(Boolean).join("\n")),
    link: check.html_url,
    time: check.completed_at,
    suite: check.check_suite?.id,
    jobId: check.app?.slug === ACTIONS_APP ? check.id : undefined,
  };
}

/** Those of `checks` that are in `state`, with each name once. */
export function namesIn(checks: readonly Check[], state: CheckState): string[] {
  return [...new Set(checks.filter((check) => check.state === state).map(({ name }) => name))];
}

export const NO_CHECKS: CheckReports = { checkRuns: [], statuses: [], workflowRuns: [], hidden: [] };

/** Reads what GitHub reports of a commit's checks, as far as gh's token may see it. */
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
