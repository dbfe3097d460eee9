/**
 * A message that has waited long is fetched from the chat again before pi gets it. The links to its attachments expire
 * after about a day, and no event reports an edit or a deletion that was made while the Gateway had no session.
 */
import { type InboxMessage, isPlain, type MessageAddress } from "./message.ts";

/** The time allowed for a download. It is also the shortest time between two fetches of one message. */
const MARGIN_MS = 10 * 60_000;

export function addressOf({ id, plainChannelId, attached }: InboxMessage): MessageAddress | null {
  return plainChannelId === undefined ? (attached?.source ?? null) : { channelId: plainChannelId, messageId: id };
}

export function needsRefetch(message: InboxMessage, now: number): boolean {
  const { attached, receivedAt, fetchedAt = 0 } = message;
  if (!addressOf(message) || now - fetchedAt < MARGIN_MS) return false;
  if (isPlain(message) && now - receivedAt >= MARGIN_MS) return true;
  return (attached?.files ?? []).some(({ url }) => expiryOf(url) < now + MARGIN_MS);
}

/** An attachment's link carries its expiry as `ex`, in hexadecimal seconds. */
function expiryOf(url: string): number {
  const [, seconds] = /[?&]ex=([\da-f]+)/.exec(url) ?? [];
  return seconds === undefined ? Infinity : Number.parseInt(seconds, 16) * 1000;
}
