/** Adds conversations to `/threads search:`, and answers pi's lookups of other threads. */
import { defineEdgeFeature, type FeatureThread } from "../../../edge/discord/feature.ts";
import { createPayload, type DataOf } from "../../../protocol/contract.ts";
import { conversationSearches } from "../../threads/edge/api.ts";
import { contract, type events, type LookupOutcome, requests } from "../contract.ts";
import { Lookups, type Reader } from "./lookups.ts";
import { searchMachines } from "./machines.ts";

const HUB_FAILED: LookupOutcome = { kind: "failed", cause: "The edge could not look at other threads. Try again." };

/** A lookup changes nothing, so it is not stored. If the Thread restarts meanwhile, the worker asks again. */
function onLookup(thread: FeatureThread, { id, lookup }: DataOf<(typeof events)["thread-lookup"]>): void {
  const { placement, assignment } = thread.assignment.value;
  const reader: Reader = {
    threadId: thread.channel.value.threadId,
    parentId: placement?.parentId ?? null,
    project: thread.session.value.sessionInfo?.project ?? assignment?.project ?? "",
    userId: thread.participants.value.lastAuthorId ?? thread.participants.value.ownerId ?? "",
  };
  const answer = (outcome: LookupOutcome | null): void =>
    thread.engine.step(() => {
      const payload = createPayload(requests["lookup-outcome"], { id, outcome: outcome ?? HUB_FAILED });
      thread.sendFrame({ type: "feature", ...payload });
    });
  thread.engine.afterCommit(() => thread.callHub(Lookups, (hub) => hub.lookUp(reader, lookup), answer));
}

export const search = defineEdgeFeature(contract, {
  events: { "thread-lookup": onLookup },
  hubParts: [Lookups],
  contributions: [conversationSearches.contribute(searchMachines)],
});
