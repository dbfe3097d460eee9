/** The states that a message goes through. Its receipt shows the current one. */
import * as v from "valibot";
import type { CompletedJob } from "./jobs.ts";

/** The states in which a message has a row in its thread's inbox. */
export const storedStateSchema = v.variant("kind", [
  v.object({ kind: v.literal("waiting") }),
  // Sent to the worker. It is `taken` once pi has started a run with it, or has it in its steering queue.
  v.object({
    kind: v.literal("submitted"),
    requestNumber: v.number(),
    branch: v.picklist(["start", "steer"]),
    taken: v.boolean(),
  }),
  // In these two, pi did not read it, and its author can send it again.
  v.object({ kind: v.literal("returned"), why: v.picklist(["stop", "clear", "stale", "revoked", "restored"]) }),
  v.object({ kind: v.literal("failed"), cause: v.string() }),
]);
export type StoredState = v.InferOutput<typeof storedStateSchema>;

export type FinalState =
  /** It is in pi's session file. */
  | { readonly kind: "read" }
  /** A job or an extension dealt with it. */
  | { readonly kind: "handled"; readonly job?: CompletedJob | undefined; readonly isStopped?: boolean | undefined }
  /** pi got it as the answer to a question, and not as a message. */
  | { readonly kind: "answered" }
  | { readonly kind: "withdrawn"; readonly why: "discarded" | "resent" | "deleted" }
  | Extract<StoredState, { kind: "returned" | "failed" }>;

export function isUnread(state: StoredState | FinalState): state is Exclude<StoredState, FinalState> {
  return state.kind === "waiting" || state.kind === "submitted";
}
