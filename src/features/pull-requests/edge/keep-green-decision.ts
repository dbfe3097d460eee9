/**
 * The rules of Keep it green. It watches a pull request, has the worker inspect it when news says that it is broken, asks
 * pi for a fix, and has the worker push that. These functions change nothing.
 */
import * as v from "valibot";
import { personSchema } from "../../../edge/conversation/message.ts";
import type { Outcome } from "../../../protocol/message-state.ts";
import { type Broken, FIX_ID_PREFIX, type FixPush, type Inspection } from "../contract.ts";

export const ATTEMPT_LIMIT = 3;
/** In dollars, for all attempts together. */
export const BUDGET = 5;

/** `isShared` says that something other than this attempt has worked in the thread, so its changes are not only pi's fix. */
const stepSchema = v.variant("kind", [
  v.object({ kind: v.literal("watching") }),
  v.object({ kind: v.literal("inspecting"), isShared: v.boolean() }),
  v.object({
    kind: v.literal("fixing"),
    isShared: v.boolean(),
    /** The input of the job that pushes the fix. */
    push: v.object({ start: v.string(), base: v.nullable(v.string()), message: v.string() }),
  }),
  v.object({ kind: v.literal("pushing"), start: v.string() }),
]);

export const keepGreenSchema = v.object({
  /** The id of the press that turned it on. */
  id: v.string(),
  number: v.number(),
  author: personSchema,
  attempts: v.number(),
  spent: v.number(),
  /** The pull request may be broken in a way that no inspection has seen. */
  isDue: v.boolean(),
  /** The pull request's commit for which the thread was last told that nothing is pushed. */
  skippedHead: v.nullable(v.string()),
  step: stepSchema,
});
export type KeepGreen = v.InferOutput<typeof keepGreenSchema>;

type Held = Extract<FixPush, { kind: "held" }>["why"];

export type Ending =
  | { readonly why: Held | "outsider" | "attempts" | "budget" | "stopped" | "turned-off" | "merged" | "closed" }
  | { readonly why: "failed"; readonly cause: string };

export type KeepGreenEvent =
  /** News of a failed check or of conflicts. */
  | { readonly kind: "trouble" }
  /** The thread has no work. `outcome` is that of the latest attempt's message, if it has one. */
  | { readonly kind: "idle"; readonly outcome: Outcome | null }
  /** With `isPushWaiting`, the job that pushes has not been sent to the worker. */
  | { readonly kind: "other-work"; readonly isPushWaiting: boolean }
  | { readonly kind: "inspected"; readonly result: Inspection; readonly hasOtherWork: boolean }
  /** Work that the message `messageId` had started has spent that much outside the message's own run. */
  | { readonly kind: "spent"; readonly messageId: string; readonly dollars: number }
  | { readonly kind: "push-ended"; readonly result: FixPush }
  | { readonly kind: "end"; readonly ending: Ending };

export type KeepGreenAction =
  | { readonly kind: "inspect" }
  | { readonly kind: "fix"; readonly id: string; readonly broken: Broken; readonly budget: number }
  | { readonly kind: "push"; readonly input: Extract<KeepGreen["step"], { kind: "fixing" }>["push"] }
  /** It stays on, but does nothing about this failure. */
  | { readonly kind: "skip"; readonly why: "unpushed-work" | "other-work" }
  | { readonly kind: "end"; readonly ending: Ending };

export interface Decision {
  /** Null if it has ended. */
  readonly next: KeepGreen | null;
  readonly action?: KeepGreenAction;
}

const WATCHING = { kind: "watching" } as const;

export function turnOn(id: string, number: number, author: KeepGreen["author"]): KeepGreen {
  return { id, number, author, attempts: 0, spent: 0, isDue: true, skippedHead: null, step: WATCHING };
}

/** The id of the message of the latest attempt. It is the same however often that attempt is decided. */
export function fixMessageId({ id, attempts }: KeepGreen): string {
  return `${FIX_ID_PREFIX}${id}-${attempts}`;
}

export function decide(state: KeepGreen, event: KeepGreenEvent): Decision {
  const { step } = state;
  switch (event.kind) {
    case "end":
      return end(event.ending);
    case "trouble":
      return { next: { ...state, isDue: true } };
    case "spent":
      if (!event.messageId.startsWith(`${FIX_ID_PREFIX}${state.id}-`)) return { next: state };
      return { next: { ...state, spent: state.spent + event.dollars } };
    case "other-work":
      if (step.kind === "pushing" && event.isPushWaiting) return skip(state, "other-work", step.start);
      return { next: "isShared" in step && !step.isShared ? { ...state, step: { ...step, isShared: true } } : state };
    case "idle":
      if (step.kind === "fixing") return afterFix(state, step, event.outcome);
      if (step.kind !== "watching" || !state.isDue) return { next: state };
      return {
        next: { ...state, isDue: false, step: { kind: "inspecting", isShared: false } },
        action: { kind: "inspect" },
      };
    case "inspected":
      return step.kind === "inspecting"
        ? afterInspection(state, event.result, step.isShared || event.hasOtherWork)
        : { next: state };
    case "push-ended":
      if (step.kind !== "pushing") return { next: state };
      return event.result.kind === "held" ? end({ why: event.result.why }) : { next: { ...state, step: WATCHING } };
  }
}

function afterInspection(state: KeepGreen, result: Inspection, isShared: boolean): Decision {
  if (result.kind === "refused") return end({ why: result.why });
  if (result.kind === "fine") return { next: { ...state, step: WATCHING } };
  if (isShared) return { next: { ...state, isDue: true, step: WATCHING } };
  if (state.attempts >= ATTEMPT_LIMIT) return end({ why: "attempts" });
  if (state.spent >= BUDGET) return end({ why: "budget" });
  if (result.kind === "unpushed-work") return skip(state, "unpushed-work", result.head);
  const push = { start: result.head, base: result.base?.commit ?? null, message: commitMessageFor(result) };
  const next: KeepGreen = { ...state, attempts: state.attempts + 1, step: { kind: "fixing", isShared: false, push } };
  return { next, action: { kind: "fix", id: fixMessageId(next), broken: result, budget: BUDGET - state.spent } };
}

function afterFix(
  earlier: KeepGreen,
  { isShared, push }: Extract<KeepGreen["step"], { kind: "fixing" }>,
  outcome: Outcome | null,
): Decision {
  if (outcome === null) return { next: earlier };
  const state = { ...earlier, spent: earlier.spent + outcome.spent };
  if (outcome.kind === "stopped") return end({ why: state.spent >= BUDGET ? "budget" : "stopped" });
  if (outcome.kind !== "done") return end({ why: "failed", cause: outcome.cause });
  if (isShared) return skip(state, "other-work", push.start);
  return { next: { ...state, step: { kind: "pushing", start: push.start } }, action: { kind: "push", input: push } };
}

function skip(state: KeepGreen, why: "unpushed-work" | "other-work", head: string): Decision {
  const next = { ...state, skippedHead: head, step: WATCHING };
  return why === "unpushed-work" && state.skippedHead === head ? { next } : { next, action: { kind: "skip", why } };
}

function end(ending: Ending): Decision {
  return { next: null, action: { kind: "end", ending } };
}

/** It is used only if pi has not committed its fix. */
function commitMessageFor({ base, failures }: Broken): string {
  if (base) return `Merge remote-tracking branch '${base.name}'`;
  return failures.length === 1 ? `Fix the failed check "${failures[0]?.name}"` : `Fix ${failures.length} failed checks`;
}
