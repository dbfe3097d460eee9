/** What a run has been doing, kept short enough for its progress message. */
import { type Activity, LINE_LIMIT, type Step, STEPS_SHOWN } from "../protocol/frames.ts";
import { clipLine } from "../protocol/text.ts";
import type { ActivitySignal } from "./port.ts";

export interface Trail extends Activity {
  readonly steps: (Step & { readonly callId: string })[];
}

export const EMPTY_TRAIL: Trail = { steps: [], total: 0, remark: "" };

export function extend(trail: Trail, signal: ActivitySignal): Trail {
  switch (signal.kind) {
    case "tool-started": {
      const { callId, tool, subject } = signal;
      const step = { callId, tool: clipLine(tool, LINE_LIMIT), subject: clipLine(subject, LINE_LIMIT) };
      const steps = [...trail.steps, { ...step, state: "running" as const }].slice(-STEPS_SHOWN);
      return { ...trail, steps, total: trail.total + 1 };
    }
    case "tool-ended": {
      const state = signal.failed ? "failed" : "done";
      const isEnding = (step: Trail["steps"][number]): boolean =>
        step.callId === signal.callId && step.state === "running";
      return { ...trail, steps: trail.steps.map((step) => (isEnding(step) ? { ...step, state } : step)) };
    }
    case "remark":
      return { ...trail, remark: clipLine(signal.text, LINE_LIMIT) };
  }
}
