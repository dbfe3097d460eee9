/** What a run has been doing, as its progress message shows it. */
import { type Activity, DRAFT_LIMIT, type Step, STEPS_SHOWN } from "../../protocol/events.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { tail } from "../../protocol/text.ts";
import { toOneLine } from "./one-line.ts";
import type { ActivitySignal } from "./pi-adapter.ts";

const OUTPUT_LINES_SHOWN = 4;
const PATH_LENGTH_SHOWN = 72;

/** An activity whose texts are still whole, so that a secret in them can be found. */
export interface FullActivity extends Activity {
  readonly steps: (Step & { readonly callId: string; readonly isPath: boolean })[];
}

export const EMPTY_ACTIVITY: FullActivity = { steps: [], total: 0, draft: "", status: "" };

export function applySignal(activity: FullActivity, signal: ActivitySignal): FullActivity {
  switch (signal.kind) {
    case "tool-started": {
      const { callId, tool, subject, isPath } = signal;
      const names = { tool: toOneLine(tool), subject: toOneLine(subject) };
      const step = { callId, isPath, ...names, state: "running" as const, ms: 0, tail: "" };
      return { ...activity, steps: [...activity.steps, step].slice(-STEPS_SHOWN), total: activity.total + 1 };
    }
    case "tool-output":
      return updateStep(activity, signal.callId, { tail: signal.output });
    case "tool-ended": {
      const state = signal.failed ? "failed" : "done";
      return updateStep(activity, signal.callId, { state, ms: signal.ms, tail: signal.output });
    }
    case "draft":
      return { ...activity, draft: signal.text };
    case "status":
      return { ...activity, status: signal.text };
  }
}

function updateStep(activity: FullActivity, callId: string, patch: Partial<Step>): FullActivity {
  const steps = activity.steps.map((step) =>
    step.callId === callId && step.state === "running" ? { ...step, ...patch } : step,
  );
  return { ...activity, steps };
}

/** Keeps only the end of the draft, of each command's output and of each path, because the end says the most. */
export function shortenActivity(activity: FullActivity): Activity {
  const steps = activity.steps.map(({ isPath, ...step }) => ({
    ...step,
    subject: isPath ? tail(step.subject, PATH_LENGTH_SHOWN) : step.subject,
    tail: endOfOutput(step.tail),
  }));
  return { ...activity, steps, draft: endOfDraft(activity.draft) };
}

function endOfOutput(output: string): string {
  const lines = output.trimEnd().split("\n").slice(-OUTPUT_LINES_SHOWN);
  return tail(lines.join("\n"), LINE_LIMIT);
}

/** If the cut falls inside a code block, the result starts with that block's opening fence. */
function endOfDraft(text: string): string {
  if (text.length <= DRAFT_LIMIT) return text;
  const end = tail(text, DRAFT_LIMIT - 40);
  const fences = text.slice(0, -end.length).match(/^ *```\w{0,30}/gm) ?? [];
  return fences.length % 2 === 1 ? `${fences.at(-1)?.trim()}\n${end}` : end;
}
