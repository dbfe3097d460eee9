/** The ways in which a run can end without a complete answer. The worker classifies a run, and the edge offers a way on. */
import * as v from "valibot";

export const FAILURE_REASONS = [
  // The model ended its turn with no text, reached its limit on output, or was left in the middle of its work.
  "empty",
  "cut-off",
  "unfinished",
  // The provider's errors.
  "login",
  "billing",
  "usage-limit",
  "rate-limit",
  "server",
  "network",
  "model",
  "too-long",
  "refused",
  "unknown",
] as const;
export type FailureReason = (typeof FAILURE_REASONS)[number];

/** A reason that a newer release has added reads as `unknown`. */
export const failureReasonSchema = v.fallback(v.picklist(FAILURE_REASONS), "unknown");
