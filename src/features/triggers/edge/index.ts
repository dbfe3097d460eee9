/** The base that schedules and hooks share, and what a thread shows of the messages that they send. */
import type { StallReason } from "../../../edge/conversation/hooks.ts";
import { isUnattended, type MessageContent } from "../../../edge/conversation/message.ts";
import { NOTHING_TO_REPORT } from "../../../edge/conversation/prompt.ts";
import { type Contributions, defineEdgeFeature, type MessageDescription } from "../../../edge/discord/feature.ts";
import { normalMessage } from "../../../edge/discord/render/body.ts";
import { messageButtons } from "../../../edge/discord/render/controls.ts";
import { escapeLine, formatDuration } from "../../../edge/discord/render/format.ts";
import type { Ledger } from "../../../edge/runtime/ledger.ts";
import { NO_CONTRACT } from "../../../protocol/contract.ts";
import { onTriggerButton } from "./commands.ts";
import { Triggers } from "./hub.ts";
import { findKind } from "./kind.ts";
import { formatTrigger, triggerButtons } from "./render.ts";
import { triggersTable } from "./store.ts";

function describeMessage({ author, trigger }: MessageContent, features: Contributions): MessageDescription | null {
  if (!isUnattended(trigger)) return null;
  const { kind, dueAt, lateMs } = trigger;
  const late = lateMs ? ` It is ${Math.round(lateMs / 60_000)} minutes late.` : "";
  return {
    sender: `${formatTrigger(features, trigger)} (${escapeLine(author.name, 64)})`,
    note: lateMs ? `${formatDuration(lateMs)} late` : undefined,
    notesForPi: [
      `(A ${kind} sent this, due at ${new Date(dueAt).toISOString()}, and nobody is watching.${late} ` +
        `If the result needs nobody's attention, answer with only ${NOTHING_TO_REPORT}. A reminder always needs it.)`,
    ],
  };
}

function listLeftBehind(ledger: Ledger, features: Contributions): string[] {
  return triggersTable(ledger, features)
    .all()
    .flatMap((trigger) => {
      const kind = findKind(features, trigger.kind);
      if (!kind || trigger.state === "proposed" || kind.hasEnded?.(trigger)) return [];
      const { id, state, destination, prompt } = trigger;
      const source = kind.describeSource(trigger).replace(/\\(.)|`/g, "$1");
      const place = `${destination.inThread ? "thread" : "channel"} ${destination.channelId}`;
      return `/${kind.name} ${id}, ${source}, in ${place}${state === "paused" ? ", paused" : ""}: ${prompt}`;
    });
}

const STALL_CAUSES: Readonly<Record<StallReason, string>> = {
  stall: "its current step may be stuck",
  overlap: "has not ended in time for the next slot",
};

export const triggers = defineEdgeFeature(NO_CONTRACT, {
  buttons: triggerButtons,
  onButton: onTriggerButton,
  hubParts: [Triggers],
  describeMessage,
  listLeftBehind,
  thread: {
    onReported: ({ post, features }, trigger, authorId) =>
      post(normalMessage(`${formatTrigger(features, trigger)} has run. Its report is above.`), authorId),
    onStalled({ post, features, now }, trigger, authorId, run, why) {
      const effect = findKind(features, trigger.kind)?.whileHeldUp ?? "Later messages wait";
      const text = `${formatTrigger(features, trigger)} is held up: the run here has taken ${formatDuration(now - run.startedAt)}, and ${STALL_CAUSES[why]}. ${effect} until it ends.`;
      post({ ...normalMessage(text), buttons: [messageButtons.stop(String(run.id))] }, authorId);
    },
  },
});
