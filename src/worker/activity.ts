/** What a run has been doing, kept short enough for its progress message. */
import { LINE_LIMIT } from "../protocol/fields.ts";
import { clipLine, tail } from "../protocol/text.ts";
import type { ActivitySignal } from "./port.ts";
import { type Activity, DRAFT_LIMIT, type Step, STEPS_SHOWN } from "../protocol/events.ts";

export interface Trail extends Activity {
  readonly steps: (Step & { readonly callId: string })[];
}

export const EMPTY_TRAIL: Trail = { steps: [], total: 0, draft: "", status: "" };

export function extend(trail: Trail, signal: ActivitySignal): Trail {
  switch (signal.kind) {
    case "tool-started": {
      const { callId, tool, subject } = signal;
      const names = { callId, tool: clipLine(tool, LINE_LIMIT), subject: clipLine(subject, LINE_LIMIT) };
      const steps = [...trail.steps, { ...names, state: "running" as const, ms: 0, tail: "" }].slice(-STEPS_SHOWN);
      return { ...trail, steps, total: trail.total + 1 };
    }
    case "tool-output":
      return amend(trail, signal.callId, { tail: tail(signal.tail, LINE_LIMIT) });
    case "tool-ended": {
      const state = signal.failed ? "failed" : "done";
      return amend(trail, signal.callId, { state, ms: signal.ms, tail: tail(signal.tail, LINE_LIMIT) });
    }
    case "draft":
      return { ...trail, draft: draftTail(signal.text) };
    case "status":
      return { ...trail, status: signal.text };
  }
}

/** If the cut falls inside a code block, its fence is carried over. */
function draftTail(text: string): string {
  if (text.length <= DRAFT_LIMIT) return text;
  const end = tail(text, DRAFT_LIMIT - 40);
  const fences = text.slice(0, -end.length).match(/^ *```\w{0,30}/gm) ?? [];
  return fences.length % 2 === 1 ? `${fences.at(-1)?.trim()}\n${end}` : end;
}

function amend(trail: Trail, callId: string, patch: Partial<Step>): Trail {
  const steps = trail.steps.map((step) =>
    step.callId === callId && step.state === "running" ? { ...step, ...patch } : step,
  );
  return { ...trail, steps };
}
