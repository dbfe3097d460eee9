import type { Report } from "./jobs.ts";
import type { Branch } from "./steering.ts";

/** Where a message is. `submitted` is `taken` once pi has it, in its queue or at the start of a run. */
export type MessageState =
  | { readonly kind: "waiting" }
  | { readonly kind: "submitted"; readonly order: number; readonly branch: Branch; readonly taken: boolean }
  | FinalState;

/** `read` means that the message is in pi's session file. */
export type FinalState =
  | { readonly kind: "read" }
  | { readonly kind: "handled"; readonly report?: Report | undefined }
  | { readonly kind: "returned"; readonly why: "stop" | "clear" | "stale" | "revoked" }
  | { readonly kind: "withdrawn"; readonly why: "discarded" | "resent" | "deleted" }
  | { readonly kind: "failed"; readonly cause: string };

export function isUnread(state: MessageState): boolean {
  return state.kind === "waiting" || state.kind === "submitted";
}
