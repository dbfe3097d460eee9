/** Asks an edge how it is. */
import * as v from "valibot";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { whichToUpdate } from "../protocol/version.ts";
import { clockAhead } from "./bot.ts";

const TIMEOUT_MS = 10_000;

const answerSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.union([v.object({ ok: v.literal(true), machines: v.number() }), v.object({ error: v.string() })]),
);

export type Health =
  | { readonly kind: "up"; readonly machines: number; readonly release: string; readonly clockAheadMs: number | null }
  | { readonly kind: "silent" }
  | { readonly kind: "faulty"; readonly sentence: string };

export async function healthOf(url: string): Promise<Health> {
  const response = await fetch(`${url}/health`, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  if (!response) return { kind: "silent" };
  const faulty = (sentence: string): Health => ({ kind: "faulty", sentence });
  const answer = v.safeParse(answerSchema, await response.text().catch(() => ""));
  if (!answer.success)
    return faulty(`${url} is not a pi-tiller edge (it answered ${response.status}): check the address.`);
  if ("error" in answer.output) return faulty(answer.output.error);
  const { headers } = response;
  const edge = Number(headers.get("tiller-protocol"));
  if (edge !== PROTOCOL_VERSION) return faulty(whichToUpdate({ edge, worker: PROTOCOL_VERSION }));
  const release = headers.get("tiller-release") ?? "";
  return { kind: "up", machines: answer.output.machines, release, clockAheadMs: clockAhead(headers.get("date")) };
}
