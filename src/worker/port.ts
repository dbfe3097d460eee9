/** pi, as the driver sees it. `pi/` fills this in with the real SDK, and the simulation with a model. */
import type { Fact, Outcome, Position } from "../protocol/frames.ts";
import type { PromptOptions, SessionFlag } from "../protocol/steering.ts";

export type PiSignal =
  /** A flag may have changed. */
  | { readonly kind: "changed" }
  /** pi has the message: it has begun a run with it, or put it in its queue. */
  | { readonly kind: "taken"; readonly id: string; readonly how: "started" | "queued" }
  | { readonly kind: "handled"; readonly id: string }
  | { readonly kind: "rejected"; readonly id: string; readonly cause: string }
  /** Newly in the session's file. */
  | { readonly kind: "fact"; readonly fact: Fact }
  | { readonly kind: "warning"; readonly cause: string }
  | ActivitySignal;

export type ActivitySignal =
  | { readonly kind: "tool-started"; readonly callId: string; readonly tool: string; readonly subject: string }
  | { readonly kind: "tool-ended"; readonly callId: string; readonly failed: boolean }
  | { readonly kind: "remark"; readonly text: string };

export interface Pi {
  readonly session: SessionFlag & { readonly isCompacting: boolean };
  /** The flag has fallen and `agent_settled` handlers still run. pi would put off a call, and let later ones pass it. */
  readonly isSettling: boolean;
  /** How the last run ended, from the moment that its flag fell. It is given once. */
  takeOutcome(): Outcome | null;
  isCommand(text: string): boolean;
  prompt(id: string, text: string, options: PromptOptions | undefined): void;
  /** Voids a call that is still among its `input` handlers. False if it is past them. */
  cancel(id: string): boolean;
  clearQueue(): void;
  abort(): void;
  close(done: () => void): void;
}

export interface Replay {
  /** Those after the position that was asked for. */
  readonly facts: readonly Fact[];
  /** The position of the file's last fact. */
  readonly at: Position;
  /** The file ends in a whole answer. */
  readonly finished: boolean;
}

/** One thread's sessions, by number. */
export interface Sessions {
  replay(session: number, after: Position): Replay;
  open(session: number, listen: (signal: PiSignal) => void, done: (pi: Pi | { readonly cause: string }) => void): void;
}
