/** What other features can know of an undo, and add to it. The supervisor loads this too. */
import { ContributionPoint } from "../../../protocol/contract.ts";
import type { JobContext } from "../../../worker/feature-api/session.ts";

/** The custom entry that completes a restoration. Its data is the restoration's id. */
export const DONE_ENTRY_TYPE = "tiller-restored";

/** pi cannot navigate to just after a user message, so this entry marks the end of a conversation that is left. */
export const ANCHOR_ENTRY_TYPE = "tiller-anchor";

/**
 * Returns sentences about what else an undo or a redo changes by moving the conversation to the entry `destinationId`.
 * They are shown both in the plan and in the result.
 */
export const moveNotes = new ContributionPoint<(context: JobContext, destinationId: string) => Promise<string[]>>();
