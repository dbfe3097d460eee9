/** Finds what a new thread starts from, and where it must therefore work. Nothing is stored until all of it is known. */
import * as v from "valibot";
import type { Project } from "../../../host/project.ts";
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import { describeError } from "../../../protocol/text.ts";
import type { NewThread, ProcessContext } from "../../../worker/feature-api/session.ts";
import { findRepository } from "../../../worker/git/changes.ts";
import { gitOutside, tryGitOutside } from "../../../worker/git/outside.ts";
import { knownDefaultBranch, listRemoteRefs, parseBranch, remoteFor } from "../../../worker/git/remotes.ts";
import { planWorktree } from "../../../worker/git/worktree.ts";
import { type Repository, repositoryApi } from "../../github/worker/api.ts";
import { type Plan, planForPull } from "./decision.ts";
import { findForkRemote } from "./fork-remotes.ts";
import { isPull, type Issue, itemOf, type Pull, readIssue, readLinked } from "./issues.ts";
import { findLinks, fullNameOf, isBareLink, isSameRepository, parseFrom, type Reference } from "./references.ts";
import { listRepositories, matchRepository, onHost, type ProjectRepository } from "./repositories.ts";
import { withSource } from "./source.ts";

export const LOOKUP_TIMEOUT_MS = 120_000;

interface Lookup extends NewThread {
  readonly project: Project;
  readonly projects: readonly Project[];
  readonly repositories: readonly ProjectRepository[];
  readonly signal: AbortSignal;
}

interface Found {
  readonly plan: Plan;
  readonly issue?: Issue;
  readonly repository?: Repository;
}

export async function placeThread(
  { home, projects }: ProcessContext,
  thread: NewThread,
): Promise<WorkspaceRecord | undefined> {
  const { threadId, record, message } = thread;
  const { project } = record;
  const ownText = message.job ? "" : message.text.slice(0, message.ownLength ?? 0);
  if (message.from === undefined && message.base === undefined && findLinks(ownText).length === 0) return undefined;
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT_MS);
  const lookup = { ...thread, project, projects, repositories: await listRepositories(project.folder, signal), signal };
  const found = await (message.from === undefined ? findLinked(lookup, ownText) : findNamed(lookup, message.from));
  const { plan, issue, repository } = found ?? {};
  const fork =
    plan?.fork ?? (await findForkRemote(project, lookup.repositories, plan?.head, plan?.base ?? message.base));
  if (fork !== undefined && !project.sandbox)
    throw new Error(
      `${issue && plan?.head ? `#${issue.number}` : `the branch of ${fork}`} has a fork's code, which runs only in the sandbox, and ${project.name} has the sandbox turned off. Turn it on in the machine's settings, and press Run.`,
    );
  const location = plan?.base === undefined ? record : planWorktree(home, threadId, project.folder, plan.base);
  if (!location) throw new Error("the project's folder is not part of a git commit, so nothing can be checked out.");
  const { folder, worktree } = location;
  const placed = {
    ...record,
    folder,
    worktree: worktree && { ...worktree, ...(fork !== undefined && { isUntrusted: true }) },
  };
  if (!plan) return fork === undefined ? undefined : placed;
  const { outcome, branch, head } = plan;
  return withSource(placed, {
    outcome,
    branch,
    head,
    fork,
    item: issue && itemOf(issue),
    repository,
    typed: message.from,
    session: message.session,
    isBareLink: isBareLink(ownText),
    isAnnounced: false,
  });
}

/** A message may only mention a pull request, so one that cannot be continued just lends its text. */
async function findLinked(lookup: Lookup, text: string): Promise<Found | undefined> {
  const { repositories, message, setup, signal } = lookup;
  for (const link of findLinks(text)) {
    const repository = await matchRepository(repositories, link.repository, signal);
    if (!repository) continue;
    // A pull request decides where the thread works, so the message cannot go on without it.
    const isOfIssue = new RegExp(`/issues/${link.number}(?!\\d)`, "i").test(text);
    const issue = await readLinked({ repository, number: link.number }, isOfIssue, signal);
    if (issue instanceof Error) return undefined;
    if (!isPull(issue)) return { issue, repository, plan: planForIssue(issue) };
    if (issue.state !== "open") return { issue, repository, plan: { outcome: "ended-pull" } };
    if (message.base !== undefined || setup.worktree === false)
      return { issue, repository, plan: { outcome: "other-place" } };
    return { issue, repository, plan: await planPull(lookup, repository, issue) };
  }
  return undefined;
}

