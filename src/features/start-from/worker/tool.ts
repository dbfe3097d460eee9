/**
 * The tool with which pi reads the project's issues, pull requests, checks and logs. gh runs outside the sandbox with the
 * user's login, so the model chooses only among fixed GET requests, and only among the project's repositories.
 */
import { stripVTControlCharacters } from "node:util";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TUnsafe } from "typebox";
import * as v from "valibot";
import { clip, splitText } from "../../../protocol/text.ts";
import { tryGitSync } from "../../../worker/git/run.ts";
import { sdk } from "../../../worker/pi/sdk.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import {
  currentChecks,
  isCollaborator,
  isFixingAlone,
  parsePullRequestUrl,
  parseRemoteUrl,
  readChecks,
  readFollowed,
  type Repository,
  type RepositoryApi,
  repositoryApi,
} from "../../github/worker/api.ts";
import { isPull, issueSchema, type Pull, readIssue, readRemarks } from "./issues.ts";
import { describeIssue, GITHUB_TOOL, PAGE_LIMIT, pageOf, pagesFromEnd, quote, summarize } from "./quote.ts";
import { fullNameOf } from "./references.ts";
import { listRepositories } from "./repositories.ts";

const LISTED = 50;
const CHECK_TEXT_LIMIT = 1_000;

interface Input {
  readonly action: keyof typeof ACTIONS;
  readonly number?: number;
  readonly ref?: string;
  readonly job?: number;
  readonly state?: "open" | "closed" | "all";
  readonly repository?: string;
  readonly page?: number;
}

interface Request extends Omit<Input, "repository"> {
  readonly page: number;
  readonly repository: Repository;
  readonly api: RepositoryApi;
  readonly hidesOutsiders: boolean;
  /** The address of the thread's pull request. */
  readonly ownPull: string | undefined;
  readonly signal: AbortSignal;
}

const ACTIONS = {
  issues: (request: Request) => list(request, "issues"),
  pulls: (request: Request) => list(request, "pulls"),
  view,
  diff,
  checks,
  log,
};

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  required: ["action"],
  properties: {
    action: {
      type: "string",
      enum: Object.keys(ACTIONS),
      description:
        "issues and pulls list them, the newest first. view shows one with its comments and reviews. diff shows a pull request's changes. checks shows those of a pull request or a ref. log shows a job's log, its end first",
    },
    number: { type: "integer", minimum: 1, description: "For view, diff and checks: the issue or the pull request" },
    ref: { type: "string", maxLength: 250, description: "For checks: a branch on GitHub, or a commit" },
    job: { type: "integer", minimum: 1, description: "For log: the job that checks shows" },
    state: { type: "string", enum: ["open", "closed", "all"], description: 'For the lists. The default is "open"' },
    repository: { type: "string", description: "OWNER/NAME or a remote's name, if the project has several" },
    page: { type: "integer", minimum: 1, description: "For more of a long answer" },
  },
} as unknown as TUnsafe<Input>;

