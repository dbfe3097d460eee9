/** Asks the edge what pi has scheduled in a thread. */
import * as v from "valibot";
import { useProxyAgent } from "../../host/proxy.ts";
import { PROTOCOL_VERSION } from "../../protocol/frames.ts";
import { type PiSchedule, piSchedulesSchema } from "../../protocol/pi-schedules.ts";
import type { EdgeAddress } from "./edge-socket.ts";

const TIMEOUT_MS = 10_000;

export async function fetchSchedules(edge: EdgeAddress, threadId: string): Promise<PiSchedule[]> {
  await useProxyAgent();
  const response = await fetch(new URL(`/threads/${threadId}/schedules?protocol=${PROTOCOL_VERSION}`, edge.url), {
    headers: { authorization: `Bearer ${edge.token}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  if (!response?.ok) {
    const cause = response ? `answered with status ${response.status}` : "cannot be reached";
    throw new Error(`The edge, which keeps the schedules, ${cause}. Try again in a moment.`);
  }
  return v.parse(piSchedulesSchema, await response.json());
}
