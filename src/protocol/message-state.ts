/** The states that a message goes through. Its receipt shows the current one. */
import * as v from "valibot";

/** The states in which a message has a row in its thread's inbox. */
export const storedStateSchema = v.variant("kind", [
  v.object({ kind: v.literal("waiting") }),
  // Sent to the worker. It is `taken` once pi has started a run with it, or has it in its steering queue.
  v.object({
    kind: v.literal("submitted"),
    requestNumber: v.number(),
    branch: v.picklist(["start", "steer"]),
    taken: v.boolean(),
    /** When it was first sent. A message that an earlier release sent has none. */
    at: v.optional(v.number()),
  }),
  // In these two, pi did not read it, and its author can send it again.
  v.object({ kind: v.literal("returned"), why: v.picklist(["stop", "clear", "stale", "revoked", "restored"]) }),
  // A failure that `isFinal` cannot be sent again, because it would fail in the same way.
  v.object({ kind: v.literal("failed"), cause: v.string(), isFinal: v.optional(v.boolean()) }),
]);
export type StoredState = v.InferOutput<typeof storedStateSchema>;

export type FinalState =
  /** It is in pi's session file. */
  | { readonly kind: "read" }
  /** A job or an extension dealt with it. `status` is what a job's receipt says of its result. */
  | { readonly kind: "handled"; readonly status?: string | undefined; readonly isStopped?: boolean | undefined }
  /** pi got it as the answer to a question, and not as a message. */
  | { readonly kind: "answered" }
  | { readonly kind: "withdrawn"; readonly why: "discarded" | "resent" | "deleted" }
  | Extract<StoredState, { kind: "returned" | "failed" }>;

export function isUnread(state: StoredState | FinalState): state is Exclude<StoredState, FinalState> {
  return state.kind === "waiting" || state.kind === "submitted";
}

/**
 * How the work ended for a message that no person typed in the chat. `quiet` is done with nothing to report, `refused`
 * means that its author is no longer allowed, and `gone` that its thread was deleted. `spent` is in dollars.
 */
export const outcomeSchema = v.object({
  kind: v.picklist(["done", "quiet", "stopped", "failed", "refused", "gone"]),
  cause: v.optional(v.string(), ""),
  spent: v.optional(v.number(), 0),
});

export type Outcome = v.InferOutput<typeof outcomeSchema>;
