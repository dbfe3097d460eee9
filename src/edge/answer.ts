import type { Body } from "./render/body.ts";
import type { Modal } from "./render/modals.ts";
import type { Choice } from "../protocol/choices.ts";

/** What an interaction is answered with. */
export type Answer =
  | { readonly kind: "message"; readonly body: Body }
  /** A message that the Thread's outbox goes on to edit. If the answer is late, the outbox alone writes it. */
  | { readonly kind: "receipt"; readonly body: Body }
  | { readonly kind: "modal"; readonly modal: Modal }
  | { readonly kind: "choices"; readonly choices: readonly Choice[] }
  /** For a button whose effect shows in its own message. */
  | { readonly kind: "nothing" };

export function message(body: Body): Answer {
  return { kind: "message", body };
}
