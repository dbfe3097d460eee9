/** Makes Discord show the stored posts: each once, in order, one call at a time in each lane, however long that takes. */
import * as v from "valibot";
import type { CommandReply } from "../../conversation/message.ts";
import type { PostFailure } from "../../conversation/state/channel.ts";
import { type Engine, NEVER, RESUME_AFTER_MS } from "../../runtime/engine.ts";
import type { Cell, Table } from "../../runtime/ledger.ts";
import { backoffMs } from "../../runtime/retrying-call.ts";
import type { DiscordClient, DiscordRequest, DiscordResult, Upload } from "../api/requests.ts";
import { isSameBody, type MessageBody } from "../render/body.ts";
import { POST_DELAYED, renderContentRefused } from "../render/post-failures.ts";
import type { OutboxProblem } from "../render/warnings.ts";
import { outcomeOf, type PostOutcome } from "./outcome.ts";
import {
  type Bucket,
  bucketOf,
  newAttempt,
  nextPost,
  pausedUntil,
  type Pauses,
  REPLY_TRUSTED_MS,
  requestFor,
} from "./plan.ts";
import { type Destination, type Post, type PostFile, postSchema } from "./post.ts";

/** Discord bans an address after many 401s, so a refused token is tried only this often, or when someone acts. */
const BAD_TOKEN_PAUSE_MS = 60 * 60_000;

const DEFAULT_LANE = "";

/** A failing create is explained after about 8 s, and one that was passed is given up after about half an hour. */
const FAILURES = { explained: 6, givenUp: 36 } as const;
/** Discord has answered an interaction's callback by then, or has given up on it. */
const CALLBACK_MS = 3_500;
const NOTICE_PREFIX = "delay:";

export interface OutboxOwner {
  /** Keeps this outbox's nonces distinct from those of all others. At most 13 characters. */
  noncePrefix(): string;
  /** A held post is kept, and not tried. */
  isHeld(post: Post): boolean;
  /** Receipts give way to other posts when many of them wait. */
  isReceipt?(post: Post): boolean;
  /** Each lane has one call at a time, and its own rate limits. The default lane, "", also sends the previews. */
  laneOf?(post: Post): string;
  /** Where to say that Discord keeps failing to create this post. */
  whereToExplain?(post: Post): Pick<NewPost, "to" | "reply"> | null;
  onShown(post: Post, messageId: string): void;
  /** The post is dropped afterwards, unless it is now held or has been redirected. */
  onFailed(post: Post, failure: PostFailure): void;
}

export interface NewPost {
  /** Needed only to edit the post later. */
  readonly key?: string;
  readonly to: Destination | null;
  readonly reply?: CommandReply | null;
  readonly body: MessageBody;
  readonly lifecycle?: Post["lifecycle"];
  /** Its pieces must have been given to `storePiece`. */
  readonly file?: PostFile | undefined;
  readonly delayMs?: number;
}

const stateSchema = v.object({
  seq: v.optional(v.number(), 0),
  /** The id of the last message that this outbox created. */
  newest: v.optional(v.string(), "0"),
  /** Until when each rate-limit bucket, or "all" of them, must not be used. */
  pauses: v.optional(v.record(v.string(), v.number()), {}),
  /** 0 unless Discord refused the token at the last call. */
  badTokenUntil: v.optional(v.number(), 0),
});

const UNSENT = { messageId: null, attempt: null, shown: false, failures: 0, notBefore: 0, delay: undefined } as const;

export class Outbox {
  readonly #engine: Engine;
  readonly #discord: DiscordClient;
  readonly #owner: OutboxOwner;
  readonly #posts: Table<Post>;
  readonly #pieces: Table<string>;
  readonly #state: Cell<v.InferOutput<typeof stateSchema>>;
  /** The lanes that have a call in flight. */
  readonly #calling = new Set<string>();
  /** By their posts' keys. They are never stored, because a preview may be lost. */
  readonly #previews = new Map<string, MessageBody>();

  constructor(engine: Engine, discord: DiscordClient, owner: OutboxOwner) {
    this.#engine = engine;
    this.#discord = discord;
    this.#owner = owner;
    this.#posts = engine.ledger.table("posts", postSchema);
    this.#pieces = engine.ledger.table("files", v.string());
    this.#state = engine.ledger.cell("outbox", stateSchema);
  }

