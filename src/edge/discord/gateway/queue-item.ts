/** What the Gateway stores about an event until the Thread has received it. */
import * as v from "valibot";
import { messageSchema } from "../api/message.ts";

const common = {
  channelId: v.string(),
  /** For a deleted thread, this is the thread's id. For missed changes, it is an id for the time of the new session. */
  messageId: v.string(),
  isDm: v.boolean(),
  /**
   * Delivery of this new message has started. It stays queued until the Thread confirms it, even if its author deletes it.
   * Otherwise the deletion could overtake it, or could not be routed to the thread that a mention opens.
   */
  isInFlight: v.optional(v.literal(true)),
  /** Its author has been told why it is held. */
  isExplained: v.optional(v.literal(true)),
};

export const queueItemSchema = v.variant("kind", [
  v.object({ ...common, kind: v.picklist(["create", "edit"]), message: messageSchema }),
  v.object({ ...common, kind: v.picklist(["delete", "thread-delete"]) }),
  // A session was lost, so the Thread must fetch its messages from `sinceId` on again.
  v.object({ ...common, kind: v.literal("missed-changes"), sinceId: v.string() }),
]);
export type QueueItem = v.InferOutput<typeof queueItemSchema>;

/** The id of the Thread that an item goes to. It is null for a mention in a channel that has no subscription. */
export type Route = string | null;

export interface Delivered {
  /** The id of the Thread that received the item, or null if none did. */
  readonly threadId: string | null;
}
