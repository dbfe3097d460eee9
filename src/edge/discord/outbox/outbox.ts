/**
 * Makes Discord show the stored posts: each once, in order, however long that takes. This class is what the views use.
 * It connects the other files of this folder, each of which has one of the outbox's jobs.
 */
import { Engine, NEVER } from "../../runtime/engine.ts";
import type { DiscordClient } from "../api/requests.ts";
import type { MessageBody } from "../render/body.ts";
import type { OutboxProblem } from "../render/problems.ts";
import { applyOutcome, type OutboxOwner, type OutboxParts } from "./apply-outcome.ts";
import { type PostFile, PostFiles } from "./files.ts";
import { DEFAULT_LANE, Lanes } from "./lanes.ts";
import { outcomeOf } from "./outcome.ts";
import { bucketOf, newAttempt, nextPost, REPLY_TRUSTED_MS, requestFor } from "./plan.ts";
import { type Destination, isPendingResult, type NewPost, type Post, Posts } from "./post.ts";
import { Previews } from "./previews.ts";

export class Outbox {
  readonly files: PostFiles;
  readonly #posts: Posts;
  readonly #lanes: Lanes;
  readonly #previews = new Previews();
  readonly #parts: OutboxParts;

  constructor(engine: Engine, discord: DiscordClient, owner: OutboxOwner) {
    this.files = new PostFiles(engine.ledger);
    this.#posts = new Posts(engine, this.files, (key) => this.#previews.delete(key));
    this.#lanes = new Lanes(engine, discord);
    this.#parts = { engine, owner, posts: this.#posts, files: this.files, lanes: this.#lanes };
  }

  /** Returns the post's key. If a post with that key exists, it is replaced, even if Discord does not show it yet. */
  add(post: NewPost): string {
    return this.#posts.add(post).key;
  }

  get(key: string): Post | undefined {
    return this.#posts.get(key);
  }

  /** Whether no post has been added since this one. */
  isLatest({ seq }: Post): boolean {
    return this.#posts.latestSeq === seq;
  }

  /** Oldest first. */
  all(): Post[] {
    return this.#posts.all().sort((a, b) => a.seq - b.seq);
  }

  /** Changes a post in place, and can attach a file as it becomes a result. Does nothing if there is no such post. */
  edit(key: string, body: MessageBody, lifecycle: Post["lifecycle"] = "live", file?: PostFile): void {
    this.#posts.edit(key, body, lifecycle, file);
  }

  /** The post will not change again, so its row is deleted once Discord shows it. */
  close(key: string): void {
    const post = this.get(key);
    if (post) this.#posts.put({ ...post, lifecycle: isPendingResult(post) ? "result" : "closed" });
  }

  /** Shows `body` in a live post when no other call is due. */
  preview(key: string, body: MessageBody): void {
    this.#previews.set(key, body);
  }

  /** Posts it anew at that destination, behind all waiting posts. With no destination it is dropped. */
  redirect(post: Post, to: Destination | null): void {
    this.#posts.redirect(post, to);
  }

  drop(key: string): void {
    this.#posts.drop(key);
  }

  /** The call that carried an interaction's response has ended, so that response can now be edited, or never will be. */
  onCallback(token: string, wasAccepted: boolean): void {
    const waiting = this.#posts.all().filter(({ reply, messageId }) => reply?.token === token && messageId === null);
    for (const post of waiting) {
      if (wasAccepted) this.#posts.put({ ...post, notBefore: 0 });
      else applyOutcome(this.#parts, post, { kind: "reply-lost" });
    }
  }

  /** Discord shows every post that is not held. */
  get isFlushed(): boolean {
    return this.#due().length === 0;
  }

  get hasCallInFlight(): boolean {
    return this.#lanes.busy.size > 0;
  }

  /** Ends the pause that follows a refused token, which someone may have replaced by now. */
  retryToken(): void {
    this.#lanes.pauses.endTokenPause();
  }

  /** Why posts are not reaching Discord, or null if they are. */
  get problem(): OutboxProblem | null {
    const isFailing = ({ failures, reply }: Post): boolean => failures > 2 && !reply;
    return this.#lanes.pauses.problem ?? (this.#posts.all().some(isFailing) ? "failing" : null);
  }

  /** Starts the calls that are due. Returns the next wake-up time. */
  advance(): number {
    const lanes = new Set([DEFAULT_LANE, ...this.#lanes.busy, ...this.#due().map((post) => this.#laneOf(post))]);
    return Math.min(...[...lanes].map((lane) => this.#advanceLane(lane)));
  }

  #due(): Post[] {
    return this.#posts.all().filter((post) => !post.shown && !this.#parts.owner.isHeld(post));
  }

  #laneOf(post: Post): string {
    return this.#parts.owner.laneOf?.(post) ?? DEFAULT_LANE;
  }

  #advanceLane(lane: string): number {
    const { engine, owner } = this.#parts;
    const due = this.#due().filter((post) => this.#laneOf(post) === lane);
    // With no post due, the call is a preview, which a restart may lose. It is not worth an alarm.
    if (this.#lanes.busy.has(lane)) return due.length > 0 ? this.#awaitResult() : NEVER;
    const next = nextPost(due, this.#lanes.pauses.of(lane), engine.now, (post) => owner.isReceipt?.(post) ?? false);
    if (typeof next === "number")
      return lane === DEFAULT_LANE ? Math.min(next, this.#previews.sendNext(this.#parts)) : next;
    if (next.reply && engine.now - next.reply.at > REPLY_TRUSTED_MS) {
      applyOutcome(this.#parts, next, { kind: "reply-lost" });
      return this.#advanceLane(lane);
    }
    this.#send(lane, next);
    return this.#awaitResult();
  }

  /** Returns the wake-up time for a lane that has a call in flight. */
  #awaitResult(): number {
    const { engine } = this.#parts;
    engine.ledger.expectAnother();
    return engine.resumeAt;
  }

  /** A create is stored as an attempt before it is sent, in case Discord acts on it and its response is lost. */
  #send(lane: string, due: Post): void {
    const { engine, owner, posts } = this.#parts;
    const bucket = bucketOf(due);
    const isFirstTry = bucket === "create" && due.to?.kind === "channel" && !due.attempt;
    const post = isFirstTry ? { ...due, attempt: newAttempt(due, posts.newestMessageId, engine.now) } : due;
    if (isFirstTry) posts.put(post);
    const upload = post.file ? this.files.toUpload(post.file) : undefined;
    const request = requestFor(post, owner.noncePrefix(), upload, engine.now);
    this.#lanes.call(lane, bucket, request, (result) => {
      const current = posts.reload(post);
      if (!current) return;
      const outcome = outcomeOf(current, request, result, engine.now);
      const wasNotCreated = isFirstTry && result.kind !== "ok" && result.kind !== "unsure";
      const updated = wasNotCreated ? { ...current, attempt: null } : current;
      if (wasNotCreated) posts.put(updated);
      applyOutcome(this.#parts, updated, outcome);
    });
  }
}
