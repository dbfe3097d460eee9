/** A run's one progress message. */
import type { Activity, Outcome, Step } from "../../protocol/frames.ts";
import type { Run } from "../thread/state.ts";
import type { Body } from "./body.ts";
import { counted, inlineCode, machineName, plainLine } from "./plain.ts";

export type RunPhase = "working" | "compacting" | "stopping" | "unreachable";
export type Ending = Outcome["kind"] | "interrupted";

export function renderProgress(run: Run, phase: RunPhase, machine: string | null, activity: Activity): Body {
  const title = {
    working: "**Working**",
    compacting: "**Compacting the history**",
    stopping: "**Stopping**",
    unreachable: `**Out of touch** with ${machineName(machine)}`,
  }[phase];
  // Discord keeps a relative timestamp ticking, so the time costs no edits.
  const lines = [`${title} · started <t:${Math.floor(run.startedAt / 1000)}:R>`, ...stepLines(activity)];
  if (activity.remark) lines.push(`-# ${plainLine(activity.remark, 300)}`);
  return {
    content: lines.join("\n"),
    buttons: phase === "stopping" ? [] : [{ action: "stop", target: String(run.id) }],
    tone: "quiet",
  };
}

const ENDING = { done: "**Done** in", stopped: "**Stopped** after", failed: "**Failed** after" } as const;

export function renderRunEnd(ending: Ending, elapsedMs: number, activity: Activity): Body {
  const title = ending === "interrupted" ? "**Interrupted**" : `${ENDING[ending]} ${duration(elapsedMs)}`;
  return { content: [title, ...stepLines(activity)].join("\n"), tone: "quiet" };
}

const MARK = { running: "▸", done: "✓", failed: "✕" } as const;

function stepLines({ steps, total }: Activity): string[] {
  const earlier = total > steps.length ? [`-# ${counted(total - steps.length, "earlier step")}`] : [];
  return [...earlier, ...steps.map(stepLine)];
}

function stepLine({ tool, subject, state }: Step): string {
  return `${MARK[state]} ${plainLine(tool, 40)} ${subject.trim() && inlineCode(subject, 120)}`.trimEnd();
}

function duration(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
