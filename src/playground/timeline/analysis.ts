/** Pure functions that analyze the timeline: how each message ended, the gaps, the counts, and the period to draw. */
import type { Flags, MessageTrace, Span, Stage, Step } from "./view.ts";

export const NO_FLAGS: Flags = { session: [], agent: [] };

const IN_FLIGHT: readonly Stage[] = ["sent", "edited", "deleted", "stored", "start", "steer", "taken"];
/** An idle time longer than this separates two periods of activity. */
const IDLE_MS = 4_000;

export function isOn(spans: readonly Span[]): boolean {
  return spans.at(-1)?.to === null;
}

/** Opens a new span or closes the last one, so that the spans show the state `on` from the time `at`. */
export function withState(spans: readonly Span[], on: boolean, at: number): readonly Span[] {
  const last = spans.at(-1);
  if (last?.to === null) return on ? spans : spans.with(-1, { ...last, to: at });
  return on ? [...spans, { from: at, to: null }] : spans;
}

/**
 * Returns the step that ended the message's delivery, if there is one. It need not be the last step, because the worker
 * may report a message as read before the edge learns that pi took it.
 */
export function finalStep({ steps }: MessageTrace): Step | undefined {
  const end = steps.findLast(({ stage }) => !IN_FLIGHT.includes(stage));
  const storedAt = steps.findLastIndex(({ stage }) => stage === "stored");
  // The edge never stores a message that was deleted before it could be delivered.
  if (!end && storedAt < 0) return steps.find(({ stage }) => stage === "deleted");
  // A message that was stored is still delivered, even if the edge responded too late for Discord.
  if (end?.stage === "unanswered" && storedAt >= 0) return undefined;
  // Run all stores a returned or failed message again, under the same id.
  return end && steps.indexOf(end) > storedAt ? end : undefined;
}

/** Whether a message has been sent to pi in this thread, so that later ones need no mention. */
export function hasThread(traces: readonly MessageTrace[], threadId: string): boolean {
  const neverArrived: readonly (Stage | undefined)[] = ["unanswered", "deleted"];
  return traces.some((trace) => trace.threadId === threadId && !neverArrived.includes(finalStep(trace)?.stage));
}

export function spanOf(trace: MessageTrace): Span {
  return { from: trace.steps[0]?.at ?? 0, to: finalStep(trace)?.at ?? null };
}

/** Returns the gaps. Each lasts from the session's busy flag turning on until the agent's flag first turns on. */
export function gapsOf({ session, agent }: Flags): Span[] {
  return session.map(({ from, to }) => ({
    from,
    to: agent.find((loop) => loop.from >= from && loop.from <= (to ?? Infinity))?.from ?? to,
  }));
}

/** Whether the edge submitted the message as a steer, and pi took it, within a single gap. */
export function steeredInGap({ steps }: MessageTrace, gaps: readonly Span[]): boolean {
  return gaps.some(({ from, to }) => {
    const within = steps.filter(({ at }) => at >= from && at <= (to ?? Infinity)).map(({ stage }) => stage);
    return within.includes("steer") && within.includes("taken");
  });
}

export type MessageCounts = Record<
  "sent" | "read" | "waiting" | "returned" | "handled" | "withdrawn" | "failed" | "lost" | "doubled",
  number
>;

export function countMessages(traces: readonly MessageTrace[]): MessageCounts {
  const ends = traces.map((trace) => finalStep(trace)?.stage);
  const count = (...stages: (Stage | undefined)[]): number => ends.filter((end) => stages.includes(end)).length;
  return {
    sent: traces.length,
    read: count("read"),
    waiting: count(undefined),
    returned: count("returned"),
    handled: count("handled"),
    withdrawn: count("withdrawn", "deleted"),
    failed: count("failed", "unanswered"),
    lost: count("lost"),
    doubled: traces.filter(({ readCount }) => readCount > 1).length,
  };
}

/** Merges the spans into periods of activity that contain no long idle time, and returns the latest period. */
export function latestActivePeriod(spans: readonly Span[]): Span | null {
  return spans
    .toSorted((a, b) => a.from - b.from)
    .reduce<Span | null>((period, span) => {
      if (!period || span.from > (period.to ?? Infinity) + IDLE_MS) return span;
      return { from: period.from, to: period.to === null || span.to === null ? null : Math.max(period.to, span.to) };
    }, null);
}
