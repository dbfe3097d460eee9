/** Creates the worktree at the head of the pull request or the branch that the thread goes on with. */
import { describeError } from "../../../protocol/text.ts";
import { fetchBase } from "../../../worker/git/base.ts";
import { fetchObjects, listRemoteRefs } from "../../../worker/git/remotes.ts";
import { tryGit } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { trackingRef } from "../../../worker/git/upstream.ts";
import { nameWorktree } from "../../../worker/git/worktree.ts";
import { setIssue } from "../../../worker/workspace/issue.ts";
import type { WorktreeStart } from "../../../worker/workspace/record.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { follow, readFollowed, readNews } from "../../github/worker/api.ts";
import { readIssue } from "./issues.ts";
import { LOOKUP_TIMEOUT_MS } from "./placement.ts";
import { type Head, setSource, type Source, sourceOf } from "./source.ts";

/** This also applies to a worktree that was removed while it was idle, unless its pull request or branch has ended. */
export async function chooseStart(workspace: Workspace): Promise<WorktreeStart | undefined> {
  const source = sourceOf(workspace.record);
  if (!source?.head) return undefined;
  const [repository, signal] = [requireRepository(workspace), AbortSignal.timeout(LOOKUP_TIMEOUT_MS)];
  const { item, head, branch, isAnnounced: hasBegun } = source;
  const name = item ? `pull request #${item.number}` : `the branch ${branch}`;
  const isOver = hasBegun && (await hasEnded(workspace, source, signal));
  const start = isOver
    ? undefined
    : await fetchHead(repository, head, signal).catch((error: unknown) => {
        const fix = "Check that `git fetch` works on the machine, and press Run.";
        throw new Error(`${name} could not be fetched. ${fix} ${describeError(error)}`, { cause: error });
      });
  if (start === undefined) {
    if (!hasBegun) throw new Error(`${head.remote} has no commits for ${name}. Check it on its site, and press Run.`);
    workspace.warn(`This thread goes on with a new branch, because ${name} is merged, closed or deleted.`);
    setSource(workspace, { ...source, head: undefined });
    return undefined;
  }
  const { base } = await fetchBase(repository, workspace.warn);
  if (hasBegun) workspace.notes.push(`It was removed while it was not in use, and is now a new clone of ${name}.`);
  return { base, start, startedFrom: branch, continuesWork: true };
}

async function hasEnded(
  { home, threadId }: Workspace,
  { item, repository }: Source,
  signal: AbortSignal,
): Promise<boolean> {
  if (readFollowed(home, threadId)?.state === "merged") return true;
  return item && repository ? (await readIssue({ repository, number: item.number }, signal)).state !== "open" : false;
}

/** Returns undefined if the reference is gone. The user's repository does not change. */
async function fetchHead(
  { store, projectFolder }: ThreadRepository,
  { remote, ref }: Head,
  signal: AbortSignal,
): Promise<string | undefined> {
  const local = await store.update();
  if (remote === null) return local[ref];
  const id = (await listRemoteRefs(projectFolder, remote, signal, [ref])).find(({ name }) => name === ref)?.id;
  if (id !== undefined) await fetchObjects(store, remote, [id], signal);
  return id;
}

/** Tells a new worktree where it pushes, and starts following its pull request. */
export async function connectWorktree(workspace: Workspace): Promise<void> {
  const { home, threadId, record } = workspace;
  const [source, repository] = [sourceOf(record), requireRepository(workspace)];
  if (!source) return;
  const { item, head } = source;
  const { path, worktree, store } = repository;
  // The branch gets another name once work on it was pushed and merged, and then the issue is done.
  if (worktree.branch !== nameWorktree(home, threadId).branch) setIssue(workspace, undefined);
  if (!head) return;
  const { remote, upstream } = head;
  // pi compares the branch with the remote's base, of which the user's repository may have an old state.
  if (remote !== null) {
    const base = await store.git([
      "for-each-ref",
      "--format=%(objectname)",
      store.fetchedRef(remote, repository.baseRef),
    ]);
    if (base) await tryGit(path, ["update-ref", trackingRef({ remote, branch: worktree.base }), base]);
  }
  if (!upstream) return;
  repository.update({ upstream });
  if (remote !== null) await tryGit(path, ["update-ref", trackingRef(upstream), worktree.start]);
  if (!item || readFollowed(home, threadId)?.url === item.url) return;
  // pi gets the comments so far with its first message. Failed checks are posted, for their Fix it buttons.
  const { news, head: commit } = await readNews(item.url, new Set(), AbortSignal.timeout(LOOKUP_TIMEOUT_MS));
  const known = news.flatMap(({ kind, key }) => (WRITTEN.has(kind) ? key : []));
  follow(home, threadId, item.url, commit, known);
}

/** The kinds of news that are what people have written. */
const WRITTEN: ReadonlySet<string> = new Set(["comment", "approved"]);

export function recordIssue(workspace: Workspace, { item, outcome }: Source): void {
  setIssue(
    workspace,
    item && outcome === "issue" ? { url: item.url, number: item.number, title: item.title } : undefined,
  );
}

/** Once the pull request is merged, the worktree follows its base as any other does, and later work gets a new branch. */
export function leaveMergedHead(workspace: Workspace): undefined {
  const source = sourceOf(workspace.record);
  if (!source?.head || readFollowed(workspace.home, workspace.threadId)?.state !== "merged") return;
  const repository = requireRepository(workspace);
  if (!repository.state.wasPushed) repository.update({ upstream: undefined });
  setSource(workspace, { ...source, head: undefined });
}
