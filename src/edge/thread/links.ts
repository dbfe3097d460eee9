/** The links to attachments are signed, and expire after about a day. Their message gives fresh ones. */
import * as v from "valibot";
import { allAttachments, messageSchema } from "../discord/message.ts";
import type { Message } from "./state.ts";

/** Time enough for a download, and the least time between two fetches for one message. */
const MARGIN_MS = 10 * 60_000;

export function needsFreshLinks({ attached, linksFetchedAt = 0 }: Message, now: number): boolean {
  if (!attached?.source || now - linksFetchedAt < MARGIN_MS) return false;
  return attached.files.some(({ url }) => {
    const [, expiry] = /[?&]ex=([\da-f]+)/.exec(url) ?? [];
    return expiry !== undefined && Number.parseInt(expiry, 16) * 1000 < now + MARGIN_MS;
  });
}

export function withFreshLinks(message: Message, fetched: unknown, now: number): Message {
  const parsed = v.safeParse(messageSchema, fetched);
  const fresh = parsed.success ? allAttachments(parsed.output) : [];
  const attached = message.attached && {
    ...message.attached,
    files: message.attached.files.map((file) => ({
      ...file,
      url: fresh.find(({ id }) => id === file.id)?.url ?? file.url,
    })),
  };
  return { ...message, attached, linksFetchedAt: now };
}
