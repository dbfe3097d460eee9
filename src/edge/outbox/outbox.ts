/** Makes Discord show what is stored here: once, in order, one call at a time, for as long as that takes. */
import type { DiscordRequest, DiscordResult, Upload } from "../discord/requests.ts";
import { backOff, type Engine, type Host, RESUME_AFTER_MS } from "../engine.ts";
import { type Body, isSameBody } from "../render/body.ts";
import { notices } from "../render/notices.ts";
import type { Cell, Table } from "../storage/ledger.ts";
import { choose, type Lane, laneOf, newAttempt, openAt, type Pauses, REPLY_TRUSTED_MS, requestFor } from "./plan.ts";
import type { Destination, Obstacle, Post, Reply } from "./post.ts";
import { judge, type Verdict } from "./verdict.ts";

/** Many 401s get an address banned, so a revoked token is tried this rarely, or when someone acts. */
const BAD_TOKEN_PAUSE_MS = 60 * 60_000;

export interface OutboxOwner {
  /** Keeps this outbox's nonces apart from all others'. At most 14 characters. */
  scope(): string;
  /** A held post is kept, and not tried. */
  isHeld(post: Post): boolean;
  onShown(post: Post, messageId: string): void;
  /** The post is dropped afterwards, unless it is now held or was given another destination. */
  onBlocked(post: Post, obstacle: Obstacle): void;
}

export interface NewPost {
  readonly key?: string;
  readonly to: Destination | null;
  readonly reply?: Reply | null;
  readonly body: Body;
  readonly life?: Post["life"];
  readonly file?: Upload | undefined;
}

interface OutboxHead {
  readonly seq: number;
  readonly newest: string;
  readonly pauses: Pauses;
  readonly badTokenUntil: number;
}

const FRESH = { messageId: null, attempt: null, shown: false, failures: 0, notBefore: 0 } as const;

export class Outbox {
  readonly #engine: Engine;
  readonly #host: Host;
  readonly #owner: OutboxOwner;
  readonly #posts: Table<Post>;
  readonly #files: Table<Upload>;
  readonly #head: Cell<OutboxHead>;
  #calling = false;
  /** Never stored: a preview may be lost. */
  #preview: { readonly key: string; readonly body: Body } | null = null;

  constructor(engine: Engine, host: Host, owner: OutboxOwner) {
    this.#engine = engine;
    this.#host = host;
    this.#owner = owner;
    this.#posts = engine.ledger.table("posts");
    this.#files = engine.ledger.table("files");
    this.#head = engine.ledger.cell<OutboxHead>("outbox", { seq: 0, newest: "0", pauses: {}, badTokenUntil: 0 });
  }

  add({ key, to, reply = null, body, life = "result", file }: NewPost): void {
    const seq = this.#nextSeq();
    const post = { ...FRESH, key: key ?? `post:${seq}`, seq, to, reply, body, life };
    this.#put({ ...post, hasFile: file !== undefined, standIn: false });
    if (file) this.#files.put(post.key, file);
  }

