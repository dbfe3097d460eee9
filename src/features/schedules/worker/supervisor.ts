/** Asks the edge what pi has scheduled in a thread. */
import * as v from "valibot";
import { useProxyAgent } from "../../../host/proxy.ts";
import { PROTOCOL_VERSION } from "../../../protocol/frames.ts";
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import type { EdgeAddress } from "../../../worker/supervisor/edge-socket.ts";
import { contract, type PiSchedule, piSchedulesSchema } from "../contract.ts";
import { scheduleEntries } from "./entries.ts";

const TIMEOUT_MS = 10_000;

/** What a session process calls in the supervisor, which alone has the machine's token. */
export interface ScheduleCalls {
  readonly listSchedules: () => Promise<PiSchedule[]>;
}

export const schedules = defineSupervisorFeature(contract, {
  entryReader: scheduleEntries,
  calls: ({ edge }, threadId): ScheduleCalls => ({ listSchedules: () => fetchSchedules(edge, threadId) }),
});

async function fetchSchedules(edge: EdgeAddress, threadId: string): Promise<PiSchedule[]> {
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
