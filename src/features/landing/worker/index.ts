/** The buttons under a diff: when each is shown, and its job. */
import { createQuestion } from "../../../protocol/dialogs.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { defineSessionFeature, type JobHandler } from "../../../worker/feature-api/session.ts";
import { requireRepository } from "../../../worker/git/thread-repository.ts";
import { listProtectedFiles } from "../../../worker/sandbox/protected-paths.ts";
import {
  diffListeners,
  diffActions,
  type DiffAction,
  readCurrentWork,
  showIfChanged,
  type WorkState,
} from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { contract, type jobs, questions } from "../contract.ts";
import { checkCommit, commitWork } from "./commit.ts";
import { abortMerge, merge } from "./merge.ts";
import { propose } from "./proposals.ts";
import { push } from "./push.ts";

/** The Commit button of `/diff`. */
const handleCommit: JobHandler<typeof jobs.commit> = async ({ message, shown }, context) => {
  const state = await readCurrentWork(context);
  // A second press should say that there is nothing to commit, instead of posting a new diff.
  if (state.own.length === 0) await checkCommit(state);
  return (await showIfChanged(context, state, shown)) ?? commitWork(context, state, message);
};

/** The Push button of `/diff`. */
const handlePush: JobHandler<typeof jobs.push> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const state = await readCurrentWork(context);
  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const { commit: _, ...result } = await push(workspace, state, {
    signal,
    confirm: async (question) => (await ask(question))?.button === "yes",
  });
  return { ...result, shown };
};

/** The Merge button of `/diff`. */
const handleMerge: JobHandler<typeof jobs.merge> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const repository = requireRepository(workspace);
  const state = await readCurrentWork(context);
  // A second press finds the branch as its Merge left it.
  const isMerged = state.own.length === 0 && state.head === repository.state.merged && state.from === state.head;
  const changed = isMerged ? null : await showIfChanged(context, state, shown);
  if (changed) return changed;
  const { base } = repository.worktree;
  const confirm = async (files: readonly string[]): Promise<boolean> => {
    const data = { base, files: files.slice(0, FILES_LISTED), fileCount: files.length };
    return (await ask(createQuestion(questions["protected-merge"], data)))?.button === "yes";
  };
  const protectedPaths = workspace.sandbox ? await listProtectedFiles(workspace.sandbox.spec, repository.project) : [];
  const result = await changesOf(workspace)
    .trackJob(() => merge(repository, { signal, head: state.head, protectedPaths, confirm }))
    .finally(() => workspace.publisher?.publish());
  return result.kind === "merged" ? { ...result, remote: state.remote ?? undefined } : result;
};

/** The Abort merge button. */
const handleAbortMerge: JobHandler<(typeof jobs)["abort-merge"]> = async ({ shown }, context) => {
  const repository = requireRepository(context.workspace);
  const state = await readCurrentWork(context);
  const changed = state.isMerging ? await showIfChanged(context, state, shown) : null;
  return changed ?? changesOf(context.workspace).trackJob(() => abortMerge(repository));
};

function actionsFor({ own, remote, operation, isMerging, hasChanges, hasLocalBase }: WorkState): DiffAction[] {
  const actions: (DiffAction | false)[] = [
    (isMerging || (!operation && own.length > 0)) && {
      name: "commit",
      position: 10,
      lands: "commit",
      form: "uncommitted",
    },
    remote !== null && { name: "push", position: 20, lands: "push" },
    hasLocalBase && !operation && hasChanges && { name: "merge", position: 30, lands: "merge" },
    isMerging && { name: "abort-merge", position: 90, lands: null },
  ];
  return actions.filter((action) => action !== false);
}

export const landing = defineSessionFeature(contract, {
  jobs: { commit: handleCommit, push: handlePush, merge: handleMerge, "abort-merge": handleAbortMerge },
  contributions: [diffActions.contribute(actionsFor), diffListeners.contribute(propose)],
});
