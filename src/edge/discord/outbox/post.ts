/** What Discord should show. A post is a row of the outbox: one message that should exist, and that should show `body`. */
import * as v from "valibot";
import { type CommandReply, commandReplySchema } from "../../conversation/message.ts";
import { Engine } from "../../runtime/engine.ts";
import { type Cell, Table } from "../../runtime/ledger.ts";
import { bodySchema, isSameBody, type MessageBody } from "../render/body.ts";
import { fileSchema, type PostFile, PostFiles } from "./files.ts";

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

export const postSchema = v.object({
  key: v.string(),
  /** Messages are created in this order. It is also the basis of the nonce. */
  seq: v.number(),
  /** Null for a post that only edits `reply`, and is dropped if that fails. */
  to: v.nullable(destinationSchema),
  /** The post is an interaction's response for as long as that can be edited. */
  reply: v.nullable(commandReplySchema),
  body: bodySchema,
  /**
   * A result must reach someone even if its thread is deleted. An `editable-result` and a `live` post may be edited
   * again, while a `result` and a `closed` post will not be.
   */
  lifecycle: v.picklist(["result", "editable-result", "live", "closed"]),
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

/** Whether it is a result that Discord does not show yet. An edit of the lines under an answer is not one. */
export function isPendingResult({ lifecycle, messageId }: Post): boolean {
  return lifecycle === "result" || (lifecycle === "editable-result" && messageId === null);
}

export interface NewPost {
  /** Needed only to edit the post later. */
  readonly key?: string;
  readonly to: Destination | null;
  readonly reply?: CommandReply | null;
  readonly body: MessageBody;
  readonly lifecycle?: Post["lifecycle"];
  /** Its pieces must have been given to `PostFiles.storePiece`. */
  readonly file?: PostFile | undefined;
  readonly delayMs?: number;
}

/** Discord has answered an interaction's callback by then, or has given up on it. */
const CALLBACK_MS = 3_500;

/** The fields of a post for which no call is under way or has failed. */
export const UNSENT = {
  messageId: null,
  attempt: null,
  shown: false,
  failures: 0,
  notBefore: 0,
  delay: undefined,
} as const;

const stateSchema = v.object({
  seq: v.optional(v.number(), 0),
  /** The id of the last message that this outbox created. */
  newest: v.optional(v.string(), "0"),
});

/** The stored posts. `Outbox` describes the methods that it passes on to this class. */
export class Posts {
  readonly #engine: Engine;
  readonly #files: PostFiles;
  readonly #onOutdated: (key: string) => void;
  readonly #rows: Table<Post>;
  readonly #state: Cell<v.InferOutput<typeof stateSchema>>;

  /** `onOutdated` is told of each post that gets a new body or is dropped. */
  constructor(engine: Engine, files: PostFiles, onOutdated: (key: string) => void) {
    this.#engine = engine;
    this.#files = files;
    this.#onOutdated = onOutdated;
    this.#rows = engine.ledger.table("posts", postSchema);
    this.#state = engine.ledger.cell("outbox", stateSchema);
  }

  get newestMessageId(): string {
    return this.#state.value.newest;
  }

  get latestSeq(): number {
    return this.#state.value.seq;
  }

  setNewestMessageId(newest: string): void {
    this.#state.update({ newest });
  }

  get(key: string): Post | undefined {
    return this.#rows.get(key);
  }

  /** Returns the post as it is now, unless it has been dropped, replaced or redirected since `post` was read. */
  reload({ key, seq }: Post): Post | undefined {
    const current = this.get(key);
    return current?.seq === seq ? current : undefined;
  }

  /** In no particular order. */
  all(): Post[] {
    return this.#rows.all();
  }

  add({ key, to, reply = null, body, lifecycle = "result", file, delayMs = 0 }: NewPost): Post {
    const seq = this.#nextSeq();
    const notBefore = reply?.awaitsCallback ? reply.at + CALLBACK_MS : this.#engine.now + delayMs;
    const given = { key: key ?? `post:${seq}`, seq, to, reply, body, lifecycle, file: file ?? null };
    const post = { ...UNSENT, ...given, refused: null, notBefore };
    this.put(post);
    return post;
  }

  /** A post that Discord shows, and that will not change again, is dropped instead. */
  put(post: Post): void {
    // Discord keeps a message's file through later edits, so the copy here is needed only until it has been uploaded.
    if (post.file && post.messageId !== null && post.lifecycle === "editable-result") {
      this.#files.delete(post.file);
      return this.put({ ...post, file: null });
    }
    if (post.shown && (post.lifecycle === "result" || post.lifecycle === "closed")) this.drop(post.key);
    else this.#rows.put(post.key, post);
  }

  edit(key: string, body: MessageBody, lifecycle: Post["lifecycle"], file?: PostFile): void {
    const stored = this.get(key);
    if (!stored) return;
    const post = file ? { ...stored, file } : stored;
    if (!isSameBody(post.refused ?? post.body, body)) {
      this.#onOutdated(key);
      this.put({ ...post, body, lifecycle, shown: false, refused: null });
    } else if (lifecycle !== post.lifecycle) this.put({ ...post, lifecycle });
  }

  redirect(post: Post, to: Destination | null): void {
    if (to) this.put({ ...post, ...UNSENT, to, reply: null, seq: this.#nextSeq() });
    else this.drop(post.key);
  }

  drop(key: string): void {
    this.#files.delete(this.get(key)?.file ?? null);
    this.#rows.delete(key);
    this.#onOutdated(key);
  }

  /** The number comes from the clock, so that an edge with new storage does not reuse the nonces of an earlier one. */
  #nextSeq(): number {
    this.#state.update({ seq: Math.max(this.#state.value.seq + 1, this.#engine.now) });
    return this.#state.value.seq;
  }
}