async function findNamed(lookup: Lookup, typed: string): Promise<Found> {
  const reference = parseFrom(typed);
  if (reference.kind === "branch") {
    const remote = reference.repository && (await requireRepository(lookup, reference)).remote;
    return findBranch(lookup, remote ? `${remote}/${reference.name}` : reference.name);
  }
  const repository = await requireRepository(lookup, reference);
  const issue = await readIssue({ repository, number: reference.number }, lookup.signal);
  if (!isPull(issue)) return { issue, repository, plan: planForIssue(issue) };
  const { number, merged, state } = issue;
  if (state !== "open")
    throw new Error(
      `pull request #${number} is ${merged ? "merged" : "closed"}, so it cannot be continued. ${merged ? "For" : "Reopen it on GitHub and press Run. Or for"} new work about it, send its link in the message, without \`from\`.`,
    );
  refuseProjectFolder(lookup);
  if (lookup.message.base !== undefined)
    throw new Error(`pull request #${number} has its own base, ${issue.base.ref}. Send it again without \`base\`.`);
  return { issue, repository, plan: await planPull(lookup, repository, issue) };
}

export function planForIssue({ state }: Issue): Plan {
  return { outcome: state === "open" ? "issue" : "closed-issue" };
}

function refuseProjectFolder({ setup }: Lookup): void {
  if (setup.worktree === false)
    throw new Error(
      "a pull request or a branch is checked out in a worktree, so `from` cannot go with `worktree:False`. Use /pi in the channel, without one of them.",
    );
}

async function requireRepository(lookup: Lookup, { repository: named }: Reference): Promise<ProjectRepository> {
  const { repositories, project, projects, signal } = lookup;
  const [main] = repositories;
  const wanted = typeof named === "string" ? onHost(main?.host ?? "github.com", named) : (named ?? main);
  if (!wanted)
    throw new Error(
      `${project.name} has no remote on GitHub, so it has no issues or pull requests. Add the remote on the machine, and for GitHub Enterprise run \`gh auth login\` there. For a branch with that name, write REMOTE/NAME.`,
    );
  const found = await matchRepository(repositories, wanted, signal);
  if (found) return found;
  throw new Error(await explainOtherRepository(wanted, project, projects, signal));
}

/** Names the machine's project that has the repository, if one does. */
export async function explainOtherRepository(
  wanted: Repository,
  project: Project,
  projects: readonly Project[],
  signal: AbortSignal,
): Promise<string> {
  const cause = `${fullNameOf(wanted)} is not among the GitHub remotes of ${project.name}.`;
  for (const other of projects.filter(({ folder }) => folder !== project.folder))
    if ((await listRepositories(other.folder, signal)).some((each) => isSameRepository(each, wanted)))
      return `${cause} It belongs to ${other.name}: use /pi project:${other.name} in the channel.`;
  return `${cause} To work on it, add it as a project with /project clone. Otherwise paste the text that pi needs.`;
}

async function planPull(lookup: Lookup, repository: ProjectRepository, pull: Pull): Promise<Plan> {
  const { project, repositories, signal } = lookup;
  const { remote, host } = repository;
  const { repo } = pull.head;
  // A colleague's fork can be a remote too. Only the one that the user pushes to is their own.
  const ownRemote = await remoteFor(project.folder, pull.base.ref);
  const own = repositories.filter((each) => each.remote === "origin" || each.remote === ownRemote);
  const isSame = repo?.full_name === pull.base.repo.full_name;
  const headRepository = isSame
    ? repository
    : repo && (await matchRepository(own, onHost(host, repo.full_name), signal));
  return planForPull({
    pull,
    remote,
    remoteUrl: await gitOutside(project.folder, ["config", `remote.${remote}.url`]),
    host,
    headRemote: headRepository?.remote,
    configuredBase: await branchOf(project, project.base),
  });
}

