/** Open PR: commits the thread's changes, pushes its branch, and opens a pull request through the user's `gh`. */
import { follow } from "../../host/followed-pull-requests.ts";
import { readStatus } from "../git/changes.ts";
import { commit } from "../git/commit.ts";
import { gitOutside } from "../git/outside.ts";
import { push } from "../git/push.ts";
import { listRemotes, pullRequestBase, remoteFor } from "../git/remotes.ts";
import { currentBranch, rootOf } from "../git/run.ts";
import { isOwnChange } from "../git/state.ts";
import { createPullRequest } from "../github/pull-requests.ts";
import { findOnGitHub, linkInPushOutput, type Repository } from "../github/repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"pull-request"> = async ({ message }, { workspace, signal }) => {
  await workspace.changes.refresh();
  const { home, threadId, record } = workspace;
  const root = await rootOf(record.folder);
  const checkedOut = await currentBranch(root);
  const project = record.project.folder;
  const target = checkedOut && (await remoteFor(project, record.worktree?.base ?? checkedOut));
  const base =
    checkedOut && target ? await pullRequestBase(record, target, record.worktree?.branch ?? checkedOut) : null;
  if (!base)
    throw new Error(
      "a pull request needs a remote and a branch of its own. Switch to one in the project's folder, or start the task in a worktree.",
    );

  const { changed } = await readStatus(root);
  const own = changed.filter((path) => isOwnChange(record, path));
  if (own.length > 0) await commit(record, message, signal);
  await workspace.upkeep?.publish();
  let printed = "";
  // The default branch has no base, so this push never needs a confirmation.
  const options = { signal, confirm: () => Promise.resolve(false), onStderr: (text: string) => void (printed = text) };
  const { remote, branch, commit: head } = await push(workspace, options);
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
  return { kind: "opened", ...created, head, left: changed.length - own.length };
};

/** The address may be an alias that only git's own settings resolve, or may be redirected to a mirror by them. */
async function repositoryOf(root: string, remote: string, signal: AbortSignal): Promise<Repository | undefined> {
  const written = await gitOutside(root, ["config", `remote.${remote}.url`]);
  return findOnGitHub([written, await gitOutside(root, ["remote", "get-url", remote])], signal);
}
