/** What other features can tell `/move`. */
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";

/**
 * Returns why the thread cannot move now, with the fix, as a sentence in Markdown. It is asked when the move is requested,
 * and in every step until the thread has moved.
 */
export const moveObstacles = new ContributionPoint<(thread: FeatureThread) => string | null>();