  /** Returns the post's key. If a post with that key exists, it is replaced, even if Discord does not show it yet. */
  add({ key, to, reply = null, body, lifecycle = "result", file, delayMs = 0 }: NewPost): string {
    const seq = this.#nextSeq();
    const post = { ...UNSENT, key: key ?? `post:${seq}`, seq, to, reply, body, lifecycle };
    const notBefore = reply?.awaitsCallback ? reply.at + CALLBACK_MS : this.#engine.now + delayMs;
    this.#put({ ...post, file: file ?? null, refused: null, notBefore });
    return post.key;
  }

  storePiece(fileKey: string, piece: number, data: string): void {
    this.#pieces.put(`${fileKey}:${piece}`, data);
  }

  /** Stores a text file as a single piece, and returns it in the form that `add` takes. */
  storeTextFile(key: string, text: string, { name, fallback }: Pick<PostFile, "name" | "fallback">): PostFile {
    this.storePiece(key, 0, text);
    return { key, pieces: 1, encoding: "utf8", name, fallback };
  }

  /** The outbox deletes a post's file itself. This is for a file that no post will carry. */
  deletePieces(file: Pick<PostFile, "key" | "pieces"> | null): void {
    for (let piece = 0; file && piece < file.pieces; piece++) this.#pieces.delete(`${file.key}:${piece}`);
  }

  get(key: string): Post | undefined {
    return this.#posts.get(key);
  }

  all(): Post[] {
    return this.#posts.all().sort((a, b) => a.seq - b.seq);
  }

  /** Changes a live post in place. Does nothing if there is no such post. */
  edit(key: string, body: MessageBody, lifecycle: "live" | "closed" = "live"): void {
    const post = this.#posts.get(key);
    if (!post) return;
    if (!isSameBody(post.refused ?? post.body, body)) {
      this.#previews.delete(key);
      this.#put({ ...post, body, lifecycle, shown: false, refused: null });
    } else if (lifecycle !== post.lifecycle) this.#put({ ...post, lifecycle });
  }

  /** The live post will not change again, so its row is deleted once Discord shows it. */
  close(key: string): void {
    const post = this.#posts.get(key);
    if (post) this.#put({ ...post, lifecycle: "closed" });
  }

  /** Shows `body` in a live post when no other call is due. */
  preview(key: string, body: MessageBody): void {
    this.#previews.set(key, body);
  }

  /** Posts it anew at that destination, behind all waiting posts. With no destination it is dropped. */
  redirect(post: Post, to: Destination | null): void {
    if (to) this.#put({ ...post, ...UNSENT, to, reply: null, seq: this.#nextSeq() });
    else this.drop(post.key);
  }

