/** Open PR and Update PR: commits the thread's changes, pushes its branch, and opens a pull request unless it has one. */
import type { InputOf } from "../../../protocol/contract.ts";
import type { Question } from "../../../protocol/dialogs.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import type { JobContext, JobHandler } from "../../../worker/feature-api/session.ts";
import { tryGitOutside } from "../../../worker/git/outside.ts";
import type { PushOptions } from "../../../worker/git/push.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { findRemoteTip, isAddress } from "../../../worker/git/upstream.ts";
import { askOnceForPush } from "../../../worker/secrets/patch.ts";
import { hideInText } from "../../../worker/secrets/scan.ts";
import { setIssue } from "../../../worker/workspace/issue.ts";
import { describeCheck, warnOfCheck } from "../../checks/worker/api.ts";
import {
  findOpenPullRequest,
  findTargetRepository,
  findUnresolvedIssue,
  follow,
  followNew,
  linkInPushOutput,
  parsePullRequestUrl,
} from "../../github/worker/api.ts";
import { commitWork, findDestination, orRejection, push, requireDestination } from "../../landing/worker/api.ts";
import { readCurrentWork, showIfChanged, type WorkState } from "../../review/worker/api.ts";
import type { jobs } from "../contract.ts";
import { findPullRequestBase } from "./base.ts";
import { checkLine, tidyBranchName } from "./proposal-text.ts";
import { createPullRequest, readPull } from "./pull-requests.ts";

type Input = InputOf<(typeof jobs)["pull-request"]>;

type Plan =
  | { readonly kind: "update"; readonly url: string; readonly isDraft: boolean }
  /** `newName` is set if a person has chosen another name than the one that Push would use. */
  | { readonly kind: "open"; readonly base: string; readonly newName: string | undefined };

const NAMES_TRIED = 20;

export const handlePullRequest: JobHandler<(typeof jobs)["pull-request"]> = async (input, context) => {
  const { workspace, signal, ask } = context;
  const { shown, message, commitMessage, isDraft } = input;
  let state = await readCurrentWork(context);
  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const plan = await choosePlan(context, state, input);
  const newName = plan.kind === "open" ? plan.newName : undefined;
  await requireDestination(workspace, state.root, signal, newName);

  const [title = "", ...lines] = message.split(/\r?\n/);
  const askOwner = async (question: Question): Promise<boolean> => (await ask(question))?.button === "yes";
  const confirmSecrets = askOnceForPush(askOwner);
  if (state.own.length > 0) {
    const { commit } = await commitWork(context, state, commitMessage || title, confirmSecrets);
    state = await readCurrentWork(context);
    const changedByHooks = await showIfChanged(context, state, shown);
    if (changedByHooks) return { ...changedByHooks, committed: commit };
  }
  let printed = "";
  const options: PushOptions = {
    signal,
    confirm: (question) => (question.kind === "secret" ? confirmSecrets(question) : askOwner(question)),
    onStderr: (text) => void (printed = text),
  };
  const pushed = await orRejection(state, push(workspace, state, options, newName));
  if (pushed.kind === "rejected") return pushed;

  const { remote, branch, commit: head } = pushed;
  const [status, left] = [describeCheck(workspace, state), state.status.changed.length];
  const check = warnOfCheck(status) ?? undefined;
  const result = {
    kind: "opened",
    head,
    left,
    branch,
    check,
    hasWorktree: workspace.record.worktree !== null,
  } as const;
  if (plan.kind === "update") {
    follow(workspace.home, workspace.threadId, plan.url, head);
    const { number } = parsePullRequestUrl(plan.url);
    return { ...result, url: plan.url, number, isDraft: plan.isDraft, existed: true, isUnchanged: pushed.isUnchanged };
  }
  const target = await findTargetRepository(workspace.record.project.folder, remote, signal);
  if (!target) return { kind: "pushed", remote, branch, check, url: linkInPushOutput(printed) ?? null };
  const seen = await hideInText(checkLine(status, head, left > 0));
  const body = [lines.join("\n").trim(), seen].filter(Boolean).join("\n\n");
  const created = await createPullRequest({ ...target, base: plan.base, branch, title, body, isDraft }, signal);
  const issue = findUnresolvedIssue(workspace);
  setIssue(workspace, issue && { ...issue, pullRequest: created.url });
  followNew(workspace, created.url, head, state.branch);
  return { ...result, ...created };
};

/** It comes before the commit, so that a refusal leaves everything as it was. */
async function choosePlan(context: JobContext, state: WorkState, { branch, isUpdate }: Input): Promise<Plan> {
  const { workspace, signal } = context;
  const followed = findOpenPullRequest(workspace, state.branch);
  const pull = followed && (await readPull(followed.url, signal));
  if (followed && pull?.state === "open") {
    const { branch: destination } = await findDestination(workspace, state.root, signal);
    if (pull.head.ref === destination) return { kind: "update", url: followed.url, isDraft: pull.draft };
    // The worktree was created anew, or the branch was renamed on GitHub. From now on a diff offers Open PR.
    followNew(workspace, followed.url, followed.head, pull.head.ref);
  }
  if (isUpdate)
    throw new FinalError(
      "nothing was pushed, because this branch no longer has an open pull request. For a new one, press Open PR under /diff.",
    );

  const { record } = workspace;
  const { remote, branch: checkedOut } = state;
  const base =
    remote && checkedOut && (await findPullRequestBase(record, remote, record.worktree?.branch ?? checkedOut));
  if (!remote || !base)
    throw new FinalError(
      "a pull request needs a remote and a branch of its own. Switch to one in the project's folder, or start the task in a worktree.",
    );
  return { kind: "open", base, newName: record.worktree ? await chooseName(context, state, branch) : undefined };
}

/** A name that someone else's branch has gets a number, so that the push can never add to that branch. */
async function chooseName(
  { workspace, signal }: JobContext,
  state: WorkState,
  typed: string,
): Promise<string | undefined> {
  const { folder } = workspace.record.project;
  const { baseRemote: remote, ...usual } = await findDestination(workspace, state.root, signal);
  const name = tidyBranchName(typed);
  if (!isAddress(usual.remote) && ["", usual.branch].includes(name)) return undefined;
  const again = "Press Open PR again, and choose another name: the form still has your text.";
  if (/^(-|(HEAD|@)$)/.test(name) || (await tryGitOutside(folder, ["check-ref-format", `refs/heads/${name}`])) === null)
    throw new FinalError(
      `git does not allow "${name}" as a branch's name. Letters, digits, "-" and "/" are safe. ${again}`,
    );
  if ((await findPullRequestBase(workspace.record, remote, name)) === null)
    throw new FinalError(
      `${name} is the base or the default branch, and a pull request needs one of its own. ${again}`,
    );
  const pushedCommits = repositoryOf(workspace)?.state.pushedCommits ?? {};
  for (let number = 1; number <= NAMES_TRIED; number++) {
    const branch = number === 1 ? name : `${name}-${number}`;
    const there = await findRemoteTip(folder, { remote, branch }, signal);
    // After a crash, the remote can have this very commit from a push that was never recorded.
    const isOwn = `${remote}/${branch}` in pushedCommits || (there === state.head && state.own.length === 0);
    if (there === null || isOwn) return branch;
  }
  throw new FinalError(`${remote} has ${NAMES_TRIED} branches that are named like ${name}. ${again}`);
}
