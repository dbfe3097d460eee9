/** Tries an API key on its provider before it is saved, because saving replaces a login that may work. */
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { classifyKeyError, type KeyVerdict } from "../session/endings.ts";

const TIMEOUT_MS = 20_000;
/** An account may have no access to some of the provider's models, or the provider may have retired them. */
const MODELS_TRIED = 3;

export interface KeyCredential {
  readonly key?: string | undefined;
  readonly env?: Record<string, string> | undefined;
}

/** Returns null if there is nothing to try: the provider lists no model yet, or the login is not a plain key. */
export async function checkKey(
  runtime: ModelRuntime,
  providerId: string,
  { key, env }: KeyCredential,
): Promise<KeyVerdict | null> {
  // pi takes these for a command or a variable that gives the key.
  if (!key || /^[!$]/.test(key)) return null;
  const cheapest = runtime.getModels(providerId).toSorted((a, b) => a.cost.input - b.cost.input);
  const context = { messages: [{ role: "user" as const, content: "Say OK.", timestamp: Date.now() }] };
  const options = { apiKey: key, ...(env && { env }), maxTokens: 16, signal: AbortSignal.timeout(TIMEOUT_MS) };
  let verdict: KeyVerdict | null = null;
  for (const model of cheapest.slice(0, MODELS_TRIED)) {
    const { stopReason, errorMessage = "" } = await runtime.completeSimple(model, context, options);
    if (stopReason === "aborted") return { kind: "unknown", cause: "The provider did not answer in time." };
    verdict = stopReason === "error" ? classifyKeyError(errorMessage) : { kind: "accepted" };
    if (verdict.kind !== "unknown") break;
  }
  return verdict;
}
