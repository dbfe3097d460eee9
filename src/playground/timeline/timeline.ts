/** The record of all that was observed: at the page, in the edge's storage, and in the worker. */
import { EventEmitter } from "node:events";
import { clipLine } from "../../protocol/text.ts";
import { endOf, isOn, NO_FLAGS, turned } from "./reading.ts";
import type { Flags, Journey, Outage, Span, Step, TimelineView } from "./view.ts";

const TEXT_SHOWN = 120;

export type About = Pick<Journey, "id" | "threadId" | "text">;

export class Timeline extends EventEmitter<{ change: [] }> {
  readonly #journeys = new Map<string, Journey>();
  readonly #flags = new Map<string, Flags>();
  readonly #outages: Record<Outage, readonly Span[]> = { asleep: [], dead: [], edge: [] };
  #gapMs = 0;

  get view(): TimelineView {
    return {
      // One that only the worker has told of is a Thread's own, such as its word to go on after a crash.
      journeys: [...this.#journeys.values()].filter(({ steps }) => steps.some(({ stage }) => stage !== "read")),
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

  /** pi was spoken to there, so it hears what follows with no mention. */
  hasThread(threadId: string): boolean {
    return [...this.#journeys.values()].some(
      (journey) => journey.threadId === threadId && endOf(journey)?.stage !== "unanswered",
    );
  }

  step({ id, threadId, text }: About, step: Step): void {
    const key = keyOf({ id, threadId });
    const { steps = [], readings = 0 } = this.#journeys.get(key) ?? {};
    const journey = { id, threadId, text: clipLine(text, TEXT_SHOWN), readings, steps: withStep(steps, step) };
    this.#journeys.set(key, journey);
    this.emit("change");
  }

  /** The worker's word, which can come ahead of the edge's on the same message. */
  read({ id, threadId }: Omit<About, "text">, at: number): void {
    const key = keyOf({ id, threadId });
    const journey = this.#journeys.get(key) ?? { id, threadId, text: "", steps: [], readings: 0 };
    this.#journeys.set(key, { ...journey, readings: journey.readings + 1 });
    this.step(journey, { stage: "read", at });
  }

  flags(threadId: string, now: { readonly session: boolean; readonly agent: boolean }, at: number): void {
    // A worker's last words can come after the news of its death.
    if (isOn(this.#outages.dead)) return;
    const { session, agent } = this.#flags.get(threadId) ?? NO_FLAGS;
    this.#flags.set(threadId, { session: turned(session, now.session, at), agent: turned(agent, now.agent, at) });
    this.emit("change");
  }

  outage(kind: Outage, on: boolean, at: number = Date.now()): void {
    // The flags were in that process.
    if (kind === "dead" && on)
      for (const threadId of this.#flags.keys()) this.flags(threadId, { session: false, agent: false }, at);
    this.#outages[kind] = turned(this.#outages[kind], on, at);
    this.emit("change");
  }
}

/** A fork's first message has the id of the command that made it, in the other thread. */
function keyOf({ id, threadId }: Omit<About, "text">): string {
  return `${threadId} ${id}`;
}

/** In the order of happening, with the reading last. Both the worker and the edge tell of that, and it counts once. */
function withStep(steps: readonly Step[], step: Step): readonly Step[] {
  if (step.stage === "read" && steps.some(({ stage }) => stage === "read")) return steps;
  const rank = ({ stage }: Step): number => Number(stage === "read");
  return [...steps, step].sort((a, b) => rank(a) - rank(b) || a.at - b.at);
}
