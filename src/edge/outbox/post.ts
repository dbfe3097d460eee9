/** A row of the outbox: one Discord message that should exist, and say what `body` says. */
import type { ReplyAddress, Upload } from "../discord/requests.ts";
import type { Body } from "../render/body.ts";

export type Destination =
  | { readonly kind: "channel"; readonly id: string }
  | { readonly kind: "user"; readonly id: string }
  /** A new post in a forum. Discord takes no nonce for one, so a lost answer can leave an unused post behind. */
  | { readonly kind: "forum"; readonly id: string; readonly title: string }
  /** Not a message but a reaction to one. It is there unless the body's content is empty. */
  | { readonly kind: "reaction"; readonly channelId: string; readonly messageId: string; readonly emoji: string }
  /** Not a message but a thread on one, named by the body's content. */
  | { readonly kind: "new-thread"; readonly channelId: string; readonly messageId: string };

/** An interaction's answer, with the time at which the interaction came. */
export interface Reply extends ReplyAddress {
  readonly at: number;
}

/** A create that may have reached Discord. It is stored before it is sent, and repeated unchanged. */
export interface Attempt {
  readonly at: number;
  readonly body: Body;
  /** If the message exists, its id is higher than this. */
  readonly after: string;
}

/** A file whose pieces are rows of their own. */
export interface PostFile extends Omit<Upload, "data"> {
  readonly key: string;
  readonly pieces: number;
  /** The content to post if Discord will not take the file. */
  readonly instead: string;
}

export interface Post {
  readonly key: string;
  /** Creates leave in this order. It is also the nonce. */
  readonly seq: number;
  /** Null for a post that is worth an edit of `reply` and no message of its own. */
  readonly to: Destination | null;
  readonly reply: Reply | null;
  readonly body: Body;
  /** A `result` is never edited, a `live` post may be, and a `closed` one has its last words. */
  readonly life: "result" | "live" | "closed";
  readonly file: PostFile | null;
  readonly messageId: string | null;
  readonly attempt: Attempt | null;
  /** Discord shows `body`. */
  readonly shown: boolean;
  /** The body that Discord refused, and that `body` stands in for. */
  readonly refused: Body | null;
  readonly failures: number;
  readonly notBefore: number;
}

/** Why a post can never be made as things are. */
export interface Obstacle {
  readonly kind: "gone" | "locked" | "forbidden" | "forum" | "refused";
  readonly reason: string;
}
