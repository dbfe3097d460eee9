/** The ways in which a run can end without a complete answer. The worker classifies a run, and the edge offers a way on. */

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
