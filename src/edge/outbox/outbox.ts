/** Makes Discord show what is stored here: once, in order, one call at a time, for as long as that takes. */
import type { DiscordRequest, DiscordResult, Upload } from "../discord/requests.ts";
import { backOff, type Engine, type Host, RESUME_AFTER_MS } from "../engine.ts";
import { type Body, isSameBody } from "../render/body.ts";
import { ECHO_LIMIT, notices, type stalls } from "../render/notices.ts";
import type { Cell, Table } from "../storage/ledger.ts";
import { choose, type Lane, laneOf, newAttempt, openAt, type Pauses, REPLY_TRUSTED_MS, requestFor } from "./plan.ts";
import type { Destination, Obstacle, Post, PostFile, Reply } from "./post.ts";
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
  /** Its pieces must have been stashed. */
  readonly file?: PostFile | undefined;
  readonly delayMs?: number;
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
  readonly #files: Table<string>;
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

  /** Gives the post's key. A key that is in use replaces its post, with whatever that had yet to show. */
  add({ key, to, reply = null, body, life = "result", file, delayMs = 0 }: NewPost): string {
    const seq = this.#nextSeq();
    const post = { ...FRESH, key: key ?? `post:${seq}`, seq, to, reply, body, life };
    this.#put({ ...post, file: file ?? null, refused: null, notBefore: this.#engine.now + delayMs });
    return post.key;
  }

  stash(fileKey: string, piece: number, data: string): void {
    this.#files.put(`${fileKey}:${piece}`, data);
  }

  /** For a file that no post will carry. */
  unstash(file: Pick<PostFile, "key" | "pieces"> | null): void {
    for (let piece = 0; file && piece < file.pieces; piece++) this.#files.delete(`${file.key}:${piece}`);
  }

  get(key: string): Post | undefined {
    return this.#posts.get(key);
  }

  /** Changes a live post in place. */
  revise(key: string, body: Body, life: "live" | "closed" = "live"): void {
    const post = this.#posts.get(key);
    if (!post) return;
    if (!isSameBody(post.refused ?? post.body, body)) {
      if (this.#preview?.key === key) this.#preview = null;
      this.#put({ ...post, body, life, shown: false, refused: null });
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
    this.unstash(this.#posts.get(key)?.file ?? null);
    this.#posts.delete(key);
  }

  all(): Post[] {
    return this.#posts.all().sort((a, b) => a.seq - b.seq);
  }

  /** Discord shows all that it can be given. */
  get isSettled(): boolean {
    return this.#posts.all().every((post) => post.shown || this.#owner.isHeld(post));
  }

  /** Someone acted, perhaps after mending the token. */
  retryToken(): void {
    if (this.#head.value.badTokenUntil > this.#engine.now) this.#head.update({ badTokenUntil: this.#engine.now });
  }

  /** Why posts are not getting through, if they are not. */
  get stall(): keyof typeof stalls | null {
    const { badTokenUntil, pauses } = this.#head.value;
    if (badTokenUntil > 0) return "token";
    if ((pauses.all ?? 0) > this.#engine.now) return "limited";
    return this.#posts.all().some(({ failures, reply }) => failures > 2 && !reply) ? "failing" : null;
  }

  /** Sends someone text that is too long to be quoted in a message. */
  giveBack(userId: string, key: string, text: string): void {
    if (text.length <= ECHO_LIMIT / 2) return;
    this.stash(key, 0, text);
    const file = { key, pieces: 1, name: "message.txt", encoding: "utf8", instead: notices.wholeText.content } as const;
    this.add({ to: { kind: "user", id: userId }, body: notices.wholeText, file });
  }

  /** Starts the next call if one is due. Gives the time to be asked again. */
  advance(): number {
    const { now } = this.#engine;
    if (this.#calling) return now + RESUME_AFTER_MS;
    const { pauses: limits, badTokenUntil, newest } = this.#head.value;
    const pauses = { ...limits, token: badTokenUntil };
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
    const request = requestFor(post, this.#owner.scope(), this.#upload(post.file), now);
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
    // No preview may stand in line before another thread's result. It gets its next chance at the next step.
    if (this.#owner.isHeld(post) || this.#host.isCrowded?.()) return Infinity;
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
    if (result.kind === "ok" && lane !== "reply" && this.#head.value.badTokenUntil > 0)
      this.#head.update({ badTokenUntil: 0 });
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
        return this.#put({
          ...post,
          body: notices.refusedWords(post.body, verdict.reason),
          refused: post.body,
          attempt: null,
        });
      }
      case "file-refused": {
        this.unstash(post.file);
        const body = { ...post.body, content: post.file?.instead ?? post.body.content };
        return this.#put({ ...post, body, file: null, attempt: null });
      }
      case "blocked": {
        this.#owner.onBlocked(post, verdict.obstacle);
        const isUntouched = this.#posts.get(post.key)?.seq === post.seq && !this.#owner.isHeld(post);
        if (isUntouched) this.drop(post.key);
        return;
      }
    }
  }

  #upload(file: PostFile | null): Upload | undefined {
    if (!file) return undefined;
    const data = Array.from({ length: file.pieces }, (_, piece) => this.#files.get(`${file.key}:${piece}`)).join("");
    return { name: file.name, encoding: file.encoding, data };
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