  drop(key: string): void {
    this.deletePieces(this.#posts.get(key)?.file ?? null);
    this.#posts.delete(key);
    this.#previews.delete(key);
  }

  /** An interaction's response can now be edited, or never will be. */
  onCallback(token: string, wasAccepted: boolean): void {
    for (const post of this.#posts
      .all()
      .filter(({ reply, messageId }) => reply?.token === token && messageId === null)) {
      if (wasAccepted) this.#put({ ...post, notBefore: 0 });
      else this.#apply(post, { kind: "reply-lost" });
    }
  }

  /** Discord shows every post that is not held. */
  get isFlushed(): boolean {
    return this.#posts.all().every((post) => post.shown || this.#owner.isHeld(post));
  }

  get hasCallInFlight(): boolean {
    return this.#calling.size > 0;
  }

  /** Ends the pause that follows a refused token, which someone may have replaced by now. */
  retryToken(): void {
    if (this.#state.value.badTokenUntil > this.#engine.now) this.#state.update({ badTokenUntil: this.#engine.now });
  }

  /** Why posts are not reaching Discord, or null if they are. */
  get problem(): OutboxProblem | null {
    const { badTokenUntil, pauses } = this.#state.value;
    if (badTokenUntil > 0) return "badToken";
    if ((pauses.all ?? 0) > this.#engine.now) return "rateLimited";
    return this.#posts.all().some(({ failures, reply }) => failures > 2 && !reply) ? "failing" : null;
  }

  /** Starts the calls that are due. Returns the next wake-up time. */
  advance(): number {
    const due = this.#posts.all().filter((post) => !post.shown && !this.#owner.isHeld(post));
    const others = due.map((post) => this.#laneOf(post));
    return Math.min(
      ...[...new Set([DEFAULT_LANE, ...this.#calling, ...others])].map((lane) => this.#advanceLane(lane)),
    );
  }

  #laneOf(post: Post): string {
    return this.#owner.laneOf?.(post) ?? DEFAULT_LANE;
  }

  #advanceLane(lane: string): number {
    const { now } = this.#engine;
    const due = this.#posts
      .all()
      .filter((post) => !post.shown && !this.#owner.isHeld(post) && this.#laneOf(post) === lane);
    // With no post due, the call is a preview, which a restart may lose. It is not worth an alarm.
    if (this.#calling.has(lane)) return due.length > 0 ? now + RESUME_AFTER_MS : NEVER;
    const { pauses: rateLimits, badTokenUntil, newest } = this.#state.value;
    const own = Object.entries(rateLimits).filter(([name]) => name.startsWith(lane));
    const pauses = {
      ...Object.fromEntries(own.map(([name, until]) => [name.slice(lane.length), until])),
      all: rateLimits.all ?? 0,
      token: badTokenUntil,
    };
    let post = nextPost(due, pauses, now, (each) => this.#owner.isReceipt?.(each) ?? false);
    if (typeof post === "number") return lane === DEFAULT_LANE ? Math.min(post, this.#advancePreview(pauses)) : post;
    if (post.reply && now - post.reply.at > REPLY_TRUSTED_MS) {
      this.#apply(post, { kind: "reply-lost" });
      return this.#advanceLane(lane);
    }
    const bucket = bucketOf(post);
    const isFirstTry = bucket === "create" && post.to?.kind === "channel" && !post.attempt;
    if (isFirstTry) this.#put((post = { ...post, attempt: newAttempt(post, newest, now) }));
    const request = requestFor(post, this.#owner.noncePrefix(), this.#upload(post.file), now);
    const { key, seq } = post;
    this.#call(lane, bucket, request, (result) => {
      const current = this.#posts.get(key);
      if (current?.seq !== seq) return;
      const outcome = outcomeOf(current, request, result, this.#engine.now);
      const wasNotCreated = isFirstTry && result.kind !== "ok" && result.kind !== "unsure";
      if (wasNotCreated) this.#put({ ...current, attempt: null });
      this.#apply(wasNotCreated ? { ...current, attempt: null } : current, outcome);
    });
    return now + RESUME_AFTER_MS;
  }

  #advancePreview(pauses: Pauses): number {
    const [key, body] = [...this.#previews].find(([each]) => this.#posts.get(each)?.shown) ?? [];
    const post = key === undefined ? undefined : this.#posts.get(key);
    if (!body || !post || post.to?.kind !== "channel" || post.messageId === null) return NEVER;
    // A preview must not delay another thread's result. It gets another chance at the next step.
    if (this.#owner.isHeld(post) || this.#discord.isCongested?.()) return NEVER;
    const at = pausedUntil("edit", pauses);
    if (at > this.#engine.now) return at;
    this.#previews.delete(post.key);
    const request = { kind: "edit", channelId: post.to.id, messageId: post.messageId, body } as const;
    this.#call(DEFAULT_LANE, "edit", request, (result) => {
      // During a long run, a refused preview may be the only sign that the thread was deleted.
      const current = this.#posts.get(post.key);
      if (current?.seq !== post.seq || result.kind !== "refused") return;
      const outcome = outcomeOf(current, request, result, this.#engine.now);
      if (outcome.kind !== "content-refused") this.#apply(current, outcome);
    });
    return NEVER;
  }

  #call(lane: string, bucket: Bucket, request: DiscordRequest, onResult: (result: DiscordResult) => void): void {
    this.#engine.afterCommit(() => {
      this.#calling.add(lane);
      this.#discord.call(request, (result) => {
        this.#calling.delete(lane);
        this.#engine.step(() => {
          this.#updatePauses(lane, bucket, result);
          onResult(result);
        });
      });
    });
  }

  #updatePauses(lane: string, bucket: Bucket, result: DiscordResult): void {
    const { now } = this.#engine;
    if (result.kind === "bad-token" && bucket !== "reply")
      this.#state.update({ badTokenUntil: now + BAD_TOKEN_PAUSE_MS });
    if (result.kind === "ok" && bucket !== "reply" && this.#state.value.badTokenUntil > 0)
      this.#state.update({ badTokenUntil: 0 });
    if ((result.kind !== "ok" && result.kind !== "limited") || result.pauseMs <= 0) return;
    const paused = result.kind === "limited" && result.isGlobal ? "all" : lane + bucket;
    const current = Object.entries(this.#state.value.pauses).filter(([, until]) => until > now);
    this.#state.update({ pauses: { ...Object.fromEntries(current), [paused]: now + result.pauseMs } });
  }

  #apply(post: Post, outcome: PostOutcome): void {
    const { now } = this.#engine;
    switch (outcome.kind) {
      case "shown": {
        const { messageId } = outcome;
        if (post.attempt) this.#state.update({ newest: messageId });
        this.#put({ ...post, ...UNSENT, messageId, shown: isSameBody(post.body, outcome.body) });
        const delayed = post.delay === "notice" ? this.#posts.get(post.key.slice(NOTICE_PREFIX.length)) : undefined;
        if (delayed?.delay === "explained") this.#put({ ...delayed, delay: "confirmed" });
        if (post.delay === "explained") this.drop(NOTICE_PREFIX + post.key);
        return this.#owner.onShown(post, messageId);
      }
      case "dm-opened":
        return this.#put({ ...post, ...UNSENT, to: { kind: "channel", id: outcome.channelId } });
      case "not-found":
        return this.#put({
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
        return this.#retry({ ...post, failures: post.failures + 1, notBefore: now + backoffMs(post.failures) });
      case "reply-lost":
        if (post.messageId !== null && post.to?.kind === "channel") return this.#put({ ...post, reply: null });
        return this.redirect(post, post.to);
      case "message-lost":
        return this.redirect(post, post.to);
      case "content-refused":
        return this.#put({
          ...post,
          body: renderContentRefused(post.body, outcome.reason),
          refused: post.body,
          attempt: null,
        });
      case "file-refused": {
        this.deletePieces(post.file);
        const body = { ...post.body, content: post.file?.fallback ?? post.body.content };
        return this.#put({ ...post, body, file: null, attempt: null });
      }
      case "failed": {
        this.#owner.onFailed(post, outcome.failure);
        const isUntouched = this.#posts.get(post.key)?.seq === post.seq && !this.#owner.isHeld(post);
        if (isUntouched) this.drop(post.key);
        return;
      }
    }
  }

  #retry(post: Post): void {
    const { key, to, delay, failures } = post;
    if (delay === "passed" && failures >= FAILURES.givenUp) {
      if (post.refused) return this.drop(key);
      this.deletePieces(post.file);
      return this.#apply({ ...post, file: null, failures: 0 }, { kind: "content-refused", reason: "it kept failing" });
    }
    if (delay === "confirmed" && to?.kind === "channel") return this.#put({ ...post, delay: "passed" });
    const isDue = !delay && failures >= FAILURES.explained && bucketOf(post) === "create";
    const place = isDue ? this.#owner.whereToExplain?.(post) : null;
    this.#put(place ? { ...post, delay: "explained" } : post);
    const notice = place && this.#posts.get(this.add({ ...place, key: NOTICE_PREFIX + key, body: POST_DELAYED }));
    if (notice) this.#put({ ...notice, delay: "notice" });
  }

  #upload(file: PostFile | null): Upload | undefined {
    if (!file) return undefined;
    const data = Array.from({ length: file.pieces }, (_, piece) => this.#pieces.get(`${file.key}:${piece}`)).join("");
    return { name: file.name, encoding: file.encoding, data };
  }

  #put(post: Post): void {
    if (post.shown && post.lifecycle !== "live") this.drop(post.key);
    else this.#posts.put(post.key, post);
  }

  /** The number comes from the clock, so that an edge with new storage does not reuse the nonces of an earlier one. */
  #nextSeq(): number {
    this.#state.update({ seq: Math.max(this.#state.value.seq + 1, this.#engine.now) });
    return this.#state.value.seq;
  }
}
