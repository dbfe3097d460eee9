/** What other features use of a review on the edge. */
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";

export {
  buttons as reviewButtons,
  diffButtons,
  pageButtons,
  parsePageAddress,
  readReviewPage,
  renderDiff,
} from "./render.ts";

/** Each is told when a turn has changed files. */
export const changeListeners = new ContributionPoint<(thread: FeatureThread) => void>();
