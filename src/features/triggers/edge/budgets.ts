/** How a feature that gives a message a budget learns of what other features spend on that message's behalf. */
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";

/** Each is told that this much was spent for the message, outside its own run. */
export const budgetCharges = new ContributionPoint<
  (thread: FeatureThread, messageId: string, dollars: number) => void
>();
