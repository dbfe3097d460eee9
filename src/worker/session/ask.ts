/** Turns a dialog, which the driver opens and closes by signals, into a promise of its decision. */
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import { toOneLine } from "./one-line.ts";
import type { DialogResolver, PiListener } from "./pi-adapter.ts";

/** The question is withdrawn when any of the signals aborts, or when the timeout passes. */
export interface AskOptions {
  readonly signals?: readonly (AbortSignal | undefined)[];
  readonly timeoutMs?: number | undefined;
}

/** Resolves to null if the dialog was closed without a decision. */
export type Ask = (question: Question, options?: AskOptions) => Promise<Decision | null>;

/** A menu cuts a long option off, perhaps before a warning at its end, so the full texts are then sent as well. */
export function selectQuestion(title: string, texts: readonly string[]): Question {
  const options = texts.map(toOneLine);
  const isCut = options.some(({ length }) => length > CHOICE_LIMIT);
  return { kind: "select", title, options, ...(isCut && { details: [...options] }) };
}

export function createAsk(listener: PiListener): Ask {
  return (question, { signals = [], timeoutMs } = {}) => {
    const signal = AbortSignal.any(signals.filter((each) => each !== undefined));
    if (signal.aborted) return Promise.resolve(null);
    return new Promise((resolvePromise) => {
      const withdraw = (): void => listener({ kind: "withdraw", resolve });
      const timer = timeoutMs ? setTimeout(withdraw, timeoutMs) : undefined;
      const resolve: DialogResolver = (decision) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", withdraw);
        resolvePromise(decision);
      };
      signal.addEventListener("abort", withdraw);
      listener({ kind: "ask", question, resolve });
    });
  };
}
