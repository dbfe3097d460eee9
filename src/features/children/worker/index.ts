/** pi's tools for child threads, the summary of a child's or a fork's work, and Merge into parent. */
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { describeError } from "../../../protocol/text.ts";
import { defineSessionFeature, type JobHandler, type OpenSession } from "../../../worker/feature-api/session.ts";
import { resolveLocalLinks } from "../../../worker/session/local-links.ts";
import { describeCheck } from "../../checks/worker/api.ts";
import { diffActions, diffListeners, readCurrentWork } from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { contract, type jobs, requestIdOf } from "../contract.ts";
import { childEntries, requestsIn } from "./entries.ts";
import { mergeThread } from "./merge.ts";
import { forgetPackedStart, isChild, unpackStart } from "./start.ts";
import { describeMerge, mergeThreadTool, startThreadTool } from "./tools.ts";
import {
  describeWork,
  markStartDue,
  mergeableRepositoryOf,
  readChanges,
  recordDiff,
  recordStartIfDue,
} from "./work.ts";

const CHILD_PROMPT =
  "You are a child thread: another agent gave you your first message, and gets your final answer with a list of the files that you changed. Make that answer complete by itself. It merges your working files, so you need not commit, and must not push unless you are asked to. You cannot start threads of your own.";

const handleSummarize: JobHandler<(typeof jobs)["summarize-work"]> = async (_input, context) => {
  const { session, workspace, signal } = context;
  const { text: answer } = resolveLocalLinks(session.getLastAssistantText() ?? "", workspace.record.folder);
  const repository = mergeableRepositoryOf(workspace);
  if (!repository) return { answer, work: null };
  // The last run's snapshot must be complete, or a merge would take this thread to be still changing files.
  await changesOf(workspace).refresh();
  try {
    const { kind } = workspace.record.project.check
      ? describeCheck(workspace, await readCurrentWork(context))
      : ({ kind: "none" } as const);
    return {
      answer,
      work: describeWork(await readChanges(repository, signal), kind === "outdated" ? "unchecked" : kind),
    };
  } catch (error) {
    // The parent gets the answer even if git cannot read the files.
    signal.throwIfAborted();
    workspace.warn(`This thread's changes could not be listed for its parent: ${describeError(error)}`);
    return { answer, work: null };
  }
};

const handleMerge: JobHandler<(typeof jobs)["merge-thread"]> = async ({ thread, shown }, context) => {
  const { session, workspace } = context;
  const merge = { ...context, sessionManager: session.sessionManager };
  const result = await changesOf(workspace).trackJob(() => mergeThread(merge, thread, shown));
  if (result.kind === "merged" || result.kind === "conflict") workspace.notes.push(describeMerge(result));
  return result.kind === "conflict" ? { ...result, conflicts: result.conflicts.slice(0, FILES_LISTED) } : result;
};

/** The run that reads a child's report goes on with the work that asked for the child, within what is left of its budget. */
function limitReportRun({ session, workspace }: OpenSession, prompt: { readonly id: string }): undefined {
  const id = requestIdOf(prompt.id);
  const request =
    id === "" ? undefined : requestsIn(session.sessionManager.getEntries()).find((each) => each.id === id);
  if (request?.budgetLimit !== undefined) workspace.spend.lowerBudgetLimit(request.budgetLimit);
}

const BUTTON = "merge-into-parent";

export const children = defineSessionFeature(contract, {
  jobs: { "summarize-work": handleSummarize, "merge-thread": handleMerge },
  tools: (context) => [startThreadTool(context), mergeThreadTool(context)],
  systemPrompt: ({ record }) => (isChild(record) ? CHILD_PROMPT : ""),
  entryReader: childEntries,
  beforePrompt: [limitReportRun],
  chooseStart: unpackStart,
  onWorktreeCreated: markStartDue,
  async onOpen({ workspace }) {
    await recordStartIfDue(workspace);
    forgetPackedStart(workspace);
  },
  contributions: [
    diffActions.contribute(({ hasChanges, operation }, place) =>
      hasChanges && !operation && mergeableRepositoryOf(place) ? [{ name: BUTTON, position: 5, lands: null }] : [],
    ),
    diffListeners.contribute(async ({ workspace }, state, actions) => {
      if (actions.some(({ name }) => name === BUTTON)) await recordDiff(workspace, state);
    }),
  ],
});
