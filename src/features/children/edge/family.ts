/** What a parent's Thread stores of each child, and the decisions about that. These functions change nothing. */
import * as v from "valibot";
import { unattendedSchema } from "../../../edge/conversation/message.ts";
import type { Outcome } from "../../../protocol/message-state.ts";
import { type ChildStatus, type Ending, ENDINGS, statusSchema, UNCONFIRMED_LIMIT } from "../contract.ts";

/** The kinds of `trigger` of a child's first message, and of a message that tells the parent's pi about its children. */
export const CHILD_TRIGGER = "child";
export const REPORT_TRIGGER = "child-report";

/** The run in which pi asked for a child. The child, and the run that reads its report, go on with that run's work. */
const originSchema = v.object({
  authorId: v.string(),
  isUnattended: v.boolean(),
  /** The schedule or the hook that has started the run, and whose daily budget pays for it. */
  trigger: v.optional(unattendedSchema),
  /** The dollars that the work of the message `messageId` may spend, and what the parent had spent before it. */
  budget: v.optional(v.object({ messageId: v.string(), dollars: v.number(), spentBefore: v.number() })),
});
export type Origin = v.InferOutput<typeof originSchema>;

export const childSchema = v.object({
  id: v.string(),
  /** People know it by this. It counts from 1 in each parent. */
  number: v.number(),
  askedAt: v.number(),
  prompt: v.string(),
  origin: originSchema,
  /** It is `proposed` until a person confirms it, and `opening` until the Hub has stored it. */
  phase: v.picklist(["proposed", "declined", "opening", "open"]),
  /** The parent has had no message since pi asked for it, apart from reports. */
  isRecent: v.boolean(),
  status: v.nullable(v.omit(statusSchema, ["id", "ending"])),
  /** The ending that the parent's inbox has been given. */
  reported: v.nullable(v.picklist(ENDINGS)),
  /** Someone has stopped it from the parent. `isSent` says that the Hub has stored that. */
  stop: v.nullable(v.object({ id: v.string(), isSent: v.boolean() })),
  /** The fingerprint of its files that were last merged. */
  merged: v.nullable(v.string()),
  /** The dollars that Keep it green has been charged for it and for the runs that read its reports. */
  charged: v.optional(v.number(), 0),
});
export type Child = v.InferOutput<typeof childSchema>;

export function isEndState(state: ChildStatus["state"]): boolean {
  return (ENDINGS as readonly string[]).includes(state);
}

/** It has been started, or is about to be, and has work to do. */
export function isRunning({ phase, status }: Child): boolean {
  return phase !== "proposed" && phase !== "declined" && !(status && isEndState(status.state));
}

export function isUnfinished(child: Child): boolean {
  return child.phase === "proposed" || isRunning(child);
}

/** Those that have ended count until a person writes, so that pi cannot go on starting children for ever by itself. */
export function needsConfirmation(others: readonly Child[], { isUnattended }: Origin): boolean {
  return isUnattended || others.filter((child) => child.isRecent || isUnfinished(child)).length >= UNCONFIRMED_LIMIT;
}

/**
 * Whether the parent's pi is to hear of an ending, given the one that it has heard of. It hears of the first, and if
 * that was no success and people then get the child to finish, of that too.
 */
export function isNews(known: Ending["kind"] | null, { kind }: Pick<Ending, "kind">): boolean {
  return known === null || (known !== "done" && kind === "done");
}

/** The dollars that are left of the origin's budget, or undefined if it has none. */
export function budgetLeft({ budget }: Origin, parentSpent: number, children: readonly Child[]): number | undefined {
  if (!budget) return undefined;
  const sharing = children.filter(({ origin }) => origin.budget?.messageId === budget.messageId);
  const spent = sharing.reduce((sum, { status }) => sum + (status?.spent ?? 0), parentSpent - budget.spentBefore);
  return Math.max(0, budget.dollars - spent);
}

interface LastRun {
  /** It ended with an answer, and nobody has stopped the thread since. */
  readonly isDone: boolean;
  readonly failure: string | null;
  /** The outcome of the child's first message, if the child has not ended before. */
  readonly firstOutcome: Outcome | null;
}

/** How a child's task has ended, once it has nothing left to do. */
export function endingOf({ isDone, failure, firstOutcome }: LastRun): Omit<Ending, "answer"> {
  if (isDone) return { kind: "done", cause: "" };
  const hasFailed = firstOutcome?.kind === "failed" || firstOutcome?.kind === "refused";
  const cause = failure ?? (hasFailed ? firstOutcome.cause : null);
  return cause === null ? { kind: "stopped", cause: "" } : { kind: "failed", cause };
}
