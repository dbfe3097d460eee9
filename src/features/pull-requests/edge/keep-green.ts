/**
 * Carries out the decisions of Keep it green. Its state is stored in the same step as each job and message that it sends,
 * so a restart repeats none of them.
 */
import * as v from "valibot";
import { settle, storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import type { InboxMessage, MessageContent } from "../../../edge/conversation/message.ts";
import { receiveMessage } from "../../../edge/conversation/receive.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import { hasWork } from "../../../edge/conversation/thread.ts";
import type {
  FeatureThread,
  FeatureThreadHooks,
  JobRenderer,
  MessageDescription,
} from "../../../edge/discord/feature.ts";
import { inThread } from "../../../edge/discord/interactions/send.ts";
import { type MessageBody, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { escapeLine } from "../../../edge/discord/render/format.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import { createJob } from "../../../protocol/contract.ts";
import type { FinalState } from "../../../protocol/message-state.ts";
import { isPlanning } from "../../plan/edge/api.ts";
import { type FixPush, type Inspection, jobs, type PullRequestNews } from "../contract.ts";
import {
  decide,
  type Ending,
  fixMessageId,
  type KeepGreen,
  type KeepGreenAction,
  type KeepGreenEvent,
  keepGreenSchema,
  turnOn,
} from "./keep-green-decision.ts";
import {
  NOTE_FOR_PI,
  renderEnded,
  renderPushed,
  renderSkipped,
  renderTurnedOn,
  requestFor,
} from "./keep-green-render.ts";
import { buttons } from "./render.ts";

const TRIGGER_KIND = "keep-green";

const schema = v.object({ keepGreen: v.nullish(keepGreenSchema, null) });

class KeepGreenState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor({ engine }: FeatureThread) {
    super(engine.ledger, schema);
  }

  set(keepGreen: KeepGreen | null): void {
    if (keepGreen !== this.value.keepGreen) this.update({ keepGreen });
  }
}

/** It is null while Keep it green is off. */
export function keepGreenOf(thread: FeatureThread): KeepGreen | null {
  return thread.use(KeepGreenState).value.keepGreen;
}

/** The step in which each job is awaited. */
const STEP_OF_JOB: Readonly<Record<string, KeepGreen["step"]["kind"]>> = {
  [jobs["inspect-pull-request"].name]: "inspecting",
  [jobs["push-fix"].name]: "pushing",
};

function isOwn({ job, trigger }: MessageContent): boolean {
  return trigger?.kind === TRIGGER_KIND || (job !== undefined && job.kind in STEP_OF_JOB);
}

function findWaiting({ inbox }: FeatureThread): InboxMessage | undefined {
  return inbox.inState("waiting").find(isOwn);
}

/** Returns true if the event has led to an action. */
function apply(thread: FeatureThread, event: KeepGreenEvent): boolean {
  const state = keepGreenOf(thread);
  if (!state) return false;
  const { next, action } = decide(state, event);
  thread.use(KeepGreenState).set(next);
  if (action) perform(thread, action, state);
  return action !== undefined;
}

/** `state` is from before the decision. */
function perform(thread: FeatureThread, action: KeepGreenAction, state: KeepGreen): void {
  const { author, number } = state;
  switch (action.kind) {
    case "inspect":
      return storeSystemMessage(thread, "Keep it green", createJob(jobs["inspect-pull-request"], { number }));
    case "push":
      return storeSystemMessage(thread, "Keep it green", createJob(jobs["push-fix"], action.input));
    case "fix":
      // With a trigger, the budget also covers a resumed run and the fixes of the project's check, and the outcome is kept.
      return void receiveMessage(thread, {
        id: action.id,
        kind: "queued",
        author,
        ...requestFor(action.broken),
        trigger: { kind: TRIGGER_KIND },
        budget: action.budget,
        receipt: { kind: "post", reply: null },
      });
    case "skip":
      withdrawWaiting(thread);
      return thread.post(renderSkipped(action.why, state), author.id);
    case "end": {
      const { why } = action.ending;
      const body = finish(thread, action.ending, state);
      // The news of the merge or the closing says so itself.
      if (why === "merged" || why === "closed") return;
      return why === "stopped" ? thread.post({ ...body, tone: "quiet" }) : thread.post(body, author.id);
    }
  }
}

function withdrawWaiting(thread: FeatureThread): void {
  const waiting = findWaiting(thread);
  if (waiting) settle(thread, waiting, { kind: "withdrawn", why: "discarded" });
}

/** Takes back what the worker has not been sent, and returns the post that says why Keep it green has ended. */
function finish(thread: FeatureThread, ending: Ending, state: KeepGreen): MessageBody {
  const [{ kind }, isWaiting] = [state.step, findWaiting(thread) !== undefined];
  const isPushCutShort = ["turned-off", "stopped"].includes(ending.why) && !isWaiting;
  const hasUnpushedFix =
    kind === "fixing" ? !isWaiting : kind === "pushing" && !isPushCutShort && ending.why !== "unchanged";
  withdrawWaiting(thread);
  return renderEnded(ending, state, hasUnpushedFix);
}

function noteOtherWork(thread: FeatureThread): void {
  if (keepGreenOf(thread)) apply(thread, { kind: "other-work", isPushWaiting: findWaiting(thread) !== undefined });
}

/** Adds what was spent outside the run of the message `messageId`, on its behalf. Any other message than a fix is ignored. */
export function chargeKeepGreen(thread: FeatureThread, messageId: string, dollars: number): void {
  apply(thread, { kind: "spent", messageId, dollars });
}

/** The target is the pull request's number. */
export const onTurnOn = inThread("public", (thread, { target }, { id, person }) => {
  const current = keepGreenOf(thread);
  if (current)
    return messageResponse({
      ...privateMessage("Keep it green is on already."),
      buttons: [buttons["green-off"](current.id)],
    });
  const state = turnOn(id, Number.parseInt(target) || 0, person);
  thread.use(KeepGreenState).set(state);
  return messageResponse(renderTurnedOn(state));
});

export const onTurnOff = inThread("public", (thread, { target }) => {
  const state = keepGreenOf(thread);
  if (!state) return messageResponse(privateMessage("Keep it green is off already."));
  if (state.id !== target) {
    const text = "Keep it green has been turned on again since that message.";
    return messageResponse({ ...privateMessage(text), buttons: [buttons["green-off"](state.id)] });
  }
  thread.use(KeepGreenState).set(null);
  return messageResponse(finish(thread, { why: "turned-off" }, state));
});

/** Comments and reviews are never passed on, whoever wrote them. */
export function onNews(thread: FeatureThread, { topic, number }: PullRequestNews): void {
  if (keepGreenOf(thread)?.number !== number) return;
  if (topic === "check-failed" || topic === "conflict") apply(thread, { kind: "trouble" });
  if (topic === "merged" || topic === "closed") apply(thread, { kind: "end", ending: { why: topic } });
}

export const inspectionRenderer: JobRenderer<Inspection> = {
  status: () => "Done",
  onResult(thread, result, { id }) {
    const hasOtherWork = thread.runs.current !== null || thread.inbox.pending().some((each) => each.id !== id);
    apply(thread, { kind: "inspected", result, hasOtherWork });
  },
};

export const fixPushRenderer: JobRenderer<FixPush> = {
  status: () => "Done",
  onResult(thread, result) {
    const state = keepGreenOf(thread);
    // A push is reported even if Keep it green was turned off while it was under way.
    if (result.kind === "pushed") thread.post(renderPushed(result, state?.step.kind === "pushing" ? state : null));
    apply(thread, { kind: "push-ended", result });
  },
};

export function describeMessage({ trigger, author }: MessageContent): MessageDescription | null {
  if (trigger?.kind !== TRIGGER_KIND) return null;
  return { sender: `**Keep it green** (${escapeLine(author.name, 64)})`, notesForPi: [NOTE_FOR_PI] };
}

function onSettled(thread: FeatureThread, message: InboxMessage, state: FinalState): void {
  const { job, kind } = message;
  const wasTaken = state.kind === "read" || state.kind === "handled";
  if (!job && kind !== "system" && wasTaken && !isOwn(message)) noteOtherWork(thread);
  // A job that has returned a result has moved Keep it green on to another step by now.
  if (!job || STEP_OF_JOB[job.kind] === undefined || STEP_OF_JOB[job.kind] !== keepGreenOf(thread)?.step.kind) return;
  const cause = state.kind === "failed" ? state.cause : "the machine did not carry out its next step.";
  apply(thread, { kind: "end", ending: { why: "failed", cause } });
}

export const keepGreenHooks: FeatureThreadHooks = {
  onStored(thread, { job }) {
    const type = job && thread.hooks.jobs.get(job.kind);
    // Other jobs, such as `/diff`, only read.
    if (type && (type.waitsForRun || (type.isSideTask && !type.callsModel))) noteOtherWork(thread);
  },
  onSettled,
  onStop: (thread) => void apply(thread, { kind: "end", ending: { why: "stopped" } }),
  advance(thread) {
    const state = keepGreenOf(thread);
    if (!state) return NEVER;
    if (thread.session.value.isInTerminal) noteOtherWork(thread);
    if (hasWork(thread) || isPlanning(thread) || thread.runs.value.pausedUntil !== null) return NEVER;
    const tracked = thread.tracked.get(fixMessageId(state));
    const outcome = tracked?.phase === "ended" ? tracked.outcome : null;
    // This step has already submitted its messages, so a new job needs another step.
    return apply(thread, { kind: "idle", outcome }) ? thread.now : NEVER;
  },
};
