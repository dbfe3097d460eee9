/** What a run has been doing, kept short enough for its progress message. */
import { type Activity, DRAFT_LIMIT, LINE_LIMIT, type Step, STEPS_SHOWN } from "../protocol/frames.ts";
import { clipLine, tail } from "../protocol/text.ts";
import type { ActivitySignal } from "./port.ts";

export interface Trail extends Activity {
  readonly steps: (Step & { readonly callId: string })[];
}

export const EMPTY_TRAIL: Trail = { steps: [], total: 0, draft: "" };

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
      return { ...trail, draft: tail(signal.text, DRAFT_LIMIT) };
  }
}

function amend(trail: Trail, callId: string, patch: Partial<Step>): Trail {
  const steps = trail.steps.map((step) =>
    step.callId === callId && step.state === "running" ? { ...step, ...patch } : step,
  );
  return { ...trail, steps };
}
