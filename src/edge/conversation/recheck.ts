/**
 * What has to be looked up before pi gets a message. While the message waited, the edge may have missed an edit, its
 * author may have lost access, and the links to its attachments may have expired.
 */
import type { Attachment } from "../../protocol/frames.ts";
import {
  hasHumanAuthor,
  type InboxMessage,
  isPlain,
  type MessageAddress,
  type PostTitle,
  type Quote,
} from "./message.ts";
import type { ThreadContext } from "./thread.ts";

/** The time allowed for a download. It is also the longest that a check holds. */
const MARGIN_MS = 10 * 60_000;
const ROLES_TRUSTED_MS = 60_000;
/** A plain message that took this long to arrive has waited somewhere, and its edit or deletion may be right behind it. */
const DELAYED_MS = 2_000;

export interface RecheckRequest {
  /** The chat message to fetch. */
  readonly address: MessageAddress | null;
  /** The person whose roles decide whether they are allowed. */
  readonly authorId: string | null;
  /** The thread whose first message to fetch. */
  readonly starterOf: { readonly threadId: string; readonly parentId: string } | null;
}

/** A chat message as it is now. */
export type FetchedMessage =
  | {
      readonly kind: "found";
      readonly text: string;
      readonly postTitle?: PostTitle | undefined;
      readonly quote: Quote | undefined;
      readonly files: Attachment[];
      readonly editedAt: number;
    }
  | { readonly kind: "deleted" | "unavailable" };

export interface Rechecked {
  readonly fetched: FetchedMessage;
  readonly isAllowed: boolean;
  readonly starter?: Quote | undefined;
}

/** Returns null if the message can be submitted as it is. */
export function recheckOf(thread: ThreadContext, message: InboxMessage): RecheckRequest | null {
  const { id, trigger, author, attached, plainChannelId, storedAt, receivedAt, fetchedAt, needsStarter } = message;
  const { now } = thread;
  // The settings can have changed, and the Gateway can be behind, only if the Thread has restarted.
  const ageMs = (fetchedAt ?? receivedAt) < thread.loadedAt ? Infinity : now - (fetchedAt ?? receivedAt);
  const isExpiring =
    now - (fetchedAt ?? 0) >= MARGIN_MS && attached?.files.some(({ url }) => expiryOf(url) < now + MARGIN_MS);
  const source =
    plainChannelId === undefined ? (attached?.source ?? null) : { channelId: plainChannelId, messageId: id };
  const parentId = needsStarter && message.placement?.parentId;
  // Nobody has checked the roles of a schedule's or a hook's author since that was added.
  const areRolesOld = ageMs >= ROLES_TRUSTED_MS || (trigger !== undefined && fetchedAt === undefined);
  const wasDelayed = fetchedAt === undefined && receivedAt - storedAt >= DELAYED_MS;
  const request = {
    address: isExpiring || (isPlain(message) && (ageMs >= MARGIN_MS || wasDelayed)) ? source : null,
    authorId: hasHumanAuthor(message) && areRolesOld && thread.accessOf(author.id) === null ? author.id : null,
    starterOf: parentId ? { threadId: thread.channel.value.threadId, parentId } : null,
  };
  return Object.values(request).some(Boolean) ? request : null;
}

/** An attachment's link carries its expiry as `ex`, in hexadecimal seconds. */
function expiryOf(url: string): number {
  const [, seconds] = /[?&]ex=([\da-f]+)/.exec(url) ?? [];
  return seconds === undefined ? Infinity : Number.parseInt(seconds, 16) * 1000;
}
