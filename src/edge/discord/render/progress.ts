/** Renders the message that shows the progress of a run, and then how the run ended. */
import { ContributionPoint } from "../../../protocol/contract.ts";
import type { Activity, Step, Usage } from "../../../protocol/events.ts";
import type { Run } from "../../conversation/state/session.ts";
import type { RunEnd, RunEnding, RunStatus } from "../../conversation/view.ts";
import { type Button, CONTENT_LIMIT, type MessageBody } from "./body.ts";
import { messageButtons } from "./controls.ts";
import {
  escapeFences,
  escapeLine,
  formatDollars,
  formatDuration,
  formatMachine,
  formatTokens,
  inlineCode,
  pluralize,
} from "./format.ts";
import { fitMarkdown } from "./markdown.ts";

/** Fewer steps are listed while pi writes, to leave room for its text. */
const STEPS_BESIDE_A_DRAFT = 3;

export function renderProgress(
  run: Pick<Run, "id" | "startedAt">,
  { phase, machine, waitingMessageId }: RunStatus,
  activity: Activity,
): MessageBody {
  const title = {
    working: "**Working**",
    asking: "**Waiting for an answer**",
    compacting: "**Compacting the history**",
    stopping: "**Stopping**",
    unreachable: `**Out of touch** with ${formatMachine(machine)}`,
  }[phase];
  const steps = activity.draft ? activity.steps.slice(-STEPS_BESIDE_A_DRAFT) : activity.steps;
  // Discord keeps a relative timestamp ticking, so showing the time needs no edits.
  const status = [
    `${title} · started <t:${Math.floor(run.startedAt / 1000)}:R>`,
    ...stepLines(steps, activity.total),
    ...(activity.status ? [`-# ${escapeLine(activity.status, 150)}`] : []),
  ].join("\n");
  const buttons: Button[] = [messageButtons.stop(String(run.id))];
  if (waitingMessageId !== null) buttons.push(messageButtons.interrupt(waitingMessageId));
  return {
    content: status + draftOf(activity.draft, CONTENT_LIMIT - status.length),
    buttons: phase === "stopping" ? [] : buttons,
    tone: "quiet",
  };
}

/** The end of what pi is writing. Two half-size parts are shown, so that the last one has context when it is short. */
function draftOf(draft: string, room: number): string {
  if (draft === "") return "";
  const parts = fitMarkdown(draft, Math.floor((room - 8) / 2));
  return parts.length === 0 ? "" : `\n\n${parts.length > 2 ? "…\n" : ""}${parts.slice(-2).join("\n")}`;
}

const UNTIMED_TITLES: Partial<Record<RunEnding, string>> = { interrupted: "**Interrupted**", forgotten: "**Ended**" };
/** Every other ending is a failure. */
const TITLES: Partial<Record<RunEnding, string>> = {
  done: "**Done** in",
  stopped: "**Stopped** after",
  empty: "**No answer** after",
  unfinished: "**No answer** after",
  "cut-off": "**Cut off** after",
  "usage-limit": "**Paused** after",
};

export const RUN_WITHDRAWN: MessageBody = {
  content: "-# The message was taken back before pi read it.",
  tone: "quiet",
};

/** Returns the buttons that a feature puts on the progress message of a run that has ended. */
export const runEndButtons = new ContributionPoint<(run: Run, end: RunEnd) => Button[]>();

export function renderRunEnd({
  ending,
  elapsedMs,
  activity: { steps, total },
  usage,
}: Omit<RunEnd, "session">): MessageBody {
  const lead = TITLES[ending] ?? "**Failed** after";
  const title = UNTIMED_TITLES[ending] ?? `${lead} ${formatDuration(elapsedMs)}`;
  return { content: [title, ...stepLines(steps, total), ...(usage ? [footer(usage)] : [])].join("\n"), tone: "quiet" };
}

function footer({ model, tokens, cost, context }: Usage): string {
  const parts = [
    escapeLine(model, 60),
    formatTokens(tokens),
    formatDollars(cost),
    ...(context === null ? [] : [`context ${Math.round(context)}% full`]),
  ];
  return `-# ${parts.join(" · ")}`;
}

const MARK = { running: "▸", done: "✓", failed: "✕" } as const;

function stepLines(steps: readonly Step[], total: number): string[] {
  const earlier = total > steps.length ? [`-# ${pluralize(total - steps.length, "earlier step")}`] : [];
  const tail = steps.at(-1)?.tail.trim();
  return [...earlier, ...steps.map(stepLine), ...(tail ? [`\`\`\`\n${escapeFences(tail)}\n\`\`\``] : [])];
}

function stepLine({ tool, subject, state, ms }: Step): string {
  const took =
    state === "running" ? "" : `· ${ms < 950 ? `${Math.max(0.1, ms / 1000).toFixed(1)} s` : formatDuration(ms)}`;
  return [MARK[state], escapeLine(tool, 40), subject.trim() && inlineCode(subject, 80), took].filter(Boolean).join(" ");
}
