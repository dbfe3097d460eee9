/** Turns the pages of a stored diff, which needs no session process. */
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { contract } from "../contract.ts";
import { hideKnownInPage, pageOf, readReview } from "./pages.ts";

export const review = defineSupervisorFeature(contract, {
  queries: {
    "review-page": (address, { machine }, threadId) =>
      pageOf(readReview(machine.home, threadId, address.review).files, address),
  },
  hideInField: (owner, key) =>
    key === "code" && "code" in owner && "pageCount" in owner ? hideKnownInPage(String(owner.code)) : undefined,
});
