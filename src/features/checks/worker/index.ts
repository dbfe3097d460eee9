/** Decides when the project's check has to run, ends it when pi begins to work, and shows its state under a diff. */
import type { InputOf } from "../../../protocol/contract.ts";
import { createEvent } from "../../../protocol/events.ts";
import { SYSTEM_ID_PREFIX } from "../../../protocol/fields.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import { defineSessionFeature, type JobContext, type OpenSession } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { saveCheck } from "../../projects/worker/api.ts";
import { diffActions, diffRemarks, hasWorkToLand } from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { type CheckResult, contract, events, type jobs } from "../contract.ts";
import { takeOffer } from "./implied.ts";
import { runCheck } from "./run-check.ts";
import { describeCheck, readLastCheck, warnOfCheck } from "./status.ts";

interface CheckState {
  /** Aborts the check that is running. */
  interruption: AbortController | null;
  /** The Thread has been told during this run that a check is due. */
  isAnnounced: boolean;
}

const stateOf = oncePer((_workspace: Workspace): CheckState => ({ interruption: null, isAnnounced: false }));

function interrupt({ workspace }: OpenSession): undefined {
  stateOf(workspace).interruption?.abort();
}

/** Whether pi has changed files since the last check began, and nobody has undone anything since. */
function hasUncheckedTurn(workspace: Workspace): boolean {
  const { repository, turns } = changesOf(workspace);
  // Without snapshots, only the fact that pi could write is known.
  if (!repository) return true;
  const since = Math.max(readLastCheck(workspace)?.startedAt ?? 0, turns.restorations.at(-1)?.at ?? 0);
  return turns.segments.some(
    ({ at, isJob, before, after }) =>
      !isJob && at > since && (before.tree !== after?.tree || before.oversized.join() !== after.oversized.join()),
  );
}

/** A crash can lose the event that a check is due. The Thread then asks pi to go on, and pi may write nothing more. */
function announceAfterCrash({ workspace, inform }: OpenSession, { id }: { readonly id: string }): undefined {
  if (id.startsWith(SYSTEM_ID_PREFIX) && workspace.record.project.check && hasUncheckedTurn(workspace))
    inform(createEvent(events["check-due"], {}));
}

async function check({ after }: InputOf<typeof jobs.check>, context: JobContext): Promise<CheckResult> {
  const { session, workspace } = context;
  const command = workspace.record.project.check;
  if (!command) return { kind: "skipped" };
  if (session.isStreaming) return { kind: "interrupted" };
  const problem = workspace.findProblem();
  if (problem !== null) throw new Error(problem);
  const interruption = (stateOf(workspace).interruption = new AbortController());
  await changesOf(workspace).stop();
  if (after === "turn" && !hasUncheckedTurn(workspace)) return { kind: "skipped" };
  const result = await runCheck(context, command, interruption.signal);
  return result.kind === "failed" && after === "button" && !context.id.startsWith(SYSTEM_ID_PREFIX)
    ? { ...result, isAskedFor: true }
    : result;
}

/** The button that an offer has. A check that was set since the offer is never replaced. */
async function useCheck({ command }: InputOf<(typeof jobs)["use-check"]>, context: JobContext): Promise<CheckResult> {
  const present = context.workspace.record.project.check;
  if (present && present !== command)
    throw new FinalError("the project has got another check since that offer. /project settings changes it.");
  if (!present) await saveCheck(context, command);
  return check({ after: "button" }, context);
}

export const checks = defineSessionFeature(contract, {
  jobs: { check, "use-check": useCheck },
  onOpen({ workspace, home, inform }) {
    changesOf(workspace).afterChanges(async () => {
      const { project } = workspace.record;
      const command = project.check ? null : takeOffer(home, project.folder);
      if (command !== null) inform(createEvent(events["check-offer"], { command }));
    });
  },
  beforePrompt: [interrupt, announceAfterCrash],
  async beforeWrite(open) {
    const { session, workspace, inform } = open;
    const state = stateOf(workspace);
    interrupt(open);
    if (state.isAnnounced || !session.isStreaming || !workspace.record.project.check) return;
    state.isAnnounced = true;
    inform(createEvent(events["check-due"], {}));
  },
  async afterWrites({ workspace }) {
    stateOf(workspace).isAnnounced = false;
  },
  contributions: [
    diffRemarks.contribute((state, place) => {
      const status = describeCheck(place, state);
      const warning = warnOfCheck(status);
      return status.kind === "passed" ? "✓ Checks passed on the thread's present files" : warning && `⚠ ${warning}`;
    }),
    diffActions.contribute((state, place) =>
      hasWorkToLand(state) && warnOfCheck(describeCheck(place, state))
        ? [{ name: "run-check", position: 80, lands: "nothing" }]
        : [],
    ),
  ],
});
