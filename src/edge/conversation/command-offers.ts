/** A message that starts with the name of a command goes to the model as text. Its author is offered to run it too. */
import type { ActionResult } from "./action-result.ts";
import { type CommandReply, isPlain, type Person } from "./message.ts";
import { receiveMessage } from "./receive.ts";
import type { ThreadContext } from "./thread.ts";

/** This many offers stay open. The oldest one loses its button when another is made. */
const OFFERS_KEPT = 10;

/** The offer waits until pi has read the message, because an edit, a deletion or Stop may still withdraw the text. */
export function markCommandTyped({ inbox }: ThreadContext, id: string, name: string): void {
  const message = inbox.get(id);
  if (message?.state.kind === "submitted") inbox.replace({ ...message, typedCommand: name });
}

/** Call this when pi has read the message, before it leaves the inbox. */
export function offerTypedCommand({ inbox, commandOffers, view }: ThreadContext, id: string): void {
  const message = inbox.get(id);
  if (message?.typedCommand === undefined) return;
  const { seq, text, attached, typedCommand: name } = message;
  const offer = { id, seq, name, text, attached, isPlain: isPlain(message) };
  commandOffers.put(id, offer);
  view.commandOffers.open(offer);
  const newestFirst = commandOffers.all().sort((a, b) => b.seq - a.seq);
  for (const old of newestFirst.slice(OFFERS_KEPT)) {
    commandOffers.delete(old.id);
    view.commandOffers.close(old, null);
  }
}

/** Sends the offer's text again as a new message of the caller's, this time as a command. */
export function acceptCommandOffer(
  thread: ThreadContext,
  { id, person }: { readonly id: string; readonly person: Person },
  { messageId, reply }: { readonly messageId: string; readonly reply: CommandReply },
): ActionResult {
  const offer = thread.commandOffers.get(messageId);
  if (!offer) return { kind: "offer-closed" };
  thread.commandOffers.delete(messageId);
  thread.view.commandOffers.close(offer, person.name);
  const { text, attached } = offer;
  const receipt = { kind: "post", reply } as const;
  return receiveMessage(thread, { id, kind: "prompt", author: person, text, attached, isInvocation: true, receipt });
}
