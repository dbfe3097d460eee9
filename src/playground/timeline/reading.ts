/** What follows from the observations: where each message ended, the gaps, the tally, and the stretch worth drawing. */
import type { Flags, Journey, Span, Stage, Step } from "./view.ts";

export const NO_FLAGS: Flags = { session: [], agent: [] };

const UNDER_WAY: readonly Stage[] = ["sent", "stored", "start", "steer", "taken"];
/** A rest that is longer than this begins a new stretch. */
const REST_MS = 4_000;

export function isOn(spans: readonly Span[]): boolean {
  return spans.at(-1)?.to === null;
}

export function turned(spans: readonly Span[], on: boolean, at: number): readonly Span[] {
  const last = spans.at(-1);
  if (last?.to === null) return on ? spans : spans.with(-1, { ...last, to: at });
  return on ? [...spans, { from: at, to: null }] : spans;
}

/** The worker may see a message read before the edge has heard that it was taken, so an ending outranks the rest. */
export function endOf({ steps }: Journey): Step | undefined {
  const end = steps.findLast(({ stage }) => !UNDER_WAY.includes(stage));
  // An answer that came too late for Discord does not stop a message that was stored.
  return end?.stage === "unanswered" && steps.some(({ stage }) => stage === "stored") ? undefined : end;
}

export function spanOf(journey: Journey): Span {
  return { from: journey.steps[0]?.at ?? 0, to: endOf(journey)?.at ?? null };
}

/** From each rise of the session's flag to the first rise of the agent's. */
export function gapsOf({ session, agent }: Flags): Span[] {
  return session.map(({ from, to }) => ({
    from,
    to: agent.find((loop) => loop.from >= from && loop.from <= (to ?? Infinity))?.from ?? to,
  }));
}

/** It left the edge as a steer, and pi had taken it, within one gap. */
export function steeredInGap({ steps }: Journey, gaps: readonly Span[]): boolean {
  return gaps.some(({ from, to }) => {
    const within = steps.filter(({ at }) => at >= from && at <= (to ?? Infinity)).map(({ stage }) => stage);
    return within.includes("steer") && within.includes("taken");
  });
}

export type Tally = Record<
  "sent" | "read" | "waiting" | "returned" | "handled" | "withdrawn" | "failed" | "lost" | "doubled",
  number
>;

export function tallyOf(journeys: readonly Journey[]): Tally {
  const ends = journeys.map((journey) => endOf(journey)?.stage);
  const count = (...stages: (Stage | undefined)[]): number => ends.filter((end) => stages.includes(end)).length;
  return {
    sent: journeys.length,
    read: count("read"),
    waiting: count(undefined),
    returned: count("returned"),
    handled: count("handled"),
    withdrawn: count("withdrawn"),
    failed: count("failed", "unanswered"),
    lost: count("lost"),
    doubled: journeys.filter(({ readings }) => readings > 1).length,
  };
}

/** The latest stretch of these spans that has no long rest in it. */
export function latestStretch(spans: readonly Span[]): Span | null {
  return spans
    .toSorted((a, b) => a.from - b.from)
    .reduce<Span | null>((stretch, span) => {
      if (!stretch || span.from > (stretch.to ?? Infinity) + REST_MS) return span;
      return { from: stretch.from, to: stretch.to === null || span.to === null ? null : Math.max(stretch.to, span.to) };
    }, null);
}
