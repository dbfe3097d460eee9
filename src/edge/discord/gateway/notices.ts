/** What the Gateway itself posts: why a message has not reached its Thread, and that the bot runs twice. */
import * as v from "valibot";
import type { Engine } from "../../runtime/engine.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { DiscordMessage } from "../api/message.ts";
import type { DiscordClient } from "../api/requests.ts";
import { Outbox } from "../outbox/outbox.ts";
import { normalMessage, quietMessage, withMention } from "../render/body.ts";
import { gatewayWarnings } from "../render/problems.ts";
import type { QueueItem } from "./delivery-queue.ts";

/** The other installation counts as running for this long after its last post. */
const TWIN_MS = 60 * 60_000;

const DELAYS = {
  backfill:
    "-# This message is stored, but delayed: Discord is not returning the messages before it, which pi must read first.",
  delivery: "-# This message is stored, but delayed: the edge cannot pass it to its thread yet, and keeps trying.",
} as const;

const LOSSES = {
  "backfill-given-up":
    "Discord would not return what was written here while the bot was disconnected. Send again any earlier message that has no reaction.",
  create: "This message could not be passed to pi. Unless it has a reaction, send it again.",
  change: "An edit or a deletion here may not have reached pi. Send any correction as a new message.",
} as const;

export class GatewayNotices {
  readonly #engine: Engine;
  readonly #outbox: Outbox;
  readonly #state: Cell<{ readonly twinSeenAt: number }>;

  constructor(engine: Engine, discord: DiscordClient) {
    this.#engine = engine;
    this.#state = engine.ledger.cell("twin", v.object({ twinSeenAt: v.optional(v.number(), 0) }));
    this.#outbox = new Outbox(engine, discord, {
      noncePrefix: () => "gateway",
      isHeld: () => false,
      laneOf: ({ to }) => (to && "id" in to ? `${to.id} ` : ""),
      onShown(): void {},
      onFailed(): void {},
    });
  }

  get hasTwin(): boolean {
    return this.#engine.now - this.#state.value.twinSeenAt < TWIN_MS;
  }

  explain(item: QueueItem, why: keyof typeof DELAYS | "given-up" | "backfill-given-up"): void {
    const to = { kind: "channel", id: item.channelId } as const;
    const replyTo = "message" in item ? item.messageId : undefined;
    if (why === "backfill" || why === "delivery")
      return void this.#outbox.add({ to, body: { ...quietMessage(DELAYS[why]), replyTo } });
    const body = {
      ...normalMessage(LOSSES[why !== "given-up" ? why : item.kind === "create" ? "create" : "change"]),
      replyTo,
    };
    this.#outbox.add({ to, body: "message" in item ? withMention(item.message.author.id, body) : body });
  }

  /** Discord sends the bot its own posts with their nonces, each of which ends in the tag of the installation that made it. */
  onOwnPost({ nonce, channel_id: id }: DiscordMessage, installTag: string | undefined, ownerId: string | null): void {
    const tag = /-(\w\w)$/.exec(String(nonce))?.[1];
    if (!tag || !installTag || tag === installTag || this.hasTwin) return;
    this.#state.update({ twinSeenAt: this.#engine.now });
    const body = normalMessage(`⚠ ${gatewayWarnings.twin}`);
    this.#outbox.add({ to: { kind: "channel", id }, body: ownerId === null ? body : withMention(ownerId, body) });
  }

  advance(): number {
    return this.#outbox.advance();
  }
}
