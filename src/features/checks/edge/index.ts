/** Starts the project's check when a turn has ended, shows its result under the answer, and has pi fix a failure. */
import * as v from "valibot";
import { storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import type { InboxMessage } from "../../../edge/conversation/message.ts";
import { receiveMessage } from "../../../edge/conversation/receive.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import { isPiIdle } from "../../../edge/conversation/thread.ts";
import {
  defineEdgeFeature,
  type FeatureThread,
  type JobRenderer,
  messageDeferral,
} from "../../../edge/discord/feature.ts";
import { inThread, sendJob } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, normalMessage, privateMessage } from "../../../edge/discord/render/body.ts";
import { messageButtons } from "../../../edge/discord/render/controls.ts";
import { escapeLine } from "../../../edge/discord/render/format.ts";
import { createJob, type InputOf, inputOf, type Job } from "../../../protocol/contract.ts";
import type { FinalState } from "../../../protocol/message-state.ts";
import { isPlanning } from "../../plan/edge/api.ts";
import { diffButtons } from "../../review/edge/api.ts";
import { attentionStates } from "../../threads/edge/api.ts";
import { type CheckResult, contract, jobs } from "../contract.ts";
import { decideNextStep } from "./decision.ts";
import {
  buttons,
  describeResult,
  endingPartFor,
  formatCommand,
  notChecked,
  renderFixing,
  renderUnfixed,
} from "./render.ts";

/** The worker has put the end of the check's output into pi's session, just before this message. */
const FIX_TEXT =
  "The project's check has failed, with the output above. Fix the cause. Do not weaken, skip or delete a test or the " +
  "check to make it pass. If the failure has nothing to do with this task, change nothing and say so.";

const PART = "check";

const schema = v.object({
  /** The input of the check that is due, if one is. */
  checkDueAfter: v.nullish(v.picklist(["turn", "failure", "button"]), null),
  /** How many times pi has been asked to fix the check since a person's last message, and when that first check began. */
  checkFixes: v.optional(v.number(), 0),
  checksSince: v.optional(v.number(), 0),
  /** The last check has failed, and pi has read nothing since. Its output is in that session. */
  openFailure: v.nullish(v.object({ id: v.string(), session: v.number() }), null),
});

type Occasion = InputOf<typeof jobs.check>["after"];

