import type { Outbox } from "../outbox/outbox.ts";
import { quietMessage } from "../render/body.ts";
import { ECHO_LIMIT } from "../render/format.ts";

const NOTE = "The whole of your message is in the file.";

/**
 * Sends a person their unread text as a file, if the notice that quotes it may have cut it short. Escaping can double
 * a text's length. `noticeKey` is the key of that notice.
 */
export function returnLongText(outbox: Outbox, userId: string, text: string, noticeKey: string): void {
  if (text.length <= ECHO_LIMIT / 2) return;
  const file = outbox.storeTextFile(`text:${noticeKey}`, text, { name: "message.txt", fallback: NOTE });
  outbox.add({ to: { kind: "user", id: userId }, body: quietMessage(NOTE), file });
}
