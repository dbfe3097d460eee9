/** First messages, kept until their Thread has them: post a starter message, then hand over under its id. */
import { type Answer, message } from "../answer.ts";
import { type Engine, Errand, type Host, NEVER } from "../engine.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { Obstacle, Post } from "../outbox/post.ts";
import { notices } from "../render/notices.ts";
import type { Table } from "../storage/ledger.ts";
import type { Opening } from "../thread/state.ts";
import { threadName } from "../render/thread-name.ts";

const OPENINGS_LIMIT = 100;

export type HandOver = (threadId: string, opening: Opening, done: (stored: true | null) => void) => void;

export class Openings {
  readonly #handOver: HandOver;
  readonly #rows: Table<{ readonly opening: Opening; readonly threadId: string | null }>;
  readonly #outbox: Outbox;
  readonly #errand: Errand;

  constructor(engine: Engine, host: Host, handOver: HandOver) {
    this.#handOver = handOver;
    this.#rows = engine.ledger.table("openings");
    this.#errand = new Errand(engine);
    this.#outbox = new Outbox(engine, host, {
      scope: () => "hub",
      isHeld: () => false,
      onShown: ({ key, to }, threadId) => {
        const row = this.#rows.get(key);
        if (row) this.#rows.put(key, { opening: { ...row.opening, isPost: to?.kind === "forum" }, threadId });
      },
      onBlocked: (post, obstacle) => this.#onBlocked(post, obstacle),
    });
  }

  add(opening: Opening): Answer {
    const { letter, channelId } = opening;
    this.#outbox.retryToken();
    // A fork has been promised, and nobody is waiting to be refused.
    if (opening.reply && this.#rows.all().length >= OPENINGS_LIMIT)
      return message(notices.full(OPENINGS_LIMIT, letter.text));
    this.#rows.put(letter.id, { opening, threadId: null });
    this.#outbox.add({ key: letter.id, to: { kind: "channel", id: channelId }, body: notices.starter(letter) });
    return { kind: "receipt", body: notices.opening };
  }

  advance(): number {
    return Math.min(this.#handOverNext(), this.#outbox.advance());
  }

  #handOverNext(): number {
    for (const { opening, threadId } of this.#rows.all()) {
      if (threadId === null) continue;
      return this.#errand.run<true>(
        (done) => this.#handOver(threadId, opening, done),
        () => this.#rows.delete(opening.letter.id),
      );
    }
    return NEVER;
  }

  #onBlocked(post: Post, obstacle: Obstacle): void {
    const { key } = post;
    const row = this.#rows.get(key);
    if (!row) return;
    const { letter, channelId, reply } = row.opening;
    if (obstacle.kind === "forum")
      return this.#outbox.redirect(post, { kind: "forum", id: channelId, title: threadName(letter) });
    this.#rows.delete(key);
    const body = notices.notOpened(channelId, obstacle, letter.text);
    this.#outbox.add({ to: { kind: "user", id: letter.author.id }, reply, body });
    this.#outbox.giveBack(letter.author.id, key, letter.text);
  }
}
