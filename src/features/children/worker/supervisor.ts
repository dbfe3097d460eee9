/** Asks the edge whether a thread can have children, and takes their spending along when their parent moves. */
import * as v from "valibot";
import { useProxyAgent } from "../../../host/proxy.ts";
import { PROTOCOL_VERSION } from "../../../protocol/frames.ts";
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import type { EdgeAddress } from "../../../worker/supervisor/edge-socket.ts";
import { importShares, readShares, sharesSchema } from "../../../worker/workspace/shared-spend.ts";
import { type MovedState, movedState } from "../../move/worker/api.ts";
import { contract, refusalSchema } from "../contract.ts";
import { childEntries } from "./entries.ts";
import { movedStart } from "./start-file.ts";

const TIMEOUT_MS = 20_000;

/** What a session process calls in the supervisor, which alone has the machine's token. */
export interface ChildCalls {
  /** Resolves to why the thread cannot have children, or to null if it can. */
  readonly findChildRefusal: () => Promise<string | null>;
}

const movedShares: MovedState = {
  name: "spend-shares",
  read: async (home, threadId) => JSON.stringify(readShares(home, threadId)),
  write: async (home, threadId, text) => importShares(home, threadId, v.parse(sharesSchema, JSON.parse(text))),
  // The children that stay behind can be given more to do, and their cap still counts what they have spent.
  remove: () => {},
};

export const children = defineSupervisorFeature(contract, {
  entryReader: childEntries,
  calls: ({ edge }, threadId): ChildCalls => ({ findChildRefusal: () => fetchRefusal(edge, threadId) }),
  contributions: [movedState.contribute(movedShares), movedState.contribute(movedStart)],
});

async function fetchRefusal(edge: EdgeAddress, threadId: string): Promise<string | null> {
  await useProxyAgent();
  const response = await fetch(new URL(`/threads/${threadId}/child-refusal?protocol=${PROTOCOL_VERSION}`, edge.url), {
    headers: { authorization: `Bearer ${edge.token}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  if (!response?.ok) {
    const cause = response ? `could not check this thread (status ${response.status})` : "cannot be reached";
    throw new Error(`No thread was started, because the edge ${cause}. Try again in a moment.`);
  }
  return v.parse(refusalSchema, await response.json()).refusal;
}
