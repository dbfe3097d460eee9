/** What other features add to `/threads`. */
import { ContributionPoint } from "../../../protocol/contract.ts";

/** The words for each state that a feature's `findAttentionState` hook returns. */
export const attentionStates = new ContributionPoint<Readonly<Record<string, string>>>();
