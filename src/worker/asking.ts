/** A question to the thread, as a promise. */
import type { Question, Decision } from "../protocol/dialogs.ts";
import type { PiSignal, Settle } from "./port.ts";

export interface Patience {
  readonly signals?: readonly (AbortSignal | undefined)[];
  readonly timeoutMs?: number | undefined;
}

/** Null if it was closed with no answer. */
export type Ask = (question: Question, patience?: Patience) => Promise<Decision | null>;

export function asker(listen: (signal: PiSignal) => void): Ask {
  return (question, { signals = [], timeoutMs } = {}) => {
    const given = AbortSignal.any(signals.filter((each) => each !== undefined));
    if (given.aborted) return Promise.resolve(null);
    return new Promise((resolve) => {
      const withdraw = (): void => listen({ kind: "withdraw", settle });
      const timer = timeoutMs ? setTimeout(withdraw, timeoutMs) : undefined;
      const settle: Settle = (decision) => {
        clearTimeout(timer);
        given.removeEventListener("abort", withdraw);
        resolve(decision);
      };
      given.addEventListener("abort", withdraw);
      listen({ kind: "ask", question, settle });
    });
  };
}
