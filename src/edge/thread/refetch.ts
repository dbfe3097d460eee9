/**
 * A message that has waited is fetched again before pi gets it. The links to its attachments expire after about a
 * day, and an edit or a deletion during a lost Gateway session is told by no event.
 */
import type { MessageAddress, Message } from "./state.ts";

/** Time enough for a download, and the least time between two fetches for one message. */
const MARGIN_MS = 10 * 60_000;

export function addressOf({ id, plainIn, attached }: Message): MessageAddress | null {
  return plainIn === undefined ? (attached?.source ?? null) : { channelId: plainIn, messageId: id };
}

export function needsRefetch(message: Message, now: number): boolean {
  const { attached, plainIn, cameAt, fetchedAt = 0 } = message;
  if (!addressOf(message) || now - fetchedAt < MARGIN_MS) return false;
  if (plainIn !== undefined && now - cameAt >= MARGIN_MS) return true;
  return (attached?.files ?? []).some(({ url }) => {
    const [, expiry] = /[?&]ex=([\da-f]+)/.exec(url) ?? [];
    return expiry !== undefined && Number.parseInt(expiry, 16) * 1000 < now + MARGIN_MS;
  });
}
