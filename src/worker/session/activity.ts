/** Follows a run from its start to its end, and keeps what its progress message shows. */
import { type Activity, DRAFT_LIMIT, type RunOutcome, type Step, STEPS_SHOWN } from "../../protocol/events.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { isSessionBusy } from "../../protocol/steering.ts";
import { tail, toOneLine } from "../../protocol/text.ts";
import type { ActivitySignal, DriverOutput, FullActivity, PiAdapter, RunSummary } from "./pi-adapter.ts";

const OUTPUT_LINES_SHOWN = 4;
const PATH_LENGTH_SHOWN = 72;

const EMPTY_ACTIVITY: FullActivity = { steps: [], total: 0, draft: "", status: "" };

function applySignal(activity: FullActivity, signal: ActivitySignal): FullActivity {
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
      const ended = updateStep(activity, signal.callId, { state, ms: signal.ms, tail: signal.output });
      const isRunning = (step: Step): number => Number(step.state === "running");
      return signal.wasAwaited
        ? { ...ended, steps: ended.steps.toSorted((a, b) => isRunning(a) - isRunning(b)) }
        : ended;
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

const NEVER_STARTED: RunSummary = {
  outcome: { kind: "failed", reason: "unknown", cause: "pi could not start it." },
  usage: null,
};

/** Compares pi's flags with what the Thread was last told, and reports the start and end of runs and compactions. */
export class RunTracker {
  readonly #output: DriverOutput;
  /** These two are what the Thread was last told, which can lag behind pi's flags. */
  #isRunning = false;
  #isCompacting = false;
  #activity = EMPTY_ACTIVITY;

  constructor(output: DriverOutput) {
    this.#output = output;
  }

  /** Null while no run is in progress. */
  get activity(): FullActivity | null {
    return this.#isRunning ? this.#activity : null;
  }

  recordActivity(signal: ActivitySignal): void {
    if (!this.#isRunning || (signal.kind === "status" && signal.text === this.#activity.status)) return;
    this.#activity = applySignal(this.#activity, signal);
    this.#output.onActivity();
  }

  /** Returns the outcome of the run, if that has just ended. */
  reportChanges(pi: PiAdapter): RunOutcome | null {
    const isBusy = isSessionBusy(pi.session);
    if (isBusy && !this.#isRunning) {
      this.#isRunning = true;
      this.#output.emit({ kind: "run-started" });
    }
    if (pi.session.isCompacting !== this.#isCompacting) {
      this.#isCompacting = !this.#isCompacting;
      this.#output.emit({ kind: "compacting", active: this.#isCompacting });
    }
    if (isBusy || !this.#isRunning) return null;
    const summary = pi.takeRunSummary() ?? NEVER_STARTED;
    this.#output.emit({ kind: "run-ended", ...summary, activity: this.#activity });
    this.#isRunning = false;
    this.#activity = EMPTY_ACTIVITY;
    return summary.outcome;
  }
}
