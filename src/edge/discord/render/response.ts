import * as v from "valibot";
import { choicesSchema } from "../../../protocol/choices.ts";
import { bodySchema, type MessageBody } from "./body.ts";
import type { Modal } from "./modals.ts";

export const responseSchema = v.variant("kind", [
  v.object({ kind: v.literal("message"), body: bodySchema }),
  // A message that the outbox goes on to edit. If the interaction was deferred, only the outbox writes it.
  v.object({ kind: v.literal("receipt"), body: bodySchema }),
  // Replaces the message whose button was pressed.
  v.object({ kind: v.literal("update"), body: bodySchema }),
  v.object({ kind: v.literal("modal"), modal: v.custom<Modal>((modal) => typeof modal === "object") }),
  v.object({ kind: v.literal("choices"), choices: choicesSchema }),
  // Discord never gets this one: see conversation/retries.ts.
  v.object({ kind: v.literal("possible-retry"), id: v.string(), token: v.string() }),
  // For a button whose effect shows in the message that it is on.
  v.object({ kind: v.literal("nothing") }),
]);

/** What an interaction is answered with. */
export type InteractionResponse = v.InferOutput<typeof responseSchema>;

export function messageResponse(body: MessageBody): InteractionResponse {
  return { kind: "message", body };
}
