/** Adds conversations to `/threads search:`, and answers pi's lookups of other threads. */
import { isUnattended } from "../../../edge/conversation/message.ts";
import { defineEdgeFeature, type FeatureThread } from "../../../edge/discord/feature.ts";
import { createPayload, type DataOf } from "../../../protocol/contract.ts";
import { conversationSearches } from "../../threads/edge/api.ts";
import { contract, type events, LAST_ANSWER, type Lookup, type LookupOutcome, requests } from "../contract.ts";
import { Lookups, type Reader } from "./lookups.ts";
import { searchMachines } from "./machines.ts";

const HUB_FAILED: LookupOutcome = { kind: "failed", cause: "The edge could not look at other threads. Try again." };

const STARTED_BY_HOOK: LookupOutcome = {
  kind: "refused",
  cause: "A webhook started this run, so it cannot look at other threads. A person can ask for that when it has ended.",
};

/**
 * A webhook's body can come from anyone, and could talk pi into passing on what other threads say. A link that a person
 * has written is still followed.
 */
function isAimedByOutsider({ tracked }: FeatureThread, lookup: Lookup): boolean {
  const trigger = tracked.running?.trigger;
  const isLink = lookup.kind === "read" && lookup.part === LAST_ANSWER;
  return isUnattended(trigger) && trigger.kind !== "schedule" && !isLink;
}

/** A lookup changes nothing, so it is not stored. If the Thread restarts meanwhile, the worker asks again. */
function onLookup(thread: FeatureThread, { id, lookup }: DataOf<(typeof events)["thread-lookup"]>): void {
  const { placement, assignment } = thread.assignment.value;
  const reader: Reader = {
    threadId: thread.channel.value.threadId,
    parentId: placement?.parentId ?? null,
    project: thread.session.value.sessionInfo?.project ?? assignment?.project ?? "",
    userId: thread.participants.value.lastAuthorId ?? thread.participants.value.ownerId ?? "",
  };
  const send = (outcome: LookupOutcome): void =>
    thread.sendFrame({ type: "feature", ...createPayload(requests["lookup-outcome"], { id, outcome }) });
  if (isAimedByOutsider(thread, lookup)) return send(STARTED_BY_HOOK);
  const answer = (outcome: LookupOutcome | null): void => thread.engine.step(() => send(outcome ?? HUB_FAILED));
  thread.engine.afterCommit(() => thread.callHub(Lookups, (hub) => hub.lookUp(reader, lookup), answer));
}

export const search = defineEdgeFeature(contract, {
  events: { "thread-lookup": onLookup },
  hubParts: [Lookups],
  contributions: [conversationSearches.contribute(searchMachines)],
});
