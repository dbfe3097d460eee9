import type { Run } from "../thread/state.ts";
import { type Body, type Button, CONTENT_LIMIT } from "./body.ts";
import { fitMarkdown } from "./markdown.ts";
import { counted, duration, inlineCode, machineName, money, plainLine, tokenCount, unfenced } from "./plain.ts";
import type { Activity, RunOutcome, Step, Usage } from "../../protocol/events.ts";

export type RunPhase = "working" | "asking" | "compacting" | "stopping" | "unreachable";
export type Ending = RunOutcome["kind"] | "interrupted";

export interface Situation {
  readonly phase: RunPhase;
  readonly machine: string | null;
  /** A plain message that waits behind the current step. It has no receipt of its own to hold the button. */
  readonly behind: string | null;
}

/** Fewer steps are listed while pi writes, to leave room for its words. */
const STEPS_BESIDE_A_DRAFT = 3;

export function renderProgress(
  run: Pick<Run, "id" | "startedAt">,
  { phase, machine, behind }: Situation,
  activity: Activity,
): Body {
  const title = {
    working: "**Working**",
    asking: "**Waiting for an answer**",
    compacting: "**Compacting the history**",
    stopping: "**Stopping**",
    unreachable: `**Out of touch** with ${machineName(machine)}`,
  }[phase];
  const steps = activity.draft ? activity.steps.slice(-STEPS_BESIDE_A_DRAFT) : activity.steps;
  // Discord keeps a relative timestamp ticking, so the time costs no edits.
  const status = [
    `${title} · started <t:${Math.floor(run.startedAt / 1000)}:R>`,
    ...stepLines(steps, activity.total),
    ...(activity.status ? [`-# ${plainLine(activity.status, 150)}`] : []),
  ].join("\n");
  const buttons: Button[] = [{ action: "stop", target: String(run.id) }];
  if (behind !== null) buttons.push({ action: "interrupt", target: behind });
  return {
    content: status + draftOf(activity.draft, CONTENT_LIMIT - status.length),
    buttons: phase === "stopping" ? [] : buttons,
    tone: "quiet",
  };
}

/** The end of what pi is writing. It is fitted at half the room, so that a part that has just begun follows another. */
function draftOf(draft: string, room: number): string {
  if (draft === "") return "";
  const parts = fitMarkdown(draft, Math.floor((room - 8) / 2));
  return parts.length === 0 ? "" : `\n\n${parts.length > 2 ? "…\n" : ""}${parts.slice(-2).join("\n")}`;
}

const ENDING = { done: "**Done** in", stopped: "**Stopped** after", failed: "**Failed** after" } as const;

export function renderRunEnd(ending: Ending, elapsedMs: number, { steps, total }: Activity, usage: Usage | null): Body {
  const title = ending === "interrupted" ? "**Interrupted**" : `${ENDING[ending]} ${duration(elapsedMs)}`;
  return { content: [title, ...stepLines(steps, total), ...(usage ? [footer(usage)] : [])].join("\n"), tone: "quiet" };
}

function footer({ model, tokens, cost, context }: Usage): string {
  const parts = [
    plainLine(model, 60),
    tokenCount(tokens),
    money(cost),
    ...(context === null ? [] : [`context ${Math.round(context)}% full`]),
  ];
  return `-# ${parts.join(" · ")}`;
}

const MARK = { running: "▸", done: "✓", failed: "✕" } as const;

function stepLines(steps: readonly Step[], total: number): string[] {
  const earlier = total > steps.length ? [`-# ${counted(total - steps.length, "earlier step")}`] : [];
  const tail = steps.at(-1)?.tail.trim();
  return [...earlier, ...steps.map(stepLine), ...(tail ? [`\`\`\`\n${unfenced(tail)}\n\`\`\``] : [])];
}

function stepLine({ tool, subject, state, ms }: Step): string {
  const took = state === "running" ? "" : `· ${ms < 950 ? `${Math.max(0.1, ms / 1000).toFixed(1)} s` : duration(ms)}`;
  return [MARK[state], plainLine(tool, 40), subject.trim() && inlineCode(subject, 80), took].filter(Boolean).join(" ");
}
