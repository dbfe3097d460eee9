/** What other features use of a diff, and how they add their buttons to it. */
export { type ComparedFile, compareTrees, listChangedFiles, totalsOf } from "./compare.ts";
export {
  diffListeners,
  diffActions,
  type DiffAction,
  diffRemarks,
  listActions,
  readCurrentWork,
  showIfChanged,
} from "./diff-result.ts";
export { readReview, type ReviewedFile, toReviewedFiles } from "./pages.ts";
export { contentFingerprintOf, fingerprintOf, hasWorkToLand, type WorkState } from "./work-state.ts";
