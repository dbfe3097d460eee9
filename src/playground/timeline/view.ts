/** What the timeline shows. Each time is that of an observation, in milliseconds since 1970. */

/** `to` is null while it lasts. */
export interface Span {
  readonly from: number;
  readonly to: number | null;
}

/** `start` and `steer` are the two ways of being submitted. `unanswered`: Discord told its author that it failed. */
export const STAGES = [
  "sent",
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

/** One message's way. */
export interface Journey {
  readonly id: string;
  readonly threadId: string;
  readonly text: string;
  readonly steps: readonly Step[];
  /** How many times the worker saw it enter pi's history. */
  readonly readings: number;
}

export interface Flags {
  readonly session: readonly Span[];
  readonly agent: readonly Span[];
}

export type Outage = "asleep" | "dead" | "edge";

export interface TimelineView {
  readonly journeys: readonly Journey[];
  /** By thread. */
  readonly flags: Readonly<Record<string, Flags>>;
  readonly outages: Readonly<Record<Outage, readonly Span[]>>;
  /** How long each run is held in the gap. */
  readonly gapMs: number;
}
