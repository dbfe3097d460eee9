/** Edits of live posts that may be skipped or lost, such as the text that pi is writing. They are never stored. */
import { NEVER } from "../../runtime/engine.ts";
import type { MessageBody } from "../render/body.ts";
import { applyOutcome, type OutboxParts } from "./apply-outcome.ts";
import { DEFAULT_LANE } from "./lanes.ts";
import { outcomeOf } from "./outcome.ts";
import { pausedUntil } from "./pauses.ts";

export class Previews {
  /** The latest preview of each post, by the post's key. */
  readonly #bodies = new Map<string, MessageBody>();

  set(key: string, body: MessageBody): void {
    this.#bodies.set(key, body);
  }

  delete(key: string): void {
    this.#bodies.delete(key);
  }

  /** Call this when the default lane has nothing else to send. Returns the next wake-up time. */
  sendNext(outbox: OutboxParts): number {
    const { engine, owner, posts, lanes } = outbox;
    const [key, body] = [...this.#bodies].find(([each]) => posts.get(each)?.shown) ?? [];
    const post = key === undefined ? undefined : posts.get(key);
    if (!body || !post || post.to?.kind !== "channel" || post.messageId === null) return NEVER;
    // A preview must not delay another thread's result. It gets another chance at the next step.
    if (owner.isHeld(post) || lanes.isCongested) return NEVER;
    const at = pausedUntil("edit", lanes.pauses.of(DEFAULT_LANE));
    if (at > engine.now) return at;
    this.delete(post.key);
    const request = { kind: "edit", channelId: post.to.id, messageId: post.messageId, body } as const;
    lanes.call(DEFAULT_LANE, "edit", request, (result) => {
      // During a long run, a refused preview may be the only sign that the thread was deleted.
      const current = posts.reload(post);
      if (!current || result.kind !== "refused") return;
      const outcome = outcomeOf(current, request, result, engine.now);
      if (outcome.kind !== "content-refused") applyOutcome(outbox, current, outcome);
    });
    return NEVER;
  }
}
