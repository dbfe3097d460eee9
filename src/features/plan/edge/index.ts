/** `/pi plan:True`: pi can only read until a person approves the plan that it answers with. */
import { ApplicationCommandOptionType, ButtonStyle } from "discord-api-types/v10";
import { type InboxMessage, isUnattended, type MessageContent } from "../../../edge/conversation/message.ts";
import { receiveMessage } from "../../../edge/conversation/receive.ts";
import { isPiIdle } from "../../../edge/conversation/thread.ts";
import { runOptions } from "../../../edge/discord/commands.ts";
import {
  defineEdgeFeature,
  type FeatureThread,
  type InteractionHandler,
  type MessageDescription,
} from "../../../edge/discord/feature.ts";
import { inThread } from "../../../edge/discord/interactions/send.ts";
import { defineButtons, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { textModal } from "../../../edge/discord/render/controls.ts";
import { echo, formatPerson } from "../../../edge/discord/render/format.ts";
import { refusals } from "../../../edge/discord/render/problems.ts";
import { NO_CONTRACT } from "../../../protocol/contract.ts";
import type { FinalState } from "../../../protocol/message-state.ts";
import { jobs as landingJobs } from "../../landing/contract.ts";
import { attentionStates } from "../../threads/edge/api.ts";
import { jobs as undoJobs } from "../../undo/contract.ts";
import { findMergeRefusal, isPlanning, planOptionOf, Plans } from "./state.ts";

const PART = "plan";
const APPROVAL = "Carry out the plan.";
const NEXT_STEPS = "Write to get a new plan, or use `/pi` with `plan:False` to let pi change files.";

/** The jobs that hand their conflicts to pi. */
const MERGES: readonly string[] = [landingJobs.merge.name, landingJobs.update.name];

const buttons = defineButtons({
  "approve-plan": ["Approve", ButtonStyle.Success],
  "revise-plan": ["Revise", ButtonStyle.Secondary],
});

/** Returns why the buttons of that plan can do nothing, or null if they can act. */
function findObstacle(thread: FeatureThread, planId: string): string | null {
  const { current } = thread.use(Plans);
  if (!current) return "This thread is no longer planning. Write to pi if it should do more.";
  if (thread.inbox.unread().some((message) => planOptionOf(message) === false))
    return "pi has been told to go ahead already.";
  const hasNewMessage = thread.inbox.unread().some(({ job }) => !job || changesHistory(job));
  if (current.stage === "due" || hasNewMessage) return "pi has a newer message. Wait for its answer to that.";
  if (current.stage === "withdrawn") return `That plan is out of date. ${NEXT_STEPS}`;
  return current.messageId === planId ? null : "That is not the latest plan. Use the buttons under pi's last answer.";
}

function changesHistory({ kind }: NonNullable<MessageContent["job"]>): boolean {
  return kind === undoJobs.undo.name || kind === undoJobs.redo.name;
}

/** Sends the approval, or the form's comment, as the person's message. */
function sendAboutPlan(isApproval: boolean): InteractionHandler {
  return inThread("public", (thread, { target, reply, text: comment }, { id, person }) => {
    const obstacle = findObstacle(thread, target);
    if (obstacle !== null)
      return messageResponse(privateMessage(isApproval ? obstacle : `${obstacle}\n${echo(comment)}`));
    if (!isApproval && comment === "") return messageResponse(refusals.emptyPrompt);
    const content = { text: isApproval ? APPROVAL : comment, options: { plan: !isApproval } };
    return thread.respond(
      receiveMessage(thread, { ...content, id, kind: "queued", author: person, receipt: { kind: "post", reply } }),
    );
  });
}

const openRevisionForm = inThread("update", (thread, { target }) => {
  const obstacle = findObstacle(thread, target);
  if (obstacle !== null) return messageResponse(privateMessage(obstacle));
  const modal = textModal({
    id: `revise-plan:${target}`,
    title: "Revise the plan",
    label: "What should be different?",
  });
  return { kind: "modal", modal };
});

function onSettled(thread: FeatureThread, message: InboxMessage, state: FinalState): void {
  const plans = thread.use(Plans);
  const wasOpen = plans.current?.stage === "open";
  if (state.kind === "handled" && message.job && changesHistory(message.job) && wasOpen) {
    plans.setStage("withdrawn");
    thread.ending.set(PART, null);
  }
  // The answer to a schedule or a hook is not a plan, and leaves the open one as it is.
  if (state.kind !== "read" || isUnattended(message.trigger)) return;
  plans.onRead(message);
  if (wasOpen) thread.ending.set(PART, null);
}

function offerPlan(thread: FeatureThread): void {
  const plans = thread.use(Plans);
  const { current } = plans;
  if (current?.stage !== "due") return;
  if (!thread.runs.value.isLastDone) return plans.setStage("withdrawn");
  plans.setStage("open");
  thread.ending.set(PART, {
    line: "This is a plan. pi can change no file until it is approved",
    buttons: [buttons["approve-plan"](current.messageId), buttons["revise-plan"](current.messageId)],
  });
}

function describeMessage(message: MessageContent): MessageDescription | null {
  const [sender, option] = [formatPerson(message.author), planOptionOf(message)];
  if (option === undefined) return null;
  return option
    ? { sender, note: "plan only", notesForPi: [] }
    : { sender, notesForPi: ["(You are not planning now, and can change files.)"] };
}

export const plan = defineEdgeFeature(NO_CONTRACT, {
  buttons,
  onButton: { "approve-plan": sendAboutPlan(true), "revise-plan": openRevisionForm },
  onForm: { "revise-plan": sendAboutPlan(false) },
  describeMessage,
  thread: {
    isReadOnly: (thread, message) => planOptionOf(message) ?? isPlanning(thread, thread.inbox.inState("submitted")),
    beforeStore: (thread, { job }) => (job && MERGES.includes(job.kind) ? findMergeRefusal(thread) : null),
    onSettled,
    onIdle: offerPlan,
    findAttentionState: (thread) => (thread.use(Plans).current?.stage === "open" && isPiIdle(thread) ? "plan" : null),
  },
  contributions: [
    runOptions.contribute({
      type: ApplicationCommandOptionType.Boolean,
      name: "plan",
      description: "pi only reads, and writes a plan for you to approve. False ends that without a plan",
    }),
    attentionStates.contribute({ plan: "plan to approve" }),
  ],
});
