/** The data that the timeline shows. Each time is when something was observed, in milliseconds since the Unix epoch. */

/** A time interval. `to` is null until it ends. */
export interface Span {
  readonly from: number;
  readonly to: number | null;
}

/**
 * The stages of a message's delivery. `start` and `steer` are the two ways in which the edge submits it. `unanswered`
 * means that the edge did not respond in time, and Discord showed the author an error. `edited` and `deleted` are what
 * the author did while the message was on its way, which may still come too late.
 */
export const STAGES = [
  "sent",
  "edited",
  "deleted",
  "stored",
  "start",
  "steer",
  "taken",
  "read",
  "handled",
  "returned",
  "withdrawn",
  "failed",
  "unanswered",
  "lost",
] as const;
export type Stage = (typeof STAGES)[number];

export interface Step {
  readonly stage: Stage;
  readonly at: number;
  readonly why?: string | undefined;
}

/** The delivery steps of one message. */
export interface MessageTrace {
  readonly id: string;
  readonly threadId: string;
  readonly text: string;
  readonly steps: readonly Step[];
  /** How many times the worker saw it enter pi's history. */
  readonly readCount: number;
}

/** When each of pi's two busy flags was on. The time in which only the session's flag is on yet is called the gap. */
export interface Flags {
  readonly session: readonly Span[];
  readonly agent: readonly Span[];
}

export type Outage = "asleep" | "dead" | "edge";

export interface TimelineView {
  readonly traces: readonly MessageTrace[];
  /** The busy flags by thread id. */
  readonly flags: Readonly<Record<string, Flags>>;
  readonly outages: Readonly<Record<Outage, readonly Span[]>>;
  /** How long each run is artificially held in the gap. */
  readonly gapMs: number;
}
