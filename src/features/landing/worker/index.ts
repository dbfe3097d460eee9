/** The buttons under a diff: when each is shown, and its job. */
import { createQuestion, type Question } from "../../../protocol/dialogs.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { defineSessionFeature, type JobHandler } from "../../../worker/feature-api/session.ts";
import { describeNested } from "../../../worker/git/changes.ts";
import { DETACHED, requireRepository, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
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
import { readCheckWarning } from "./check-warning.ts";
import { commitWork } from "./commit.ts";
import { abortMerge, merge } from "./merge.ts";
import { proposeCommit } from "./proposals.ts";
import { orRejection, push } from "./push.ts";
import { handleUpdate } from "./update.ts";

/** The Commit button of `/diff`. */
const handleCommit: JobHandler<typeof jobs.commit> = async ({ message, shown }, context) => {
  const state = await readCurrentWork(context);
  // A second press should say that there is nothing to commit, instead of posting a new diff.
  if (state.own.length === 0 && !state.operation) return { kind: "unchanged", notes: describeNested(state.status) };
  const changed = await showIfChanged(context, state, shown);
  return changed ?? { ...(await commitWork(context, state, message)), check: await readCheckWarning(context) };
};

/** The Push button of `/diff`. */
const handlePush: JobHandler<typeof jobs.push> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const state = await readCurrentWork(context);
  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const confirm = async (question: Question): Promise<boolean> => (await ask(question))?.button === "yes";
  const result = await orRejection(state, push(workspace, state, { signal, confirm }));
  if (result.kind === "rejected") return result;
  const { commit: _, ...pushed } = result;
  return { ...pushed, shown, check: await readCheckWarning(context) };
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
  if (result.kind !== "merged") return result;
  return { ...result, remote: state.remote ?? undefined, check: await readCheckWarning(context) };
};

/** The Abort merge button. */
const handleAbortMerge: JobHandler<(typeof jobs)["abort-merge"]> = async ({ shown }, context) => {
  const repository = requireRepository(context.workspace);
  const state = await readCurrentWork(context);
  const changed = state.isMerging ? await showIfChanged(context, state, shown) : null;
  return changed ?? changesOf(context.workspace).trackJob(() => abortMerge(repository));
};

function actionsFor(state: WorkState, { record: { worktree } }: ThreadPlace): DiffAction[] {
  const { own, remote, operation, isMerging, hasChanges, hasLocalBase } = state;
  const hasRemoteBase = remote !== null && worktree !== null && worktree.base !== DETACHED;
  const actions: (DiffAction | false)[] = [
    (isMerging || (!operation && own.length > 0)) && {
      name: "commit",
      position: 10,
      lands: "commit",
      form: "uncommitted",
    },
    remote !== null && { name: "push", position: 20, lands: "push" },
    hasLocalBase && !operation && hasChanges && { name: "merge", position: 30, lands: "merge" },
    hasRemoteBase && !operation && hasChanges && { name: "update-base", position: 50, lands: null },
    isMerging && { name: "abort-merge", position: 90, lands: null },
  ];
  return actions.filter((action) => action !== false);
}

export const landing = defineSessionFeature(contract, {
  jobs: {
    commit: handleCommit,
    push: handlePush,
    merge: handleMerge,
    update: handleUpdate,
    "abort-merge": handleAbortMerge,
  },
  contributions: [
    diffActions.contribute(actionsFor),
    diffListeners.contribute(async (context, state, actions) => {
      if (actions.some(({ form }) => form === "uncommitted")) await proposeCommit(context, state);
    }),
  ],
});