class Checks extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #session: FeatureThread["session"];

  constructor({ engine, session }: FeatureThread) {
    super(engine.ledger, schema);
    this.#session = session;
  }

  /** A turn asks for a check only if files changed, so it never replaces a check that is already due. */
  setDue(after: Occasion): void {
    if (after !== "turn" || this.value.checkDueAfter === null) this.update({ checkDueAfter: after });
  }

  begin(now: number): void {
    this.update({ checkDueAfter: null, ...(this.value.checkFixes === 0 && { checksSince: now }) });
  }

  countFix(): void {
    this.update({ checkDueAfter: "failure", checkFixes: this.value.checkFixes + 1 });
  }

  get openFailureId(): string | null {
    const { openFailure } = this.value;
    return openFailure?.session === this.#session.value.session ? openFailure.id : null;
  }

  setOpenFailure(id: string | null): void {
    if (id !== null) this.update({ openFailure: { id, session: this.#session.value.session } });
    else if (this.value.openFailure) this.update({ openFailure: null });
  }

  onPersonsMessage(): void {
    if (this.value.checkFixes > 0) this.update({ checkFixes: 0 });
    this.setOpenFailure(null);
  }
}

function isCheck(job: Job | undefined): boolean {
  return job !== undefined && job.kind in jobs;
}

function findCheck({ inbox }: FeatureThread): InboxMessage | undefined {
  return inbox.sideTasks().find(({ job }) => isCheck(job));
}

function startIfDue(thread: FeatureThread): void {
  const checks = thread.use(Checks);
  const after = checks.value.checkDueAfter;
  if (after === null || !thread.runs.value.isLastDone || findCheck(thread)) return;
  // A failure could not be fixed while pi may only read.
  if (isPlanning(thread)) return;
  checks.begin(thread.now);
  storeSystemMessage(thread, "Check", createJob(jobs.check, { after }));
}

/** The person who waits for pi. Unattended work notifies its author by itself when it has ended. */
function mentionIdOf({ tracked, participants }: FeatureThread): string | null {
  return tracked.running ? null : participants.waitingUserId;
}

function onOwnResult(thread: FeatureThread, result: CheckResult): void {
  const checks = thread.use(Checks);
  const { checkFixes: fixes, checksSince } = checks.value;
  const wasStopped = !thread.runs.value.isLastDone || thread.requests.isStoppingRun;
  const hasNewWork = thread.runs.current !== null || thread.inbox.unread().some(({ job }) => !job);
  const next = decideNextStep(result, { fixes, hasNewWork, wasStopped });
  thread.ending.set(PART, endingPartFor(result));
  if (next.kind === "postpone" && result.kind === "failed") checks.setDue("failure");
  if (result.kind === "passed" && !hasNewWork && thread.now - checksSince >= thread.pingAfterMs) {
    const mentionId = mentionIdOf(thread);
    if (mentionId !== null) thread.post(normalMessage(`✓ ${describeResult(result)}.`), mentionId);
  }
  if (result.kind !== "failed") return;
  if (next.kind === "give-up") thread.post(renderUnfixed(result, next.obstacle), mentionIdOf(thread));
  if (next.kind !== "fix") return;
  checks.countFix();
  checks.setOpenFailure(null);
  thread.post(renderFixing(result, fixes + 1));
  storeSystemMessage(thread, FIX_TEXT);
}

const renderer: JobRenderer<CheckResult> = {
  status: describeResult,
  post: (result) => (result.kind === "failed" && result.isAskedFor ? { body: renderUnfixed(result) } : null),
  onResult(thread, result, message) {
    thread.use(Checks).setOpenFailure(result.kind === "failed" ? result.failureId : null);
    if (result.kind === "interrupted") thread.use(Checks).setDue(inputOf(jobs.check, message.job)?.after ?? "button");
    if (message.kind === "system") return onOwnResult(thread, result);
    // A person's check can be of other files than the last answer's, so only its receipt has the result.
    thread.ending.set(PART, null);
  },
};

/** The Thread's own check has no receipt, so the ending says why it has no result. */
function onSettled(thread: FeatureThread, { kind, job }: InboxMessage, state: FinalState): void {
  if (kind !== "system" && !job && state.kind === "read") thread.use(Checks).onPersonsMessage();
  // A job such as Undo can change the files, after which the failure may not be there any more.
  if (kind === "queued" && job && state.kind === "handled") thread.use(Checks).setOpenFailure(null);
  if (kind !== "system" || !isCheck(job) || (state.kind === "handled" && !state.isStopped)) return;
  const why = state.kind === "failed" ? escapeLine(state.cause, 150) : "the check was stopped";
  const isCleared = thread.requests.pendingStop?.kind === "clear";
  thread.ending.set(PART, isCleared ? null : notChecked(`⚠ Not checked: ${why}`));
}

const onFix = inThread("public", (thread, { target, reply }, { id, person }) => {
  const checks = thread.use(Checks);
  if (checks.openFailureId !== target || !isPiIdle(thread))
    return messageResponse(
      privateMessage("The thread has moved on since that check. Write to pi if it should do more."),
    );
  checks.setOpenFailure(null);
  checks.setDue("failure");
  const text = "Fix the failed check.";
  return thread.respond(
    receiveMessage(thread, { id, kind: "prompt", author: person, text, receipt: { kind: "post", reply } }),
  );
});

export const checks = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    "run-check": {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Run check", jobs.check, { after: "button" }),
    },
    "fix-check": onFix,
    "use-check": {
      isOwnerOnly: true,
      deferral: messageDeferral,
      run: (interaction, env) =>
        sendJob(interaction, env, `Use as the check: ${interaction.target}`, jobs["use-check"], {
          command: interaction.target,
        }),
    },
  },
  jobs: { check: renderer, "use-check": renderer },
  events: {
    "check-due": (thread) => thread.use(Checks).setDue("turn"),
    "check-started"(thread, { command }) {
      const check = findCheck(thread);
      if (check?.kind !== "system") return;
      const stop = messageButtons["stop-task"](check.id, { label: "Stop check" });
      thread.ending.set(PART, {
        line: `Checking with ${formatCommand(command)}…`,
        buttons: [stop],
        isProvisional: true,
      });
    },
    "check-offer"(thread, { command }) {
      const line = `This project has no check. tiller can run ${formatCommand(command)} after each change`;
      thread.ending.set(PART, { line, buttons: [buttons["use-check"](command)] });
    },
  },
  thread: {
    beforeStore: (thread, { job }) => (isCheck(job) && findCheck(thread) ? "The check is running already." : null),
    onIdle: startIfDue,
    onSettled,
    findAttentionState: (thread) => (thread.use(Checks).openFailureId === null ? null : "check"),
  },
  contributions: [
    diffButtons.contribute({ "run-check": () => buttons["run-check"]("") }),
    attentionStates.contribute({ check: "check failed" }),
  ],
});
