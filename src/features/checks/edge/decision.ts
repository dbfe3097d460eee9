/** Decides what follows the result of a check that the Thread has started by itself. */
import { type CheckResult, FIX_LIMIT } from "../contract.ts";

export interface Situation {
  /** How many times pi has been asked to fix the check since a person's last message. */
  readonly fixes: number;
  /** pi has a run, or a message to read. */
  readonly hasNewWork: boolean;
  /** Someone has stopped the thread since the turn ended. */
  readonly wasStopped: boolean;
}

/** Why pi is not asked to fix a failed check. */
export type FixObstacle = "limit" | "stopped" | "spend-cap" | "same-files";

export type NextStep =
  | { readonly kind: "none" | "fix" }
  /** The check runs again when pi has finished its new work. */
  | { readonly kind: "postpone" }
  | { readonly kind: "give-up"; readonly obstacle: FixObstacle };

export function decideNextStep(result: CheckResult, { fixes, hasNewWork, wasStopped }: Situation): NextStep {
  if (result.kind === "interrupted") return { kind: "postpone" };
  if (result.kind !== "failed") return { kind: "none" };
  if (hasNewWork) return { kind: "postpone" };
  const ofWorker = result.obstacle === "same-files" && fixes === 0 ? null : result.obstacle;
  const obstacle = wasStopped ? "stopped" : fixes >= FIX_LIMIT ? "limit" : ofWorker;
  return obstacle ? { kind: "give-up", obstacle } : { kind: "fix" };
}
