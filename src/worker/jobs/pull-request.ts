/** Open PR: commits the thread's changes, pushes its branch, and opens a pull request through the user's `gh`. */
import { follow } from "../../host/followed-pull-requests.ts";
import type { Question } from "../../protocol/dialogs.ts";
import { gitOutside } from "../git/outside.ts";
import { push, type PushOptions } from "../git/push.ts";
import { listRemotes, pullRequestBase, remoteFor } from "../git/remotes.ts";
import { currentBranch } from "../git/run.ts";
import { createPullRequest } from "../github/pull-requests.ts";
import { findOnGitHub, linkInPushOutput, type Repository } from "../github/repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { commitWork, readCurrentWork, showIfChanged } from "../pi/landing.ts";
import { askOnceForPush } from "../secrets/added.ts";

export const handle: JobHandler<"pull-request"> = async ({ message, shown }, context) => {
  const { workspace, signal, ask } = context;
  let state = await readCurrentWork(context);
  const { home, threadId, record } = workspace;
  const checkedOut = await currentBranch(state.root);
  const project = record.project.folder;
  const target = checkedOut && (await remoteFor(project, record.worktree?.base ?? checkedOut));
  const base =
    checkedOut && target ? await pullRequestBase(record, target, record.worktree?.branch ?? checkedOut) : null;
  if (!base)
    throw new Error(
      "a pull request needs a remote and a branch of its own. Switch to one in the project's folder, or start the task in a worktree.",
    );

  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const askOwner = async (question: Question): Promise<boolean> => (await ask(question))?.button === "yes";
  const confirmSecrets = askOnceForPush(askOwner);
  if (state.own.length > 0) {
    const { commit } = await commitWork(context, state, message, confirmSecrets);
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
  const { remote, branch, commit: head } = await push(workspace, state, options);
  const headRepository = await repositoryOf(project, remote, signal);
  if (!headRepository) return { kind: "pushed", remote, branch, url: linkInPushOutput(printed) ?? null };

  // As with gh, a remote named "upstream" is the repository that a fork contributes to.
  const upstream = (await listRemotes(project)).includes("upstream")
    ? await repositoryOf(project, "upstream", signal)
    : undefined;
  const repository = upstream?.host === headRepository.host ? upstream : headRepository;
  const [title = "", ...lines] = message.split(/\r?\n/);
  const request = { repository, headRepository, base, branch, title, body: lines.join("\n").trim() };
  const created = await createPullRequest(request, signal);
  follow(home, threadId, created.url, head);
  return { kind: "opened", ...created, head, left: state.status.changed.length };
};

/** The address may be an alias that only git's own settings resolve, or may be redirected to a mirror by them. */
async function repositoryOf(root: string, remote: string, signal: AbortSignal): Promise<Repository | undefined> {
  const written = await gitOutside(root, ["config", `remote.${remote}.url`]);
  return findOnGitHub([written, await gitOutside(root, ["remote", "get-url", remote])], signal);
}