  /** Changes a live post in place. */
  revise(key: string, body: Body, life: "live" | "closed" = "live"): void {
    const post = this.#posts.get(key);
    if (!post) return;
    if (!isSameBody(post.body, body)) {
      if (this.#preview?.key === key) this.#preview = null;
      this.#put({ ...post, body, life, shown: false, standIn: false });
    } else if (life !== post.life) this.#put({ ...post, life });
  }

  /** A live post will not change again. */
  release(key: string): void {
    const post = this.#posts.get(key);
    if (post) this.#put({ ...post, life: "closed" });
  }

  /** Shows `body` in a live post when nothing else is due. */
  preview(key: string, body: Body): void {
    this.#preview = { key, body };
  }

  /** Sends a post somewhere else, behind all that is waiting. */
  redirect(post: Post, to: Destination | null): void {
    if (to) this.#put({ ...post, ...FRESH, to, reply: null, seq: this.#nextSeq() });
    else this.drop(post.key);
  }

  drop(key: string): void {
    if (this.#posts.get(key)?.hasFile) this.#files.delete(key);
    this.#posts.delete(key);
  }

  all(): Post[] {
    return this.#posts.all().sort((a, b) => a.seq - b.seq);
  }

  /** Someone acted, perhaps after mending the token. */
  retryToken(): void {
    if (this.#head.value.badTokenUntil > 0) this.#head.update({ badTokenUntil: 0 });
  }

  /** Starts the next call if one is due. Gives the time to be asked again. */
  advance(): number {
    const { now } = this.#engine;
    if (this.#calling) return now + RESUME_AFTER_MS;
    const { pauses: limits, badTokenUntil, newest } = this.#head.value;
    const pauses = badTokenUntil > (limits.all ?? 0) ? { ...limits, all: badTokenUntil } : limits;
    const due = this.#posts.all().filter((post) => !post.shown && !this.#owner.isHeld(post));
    let post = choose(due, pauses, now);
    if (typeof post === "number") return Math.min(post, this.#advancePreview(pauses));
    if (post.reply && now - post.reply.at > REPLY_TRUSTED_MS) {
      this.#apply(post, { kind: "reply-lost" });
      return this.advance();
    }
    const lane = laneOf(post);
    const isFirstTry = lane === "create" && post.to?.kind === "channel" && !post.attempt;
    if (isFirstTry) this.#put((post = { ...post, attempt: newAttempt(post, newest, now) }));
    const request = requestFor(post, this.#owner.scope(), post.hasFile ? this.#files.get(post.key) : undefined, now);
    const { key, seq } = post;
    this.#call(lane, request, (result) => {
      const current = this.#posts.get(key);
      if (current?.seq !== seq) return;
      const verdict = judge(current, request, result, this.#engine.now);
      const surelyUnsent = isFirstTry && result.kind !== "ok" && result.kind !== "unsure";
      if (surelyUnsent) this.#put({ ...current, attempt: null });
      this.#apply(surelyUnsent ? { ...current, attempt: null } : current, verdict);
    });
    return now + RESUME_AFTER_MS;
  }

  #advancePreview(pauses: Pauses): number {
    const preview = this.#preview;
    const post = preview && this.#posts.get(preview.key);
    if (!preview || !post?.shown || post.to?.kind !== "channel" || post.messageId === null) return Infinity;
    if (this.#owner.isHeld(post)) return Infinity;
    const at = openAt("edit", pauses);
    if (at > this.#engine.now) return at;
    this.#preview = null;
    const request = { kind: "edit", channelId: post.to.id, messageId: post.messageId, body: preview.body } as const;
    this.#call("edit", request, (result) => {
      // A refused preview is how a long run learns that its thread is gone.
      const current = this.#posts.get(post.key);
      if (current?.seq !== post.seq || result.kind !== "refused") return;
      const verdict = judge(current, request, result, this.#engine.now);
      if (verdict.kind !== "words-refused") this.#apply(current, verdict);
    });
    return this.#engine.now + RESUME_AFTER_MS;
  }

  #call(lane: Lane, request: DiscordRequest, then: (result: DiscordResult) => void): void {
    this.#engine.afterCommit(() => {
      this.#calling = true;
      this.#host.callDiscord(request, (result) => {
        this.#calling = false;
        this.#engine.step(() => {
          this.#obey(lane, result);
          then(result);
        });
      });
    });
  }

  #obey(lane: Lane, result: DiscordResult): void {
    const { now } = this.#engine;
    if (result.kind === "bad-token" && lane !== "reply") this.#head.update({ badTokenUntil: now + BAD_TOKEN_PAUSE_MS });
    if ((result.kind !== "ok" && result.kind !== "limited") || result.pauseMs <= 0) return;
    const paused = result.kind === "limited" && result.everywhere ? "all" : lane;
    this.#head.update({ pauses: { ...this.#head.value.pauses, [paused]: now + result.pauseMs } });
  }

  #apply(post: Post, verdict: Verdict): void {
    const { now } = this.#engine;
    switch (verdict.kind) {
      case "shown": {
        const { messageId } = verdict;
        if (post.attempt) this.#head.update({ newest: messageId });
        this.#put({ ...post, ...FRESH, messageId, shown: isSameBody(post.body, verdict.body) });
        return this.#owner.onShown(post, messageId);
      }
      case "dm-opened":
        return this.#put({ ...post, ...FRESH, to: { kind: "channel", id: verdict.channelId } });
      case "not-found":
        return this.#put({
          ...post,
          attempt: post.attempt && { ...post.attempt, after: verdict.after, at: verdict.more ? post.attempt.at : now },
        });
      case "wait":
        return;
      case "retry":
        return this.#put({ ...post, failures: post.failures + 1, notBefore: now + backOff(post.failures) });
      case "reply-lost":
        if (post.messageId !== null && post.to?.kind === "channel") return this.#put({ ...post, reply: null });
        return this.redirect(post, post.to);
      case "message-lost":
        return this.redirect(post, post.to);
      case "words-refused": {
        if (post.hasFile) this.#files.delete(post.key);
        const body = { ...post.body, content: notices.refusedPart(verdict.reason).content };
        return this.#put({ ...post, body, hasFile: false, standIn: true, attempt: null });
      }
      case "blocked": {
        this.#owner.onBlocked(post, verdict.obstacle);
        const isUntouched = this.#posts.get(post.key)?.seq === post.seq && !this.#owner.isHeld(post);
        if (isUntouched) this.drop(post.key);
        return;
      }
    }
  }

  #put(post: Post): void {
    if (post.shown && post.life !== "live") this.drop(post.key);
    else this.#posts.put(post.key, post);
  }

  /** From the clock, so that an edge whose storage is new does not reuse the nonces of the one before it. */
  #nextSeq(): number {
    this.#head.update({ seq: Math.max(this.#head.value.seq + 1, this.#engine.now) });
    return this.#head.value.seq;
  }
}