async function branchOf({ folder }: Project, typed: string | undefined): Promise<string | undefined> {
  return typed === undefined ? undefined : (await parseBranch(folder, typed)).branch;
}

async function findBranch(lookup: Lookup, typed: string): Promise<Found> {
  const { project, message, signal, warn } = lookup;
  const { folder } = project;
  refuseProjectFolder(lookup);
  if (!findRepository(folder)) throw new Error(`${project.name} is not a git repository, so it has no branches.`);
  const { remote: named, branch } = await parseBranch(folder, typed);
  const ref = `refs/heads/${branch}`;
  const unknown = `there is no branch "${typed}". Send it again with /pi, and pick \`from\` from the list, or give the link of an issue or a pull request.`;
  if (branch.startsWith("-") || (await tryGitOutside(folder, ["check-ref-format", ref])) === null)
    throw new Error(unknown);
  const remote = named ?? (await remoteFor(folder, branch));
  const listed = await (
    remote === null ? Promise.resolve([]) : listRemoteRefs(folder, remote, signal, ["HEAD", ref])
  ).catch((error: unknown) => {
    const fix = "Check that `git fetch` works on the machine, and press Run.";
    throw new Error(`${branch} could not be fetched from ${remote}. ${fix} ${describeError(error)}`, { cause: error });
  });
  const tip = listed.find(({ name }) => name === ref)?.id;
  const local = await tryGitOutside(folder, ["rev-parse", "--verify", "--quiet", ref]);
  if (tip === undefined && (local === null || named)) throw new Error(unknown);

  const usual =
    listed.find(({ target }) => target)?.target?.replace("refs/heads/", "") ??
    (remote && (await knownDefaultBranch(folder, remote))) ??
    (await gitOutside(folder, ["branch", "--show-current"]));
  if ([usual, await branchOf(project, project.base), await branchOf(project, message.base)].includes(branch))
    return { plan: { outcome: "main-branch", base: typed, branch } };
  const unpushed = ["rev-list", "-1", "--ignore-missing", ref, "--not", "--remotes", tip ?? [], "--"].flat();
  if (tip !== undefined && local !== null && (await tryGitOutside(folder, unpushed)))
    warn(`The machine's ${branch} has commits that are not pushed. This thread starts from ${remote}, without them.`);
  const ofPull = remote !== null && tip !== undefined ? await findPullOf(lookup, remote, branch) : undefined;
  if (ofPull) return ofPull;
  const base = message.base ?? project.base ?? usual;
  if (base === "")
    throw new Error(`the project has no default branch to compare ${branch} with. Send it with \`base\`.`);
  const head = { remote: tip === undefined ? null : remote, ref, ...(remote && { upstream: { remote, branch } }) };
  return { plan: { outcome: "continued", base, branch, head } };
}

/** A branch can be continued without gh, so a failure here only means that its pull request is not followed. */
async function findPullOf(lookup: Lookup, remote: string, branch: string): Promise<Found | undefined> {
  const { repositories, message, signal, warn } = lookup;
  const [repository] = repositories;
  const owner = repositories.find((each) => each.remote === remote)?.owner;
  if (!repository || owner === undefined || message.base !== undefined) return undefined;
  try {
    const path = `/pulls?state=open&head=${encodeURIComponent(`${owner}:${branch}`)}`;
    const [open] = await repositoryApi(repository, signal).get(path, v.array(v.object({ number: v.number() })));
    const issue = open && (await readIssue({ repository, number: open.number }, signal));
    return issue && isPull(issue) ? { issue, repository, plan: await planPull(lookup, repository, issue) } : undefined;
  } catch (error) {
    warn(`If ${branch} has a pull request, it is not followed: ${describeError(error)}`);
    return undefined;
  }
}
