/** What follows the outcome of a call: how its post changes, and what the outbox's owner is told. */
import type { PostFailure } from "../../conversation/state/channel.ts";
import { backoffMs } from "../../runtime/calls.ts";
import { Engine } from "../../runtime/engine.ts";
import { isSameBody, quietMessage } from "../render/body.ts";
import { POST_DELAYED, renderContentRefused } from "../render/problems.ts";
import { PostFiles } from "./files.ts";
import { Lanes } from "./lanes.ts";
import type { PostOutcome } from "./outcome.ts";
import { bucketOf } from "./plan.ts";
import { type NewPost, type Post, Posts, UNSENT } from "./post.ts";

/** A failing create is explained after about 8 s, and one that was passed is given up after about half an hour. */
const FAILURES = { explained: 6, givenUp: 36 } as const;
/** The key of the notice that explains a delay is this, and then the key of the delayed post. */
const NOTICE_PREFIX = "delay:";

export interface OutboxOwner {
  /** Keeps this outbox's nonces distinct from those of all others. At most 13 characters. */
  noncePrefix(): string;
  /** A held post is kept, and not tried. */
  isHeld(post: Post): boolean;
  /** Receipts give way to other posts when many of them wait. */
  isReceipt?(post: Post): boolean;
  /** The default is `DEFAULT_LANE`. See lanes.ts. */
  laneOf?(post: Post): string;
  /** Where to say that Discord keeps failing to create this post. */
  whereToExplain?(post: Post): Pick<NewPost, "to" | "reply"> | null;
  onShown(post: Post, messageId: string): void;
  /** The post is dropped afterwards, unless it is now held or has been redirected. */
  onFailed(post: Post, failure: PostFailure): void;
}

export interface OutboxParts {
  readonly engine: Engine;
  readonly owner: OutboxOwner;
  readonly posts: Posts;
  readonly files: PostFiles;
  readonly lanes: Lanes;
}

export function applyOutcome(outbox: OutboxParts, post: Post, outcome: PostOutcome): void {
  const { engine, posts, files, owner } = outbox;
  const { now } = engine;
  switch (outcome.kind) {
    case "shown": {
      const { messageId } = outcome;
      const updated = { ...post, ...UNSENT, messageId, shown: isSameBody(post.body, outcome.body) };
      const record = (): void => {
        if (post.attempt) posts.setNewestMessageId(messageId);
        posts.put(updated);
      };
      // If a restart loses this, the call is repeated as if its response had been lost. That could not find a message
      // which was edited meanwhile, so it must not be one that gets an edit or a preview with no further write.
      if (updated.shown && post.lifecycle !== "live") engine.ledger.deferrable(record);
      else record();
      const delayed = post.delay === "notice" ? posts.get(post.key.slice(NOTICE_PREFIX.length)) : undefined;
      if (delayed?.delay === "explained") posts.put({ ...delayed, delay: "confirmed" });
      if (post.delay === "explained") posts.drop(NOTICE_PREFIX + post.key);
      return owner.onShown(post, messageId);
    }
    case "dm-opened":
      return posts.put({ ...post, ...UNSENT, to: { kind: "channel", id: outcome.channelId } });
    case "not-found":
      return posts.put({
        ...post,
        attempt: post.attempt && {
          ...post.attempt,
          after: outcome.after,
          at: outcome.hasMore ? post.attempt.at : now,
        },
      });
    case "wait":
      return;
    case "retry":
      return retry(outbox, { ...post, failures: post.failures + 1, notBefore: now + backoffMs(post.failures) });
    case "reply-lost":
      if (post.messageId !== null && post.to?.kind === "channel") return posts.put({ ...post, reply: null });
      return posts.redirect(post, post.to);
    case "message-lost": {
      const { addition: content, buttons } = post.body;
      if (content === undefined) return posts.redirect(post, post.to);
      const body = { ...quietMessage(content), buttons, addition: content };
      return posts.redirect({ ...post, body, file: null }, content === "" ? null : post.to);
    }
    case "content-refused":
      return posts.put({
        ...post,
        body: renderContentRefused(post.body, outcome.reason),
        refused: post.body,
        attempt: null,
      });
    case "file-refused": {
      files.delete(post.file);
      const body = { ...post.body, content: post.file?.fallback ?? post.body.content };
      return posts.put({ ...post, body, file: null, attempt: null });
    }
    case "failed": {
      owner.onFailed(post, outcome.failure);
      if (posts.reload(post) && !owner.isHeld(post)) posts.drop(post.key);
      return;
    }
  }
}

/** A create that keeps failing goes through the stages of `Post["delay"]`, so that it cannot hold up later posts for ever. */
function retry(outbox: OutboxParts, post: Post): void {
  const { posts, files, owner } = outbox;
  const { key, to, delay, failures } = post;
  if (delay === "passed" && failures >= FAILURES.givenUp) {
    if (post.refused) return posts.drop(key);
    files.delete(post.file);
    return applyOutcome(
      outbox,
      { ...post, file: null, failures: 0 },
      { kind: "content-refused", reason: "it kept failing" },
    );
  }
  if (delay === "confirmed" && to?.kind === "channel") return posts.put({ ...post, delay: "passed" });
  const isDue = !delay && failures >= FAILURES.explained && bucketOf(post) === "create";
  const place = isDue ? owner.whereToExplain?.(post) : null;
  posts.put(place ? { ...post, delay: "explained" } : post);
  const notice = place && posts.add({ ...place, key: NOTICE_PREFIX + key, body: POST_DELAYED });
  if (notice) posts.put({ ...notice, delay: "notice" });
}
