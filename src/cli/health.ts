/** Calls an edge's /health route and classifies the response. */
import * as v from "valibot";
import { mismatchSentence, type OutdatedSide, outdatedSideIn, SECRETS_HEADER } from "../protocol/version.ts";
import { clockAhead } from "./bot.ts";

const TIMEOUT_MS = 10_000;

const responseSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.union([
    v.object({
      ok: v.literal(true),
      machines: v.number(),
      mismatched: v.optional(v.number(), 0),
      warning: v.optional(v.string()),
    }),
    v.object({ error: v.string() }),
  ]),
);

export type Health =
  | {
      readonly kind: "up";
      readonly machines: number;
      /** How many machines the edge refuses for their protocol version. */
      readonly mismatched: number;
      readonly release: string;
      readonly clockAheadMs: number | null;
      /** A problem that leaves the edge running, with its fix. */
      readonly warning: string | null;
      readonly secretsFingerprint: string | null;
    }
  | { readonly kind: "unreachable" }
  | { readonly kind: "unhealthy"; readonly message: string; readonly outdated?: OutdatedSide };

export async function fetchHealth(url: string, timeoutMs: number = TIMEOUT_MS): Promise<Health> {
  const response = await fetch(`${url}/health`, { signal: AbortSignal.timeout(timeoutMs) }).catch(() => null);
  if (!response) return { kind: "unreachable" };
  const unhealthy = (message: string): Health => ({ kind: "unhealthy", message });
  const answer = v.safeParse(responseSchema, await response.text().catch(() => ""));
  if (!answer.success)
    return unhealthy(`${url} is not a pi-tiller edge (it answered ${response.status}): check the address.`);
  if ("error" in answer.output) return unhealthy(answer.output.error);
  const { headers } = response;
  const outdated = outdatedSideIn(headers.get("tiller-protocol"));
  if (outdated) return { kind: "unhealthy", message: mismatchSentence(outdated), outdated };
  const release = headers.get("tiller-release") ?? "";
  const { machines, mismatched, warning = null } = answer.output;
  const clockAheadMs = clockAhead(headers.get("date"));
  return {
    kind: "up",
    machines,
    mismatched,
    release,
    clockAheadMs,
    warning,
    secretsFingerprint: headers.get(SECRETS_HEADER),
  };
}
