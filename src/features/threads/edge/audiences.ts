/** Whether each thread is public or private. For one that people began, Discord is asked once, when that first matters. */
import { ChannelType } from "discord-api-types/v10";
import * as v from "valibot";
import type { ThreadSummary } from "../../../edge/conversation/summary.ts";
import type { DiscordRequest, DiscordResult } from "../../../edge/discord/api/requests.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { logError } from "../../../edge/runtime/calls.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { withTimeout } from "../../../edge/runtime/timeouts.ts";

/** The lookups share Discord's rate limit with the bot's posts. */
const CONCURRENT_LOOKUPS = 3;
const WAIT_MS = 1_000;
/** A thread that the bot may not look at counts as private, until this long after it was refused. */
const REFUSAL_KEPT_MS = 24 * 60 * 60_000;

const PUBLIC_TYPES: readonly number[] = [ChannelType.PublicThread, ChannelType.AnnouncementThread];
const channelSchema = v.object({ type: v.number(), parent_id: v.nullish(v.string(), null) });

const audienceSchema = v.object({
  parentId: v.nullable(v.string()),
  isPublic: v.boolean(),
  expiresAt: v.optional(v.number()),
});
type Audience = v.InferOutput<typeof audienceSchema>;

export class Audiences extends HubPart {
  static readonly id = "audiences";
  readonly #hub: FeatureHub;
  readonly #rows: Table<Audience>;
  readonly #waiting = new Map<string, ThreadSummary>();
  readonly #loops = new Set<Promise<void>>();

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.#rows = hub.engine.ledger.table("audiences", audienceSchema);
  }

  /** Returns undefined while Discord has yet to be asked. */
  find({ threadId, parentId, privateTo, isOpenedByBot }: ThreadSummary): Audience | undefined {
    if (privateTo !== null) return { parentId: null, isPublic: false };
    if (isOpenedByBot && parentId !== null) return { parentId, isPublic: true };
    const known = this.#rows.get(threadId);
    return (known?.expiresAt ?? Infinity) > this.#hub.engine.now ? known : undefined;
  }

  /** Asks about those that are not known, in their order. If that takes long, it goes on after this has resolved. */
  async learn(threads: readonly ThreadSummary[]): Promise<void> {
    for (const thread of threads) if (!this.find(thread)) this.#waiting.set(thread.threadId, thread);
    while (this.#waiting.size > 0 && this.#loops.size < CONCURRENT_LOOKUPS) {
      const loop: Promise<void> = this.#lookUpWaiting()
        .catch(logError)
        .finally(() => this.#loops.delete(loop));
      this.#loops.add(loop);
    }
    await withTimeout(Promise.all(this.#loops), WAIT_MS);
  }

  /** Resolves with null if Discord does not answer. */
  async isMember(threadId: string, userId: string): Promise<boolean | null> {
    const { kind } = await this.#call({ kind: "thread-member", channelId: threadId, userId });
    return kind === "ok" || (kind === "refused" ? false : null);
  }

  override onThreadDeleted(threadId: string): void {
    this.#rows.delete(threadId);
  }

  async #lookUpWaiting(): Promise<void> {
    const { engine } = this.#hub;
    for (const { threadId, parentId } of this.#waiting.values()) {
      this.#waiting.delete(threadId);
      const result = await this.#call({ kind: "channel", channelId: threadId });
      // The next search asks again for all that are left.
      if (result.kind !== "ok" && result.kind !== "refused") return this.#waiting.clear();
      const channel = result.kind === "ok" && v.parse(channelSchema, result.json);
      const audience = channel
        ? { parentId: channel.parent_id, isPublic: PUBLIC_TYPES.includes(channel.type) }
        : { parentId, isPublic: false, expiresAt: engine.now + REFUSAL_KEPT_MS };
      engine.step(() => this.#rows.put(threadId, audience));
    }
  }

  #call(request: DiscordRequest): Promise<DiscordResult> {
    return new Promise((resolve) => this.#hub.view.discord.call(request, resolve));
  }
}
