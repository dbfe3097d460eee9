/** The provider's failures that the scripted model simulates on request, such as "simulate a usage limit". */
import type { ModelResponse } from "../model.ts";
import { userTextOf } from "./intents.ts";
import type { Task } from "./task.ts";

interface Fault {
  readonly pattern: RegExp;
  readonly response: ModelResponse;
  /** It lasts until the message that asked for it is left out. Any other fault ends with the next message or Retry. */
  readonly persists?: true;
}

const FAULTS: readonly Fault[] = [
  { pattern: /\blimit\b/i, response: { status: 429, error: "Simulated usage limit. Try again in 2 minutes." } },
  { pattern: /\brefusal\b/i, response: { status: 400, error: "Simulated refusal." }, persists: true },
  { pattern: /\bempty\b/i, response: { text: "" } },
  { pattern: /\b(error|outage|failure)\b/i, response: { status: 503, error: "Simulated outage." } },
];

export function faultIn(message: string): Fault | undefined {
  const [request = ""] = /\b(simulate|fake|pretend)\b.*/i.exec(userTextOf(message)) ?? [];
  return FAULTS.find(({ pattern }) => pattern.test(request));
}

export function planFault({ userMessages, lastText }: Task): ModelResponse | undefined {
  return (userMessages.map(faultIn).find((fault) => fault?.persists) ?? faultIn(lastText))?.response;
}
