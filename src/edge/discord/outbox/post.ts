/** A post is a row of the outbox: one Discord message that should exist, and that should show `body`. */
import * as v from "valibot";
import { commandReplySchema } from "../../conversation/message.ts";
import { bodySchema } from "../render/body.ts";

const destinationSchema = v.variant("kind", [
  v.object({ kind: v.literal("channel"), id: v.string() }),
  v.object({ kind: v.literal("user"), id: v.string() }),
  // A new forum post. Discord takes no nonce for one, so a lost response can leave an unused forum post behind.
  v.object({ kind: v.literal("forum"), id: v.string(), title: v.string() }),
  // A reaction instead of a message. An empty content removes it.
  v.object({ kind: v.literal("reaction"), channelId: v.string(), messageId: v.string(), emoji: v.string() }),
  // Adds a person to a thread instead of posting a message.
  v.object({ kind: v.literal("member"), channelId: v.string(), userId: v.string() }),
  // A thread on that message instead of a message. The content is the thread's name.
  v.object({ kind: v.literal("new-thread"), channelId: v.string(), messageId: v.string() }),
]);
export type Destination = v.InferOutput<typeof destinationSchema>;

/** A create call that may have reached Discord. It is stored before it is sent, and is repeated unchanged. */
const attemptSchema = v.object({
  at: v.number(),
  body: bodySchema,
  /** If the message exists, its id is higher than this one. */
  after: v.string(),
});
export type Attempt = v.InferOutput<typeof attemptSchema>;

/** A file to attach. Its pieces are rows of their own under `key`, because a row's size is limited. */
const fileSchema = v.object({
  key: v.string(),
  pieces: v.number(),
  name: v.string(),
  encoding: v.picklist(["utf8", "base64"]),
  /** The content to post if Discord refuses the file. */
  fallback: v.string(),
});
export type PostFile = v.InferOutput<typeof fileSchema>;

export const postSchema = v.object({
  key: v.string(),
  /** Messages are created in this order. It is also the basis of the nonce. */
  seq: v.number(),
  /** Null for a post that only edits `reply`, and is dropped if that fails. */
  to: v.nullable(destinationSchema),
  /** The post is an interaction's response for as long as that can be edited. */
  reply: v.nullable(commandReplySchema),
  body: bodySchema,
  /** A `result` is never edited, a `live` post may be, and a `closed` one has had its last edit. */
  lifecycle: v.picklist(["result", "live", "closed"]),
  file: v.nullable(fileSchema),
  messageId: v.nullable(v.string()),
  attempt: v.nullable(attemptSchema),
  /** Discord shows `body`. */
  shown: v.boolean(),
  /** The original body, if Discord refused it and `body` is the notice that replaces it. */
  refused: v.nullable(bodySchema),
  failures: v.number(),
  /**
   * A create that keeps failing is `explained` by a `notice`, and `confirmed` once Discord has taken that. If it then
   * fails again, the fault is the post's own: it is `passed`, and later posts no longer wait for it.
   */
  delay: v.optional(v.picklist(["explained", "confirmed", "passed", "notice"])),
  notBefore: v.number(),
});
export type Post = v.InferOutput<typeof postSchema>;
