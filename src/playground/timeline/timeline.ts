/** Records everything that the playground observes in the page, in the edge's storage and in the worker. */
import { EventEmitter } from "node:events";
import { clipLine } from "../../protocol/text.ts";
import { isOn, NO_FLAGS, withState } from "./analysis.ts";
import type { Flags, MessageTrace, Outage, Span, Step, TimelineView } from "./view.ts";

const MAX_TEXT_LENGTH = 120;

type TracedMessage = Pick<MessageTrace, "id" | "threadId" | "text">;

export class Timeline extends EventEmitter<{ change: [] }> {
  readonly #traces = new Map<string, MessageTrace>();
  readonly #flags = new Map<string, Flags>();
  readonly #outages: Record<Outage, readonly Span[]> = { asleep: [], dead: [], edge: [] };
  readonly #redact: (text: string) => string;
  #gapMs = 0;

  constructor(redact: (text: string) => string) {
    super();
    this.#redact = redact;
  }

  get view(): TimelineView {
    return {
      // A message that only the worker has reported came from the edge itself, such as the prompt to continue after a
      // crash, and is not shown.
      traces: [...this.#traces.values()].filter(({ steps }) => steps.some(({ stage }) => stage !== "read")),
      flags: Object.fromEntries(this.#flags),
      outages: this.#outages,
      gapMs: this.#gapMs,
    };
  }

  get gapMs(): number {
    return this.#gapMs;
  }

  set gapMs(ms: number) {
    this.#gapMs = ms;
    this.emit("change");
  }

  step({ id, threadId, text }: TracedMessage, step: Step): void {
    const key = keyOf({ id, threadId });
    const { steps = [], readCount = 0 } = this.#traces.get(key) ?? {};
    // The text is shortened last, because a secret that was cut off would not be recognized.
    const shown = clipLine(this.#redact(text), MAX_TEXT_LENGTH);
    const why = step.why && this.#redact(step.why);
    this.#traces.set(key, { id, threadId, text: shown, readCount, steps: withStep(steps, { ...step, why }) });
    this.emit("change");
  }

  /**
   * Records the worker's report that pi read a message. It can arrive before the edge's reports on the same message.
   */
  read({ id, threadId }: Omit<TracedMessage, "text">, at: number): void {
    const key = keyOf({ id, threadId });
    const trace = this.#traces.get(key) ?? { id, threadId, text: "", steps: [], readCount: 0 };
    this.#traces.set(key, { ...trace, readCount: trace.readCount + 1 });
    this.step(trace, { stage: "read", at });
  }

  flags(threadId: string, now: { readonly session: boolean; readonly agent: boolean }, at: number): void {
    // A worker's last reports can arrive after its exit was recorded, and must not turn the flags on again.
    if (isOn(this.#outages.dead)) return;
    const { session, agent } = this.#flags.get(threadId) ?? NO_FLAGS;
    this.#flags.set(threadId, { session: withState(session, now.session, at), agent: withState(agent, now.agent, at) });
    this.emit("change");
  }

  outage(kind: Outage, on: boolean, at: number = Date.now()): void {
    // The busy flags belonged to the worker that exited, so they are all turned off.
    if (kind === "dead" && on)
      for (const threadId of this.#flags.keys()) this.flags(threadId, { session: false, agent: false }, at);
    this.#outages[kind] = withState(this.#outages[kind], on, at);
    this.emit("change");
  }
}

/**
 * The key includes the thread, because a fork's first message has the same id as the /fork command in the original
 * thread.
 */
function keyOf({ id, threadId }: Omit<TracedMessage, "text">): string {
  return `${threadId} ${id}`;
}

/** Inserts a step in time order, with "read" last. The worker and the edge both report "read", and it is kept once. */
function withStep(steps: readonly Step[], step: Step): readonly Step[] {
  if (step.stage === "read" && steps.some(({ stage }) => stage === "read")) return steps;
  const rank = ({ stage }: Step): number => Number(stage === "read");
  return [...steps, step].sort((a, b) => rank(a) - rank(b) || a.at - b.at);
}
