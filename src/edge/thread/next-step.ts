/** Start, steer or hold: what to do with a thread's unread messages. */
import { type Branch, isSessionBusy, planSubmission, type SessionFlag } from "../../protocol/steering.ts";
import { needsRefetch } from "./refetch.ts";
import type { Head, Message, ThreadState } from "./state.ts";
import { admits } from "../hub/state.ts";

export const STALE_AFTER_MS = 24 * 60 * 60_000;

/** What an unread message is waiting for. */
export type Wait =
  "thread" | "machine" | "stop" | "compaction" | "terminal" | "answer" | "job" | "under-way" | "run" | "step" | "start";

export type NextStep =
  | { readonly kind: Branch; readonly message: Message }
  /** It has waited so long that its author should say whether it still applies. */
  | { readonly kind: "stale"; readonly message: Message }
  /** It has waited so long that Discord is asked for it again. */
  | { readonly kind: "refetch"; readonly message: Message }
  /** The machine does not admit its author. */
  | { readonly kind: "refuse"; readonly message: Message }
  | { readonly kind: "hold" };

/** `unread` is in the order of reading. */
export function nextStep(head: Head, unread: readonly Message[], now: number): NextStep {
  const isAnswerDue = unread.some(({ state }) => state.kind === "submitted" && !state.taken);
  if (isAnswerDue || head.stop || holdAll(head)) return { kind: "hold" };
  const { branch } = planSubmission(sessionAsKnown(head, unread));
  const message = unread.find(
    ({ state, kind }) => state.kind === "waiting" && (kind !== "queued" || branch === "start"),
  );
  if (!message) return { kind: "hold" };
  if (head.seat && message.kind !== "wake" && !admits(head.seat, message.author.id)) return { kind: "refuse", message };
  if (isStale(message, now)) return { kind: "stale", message };
  return { kind: needsRefetch(message, now) ? "refetch" : branch, message };
}

export function isStale({ storedAt }: Message, now: number): boolean {
  return now - storedAt > STALE_AFTER_MS;
}

export function waitOf(thread: ThreadState, unread: readonly Message[], message: Message): Wait {
  const head = thread.head.value;
  const { kind, state } = message;
  const held = holdAll(head);
  if (held) return held;
  if (thread.dialogs.all().length > 0 && (kind !== "queued" || !head.run)) return "answer";
  const job = unread.find((each) => each.job && each.state.kind === "submitted");
  if (job?.id === message.id) return "under-way";
  if (state.kind === "submitted") return state.branch === "steer" && head.run ? "step" : "start";
  if (job && !head.run) return "job";
  if (kind === "queued" && isSessionBusy(sessionAsKnown(head, unread))) return "run";
  return head.run ? "step" : "start";
}

/** Wider than pi's own flag, never narrower: a submission in flight may have started a run by now. */
function sessionAsKnown(head: Head, unread: readonly Message[]): SessionFlag {
  return { isStreaming: head.run !== null || unread.some(({ state }) => state.kind === "submitted") };
}

function holdAll({ place, link, stop, compacting, isLent }: Head): Wait | null {
  if (place.kind !== "open") return "thread";
  if (link.phase !== "ready" || link.isLeaving) return "machine";
  if (stop && stop.kind !== "recall") return "stop";
  if (isLent) return "terminal";
  return compacting ? "compaction" : null;
}