/** A project without a hosted remote gets no tool. Whether a host is GitHub is found out at the first call. */
export function githubTools(workspace: Workspace): ToolDefinition[] {
  const { folder } = workspace.record.project;
  const addresses = (tryGitSync(folder, ["config", "--get-regexp", String.raw`^remote\..*\.url$`]) ?? "").split(/\s+/);
  if (!addresses.some((address) => parseRemoteUrl(address))) return [];
  const tool = sdk.defineTool({
    name: GITHUB_TOOL,
    label: "GitHub",
    description:
      "Read the project's issues, pull requests, checks and CI logs on GitHub. It only reads, and only the project's own repositories. Use it instead of gh, which has no login in a sandbox.",
    promptSnippet: "Read the project's issues, pull requests, checks and CI logs on GitHub",
    parameters,
    async execute(_callId, input, signal = new AbortController().signal) {
      const repository = await chooseRepository(folder, input.repository, signal);
      const [api, hidesOutsiders] = [repositoryApi(repository, signal), isFixingAlone(workspace)];
      const fields = await ACTIONS[input.action]({
        ...input,
        page: input.page ?? 1,
        repository,
        api,
        hidesOutsiders,
        ownPull: readFollowed(workspace.home, workspace.threadId)?.url,
        signal,
      });
      const text = quote(`This is from ${fullNameOf(repository)} on GitHub.`, fields);
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
  return [tool as ToolDefinition];
}

async function chooseRepository(folder: string, named: string | undefined, signal: AbortSignal): Promise<Repository> {
  const repositories = await listRepositories(folder, signal);
  if (repositories.length === 0)
    throw new Error("The project has no remote on GitHub. For GitHub Enterprise, the user runs `gh auth login` first.");
  const found = repositories.find(
    (each) => !named || named === each.remote || named.toLowerCase() === fullNameOf(each).toLowerCase(),
  );
  if (found) return found;
  throw new Error(
    `Only the project's repositories can be read: ${[...new Set(repositories.map(fullNameOf))].join(", ")}.`,
  );
}

function required(value: number | undefined, name: string): number {
  if (value === undefined) throw new Error(`Give \`${name}\` for this action.`);
  return value;
}

function paged(page: number, pages: readonly unknown[]): object {
  return pages.length > 1 ? { page, lastPage: pages.length } : {};
}

async function list(request: Request, kind: "issues" | "pulls"): Promise<object> {
  const { api, state = "open", page } = request;
  const found = await api.get(`/${kind}?state=${state}&per_page=${LISTED}&page=${page}`, v.array(issueSchema));
  // GitHub lists pull requests among the issues.
  const items = found.filter((issue) => kind === "pulls" || !issue.pull_request);
  return {
    [kind]: items.map((issue) => summarize(issue, request)),
    ...(found.length === LISTED && { nextPage: page + 1 }),
  };
}

async function view(request: Request): Promise<object> {
  const { repository, number, signal } = request;
  const issue = await readIssue({ repository, number: required(number, "number") }, signal);
  return describeIssue(issue, await readRemarks(repository, issue, signal), request);
}

async function readPull({ repository, number, signal }: Request): Promise<Pull> {
  const issue = await readIssue({ repository, number: required(number, "number") }, signal);
  if (!isPull(issue)) throw new Error(`#${number} is an issue, not a pull request. Use view.`);
  return issue;
}

const fileSchema = v.object({ filename: v.string(), status: v.optional(v.string()), patch: v.optional(v.string()) });

async function diff(request: Request): Promise<object> {
  const { api, page, hidesOutsiders } = request;
  const { number, author_association: association } = await readPull(request);
  const isOutsider = !isCollaborator(association);
  if (isOutsider && hidesOutsiders)
    throw new Error(`The author of #${number} is not a collaborator, and nobody is attending this run. Do without it.`);
  const files = await api.list(`/pulls/${number}/files?per_page=100`, fileSchema);
  const whole = files.map(
    ({ filename, status = "changed", patch = "(GitHub shows no changes for a binary or very large file.)" }) =>
      `=== ${filename} (${status})\n${patch}\n`,
  );
  const pages = splitText(whole.join("") || "No file is changed.", PAGE_LIMIT);
  return { number, ...(isOutsider && { isOutsider }), ...paged(page, pages), diff: pageOf(pages, page) };
}

const ONLY_OWN_CHECKS =
  "Nobody is attending this run, so only the latest checks and logs of this thread's pull request can be read. Do without others.";

/** Whoever writes a commit also writes its checks' names and logs, and neither a commit nor a job says who that was. */
async function readOwnHead(request: Request): Promise<string> {
  const { ownPull } = request;
  if (ownPull === undefined) throw new Error(ONLY_OWN_CHECKS);
  return (await readPull({ ...request, ...parsePullRequestUrl(ownPull) })).head.sha;
}

async function checks(request: Request): Promise<object> {
  const { api, ref, number, page } = request;
  if (number === undefined && !ref) throw new Error("Give `number` or `ref` for this action.");
  if (ref?.includes("..") || ref === ".") throw new Error("`ref` must be one branch or one commit.");
  const { sha } =
    number === undefined
      ? await api.get(`/commits/${encodeURIComponent(ref ?? "")}`, v.object({ sha: v.string() }))
      : (await readPull(request)).head;
  if (request.hidesOutsiders && sha !== (await readOwnHead(request))) throw new Error(ONLY_OWN_CHECKS);
  const reports = await readChecks(api, sha);
  const all = currentChecks(reports)
    // The last of this list are on the first page.
    .toSorted((a, b) => Number(a.state === "failed") - Number(b.state === "failed"))
    .map(({ name, state, text, jobId: job }) => ({
      name,
      state,
      job,
      text: clip(text, CHECK_TEXT_LIMIT) || undefined,
    }));
  const pages = pagesFromEnd(all, (check) => JSON.stringify(check).length);
  const unreadable = reports.hidden.length > 0 && { notReadableWithThisToken: reports.hidden };
  return { commit: sha, ...unreadable, ...paged(page, pages), checks: pageOf(pages, page).toReversed() };
}

async function log(request: Request): Promise<object> {
  const { api, page, hidesOutsiders } = request;
  const job = required(request.job, "job");
  const own = hidesOutsiders && currentChecks(await readChecks(api, await readOwnHead(request)));
  if (own && !own.some(({ jobId }) => jobId === job)) throw new Error(ONLY_OWN_CHECKS);
  const whole = await api.text(`/actions/jobs/${job}/logs`);
  const lines = stripVTControlCharacters(whole)
    .split(/\r?\n/)
    .map((line) => clip(line.replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/, ""), PAGE_LIMIT / 10));
  const pages = pagesFromEnd(lines, ({ length }) => length + 1);
  return { job, ...paged(page, pages), log: pageOf(pages, page).join("\n") };
}
