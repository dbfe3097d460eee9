/** The Gateway object without I/O. The Durable Object and the simulation both run this class. */
import { ChannelType, GatewayOpcodes } from "discord-api-types/v10";
import * as v from "valibot";
import { type Application, LIVE_NONCE_PREFIX } from "../../../protocol/application.ts";
import { clipLine } from "../../../protocol/text.ts";
import { Engine, NEVER, type Platform } from "../../runtime/engine.ts";
import { compareIds, laterId } from "../../runtime/ids.ts";
import type { Cell, Table } from "../../runtime/ledger.ts";
import type { AllowList } from "../access.ts";
import { snowflakeAt, timeOf } from "../api/message.ts";
import type { BotIdentity } from "../api/plain-message.ts";
import { gatewayWarnings } from "../render/problems.ts";
import { Backfills } from "./backfills.ts";
import { type ConnectionPorts, GatewayConnection } from "./connection.ts";
import { ATTEMPTS_BEFORE_GIVING_UP, type Deliver, DeliveryQueue } from "./delivery-queue.ts";
import { AccessHistory } from "./filter.ts";
import { type Dispatch, type GatewayFrame, parseDispatch } from "./frames.ts";
import { GatewayNotices } from "./notices.ts";

/** Discord orders events within a channel, not across channels, so a backfill starts this much earlier. */
const OVERLAP_MS = 60_000;
/** After a lost session, the messages of this long before it are checked for edits and deletions. */
const CHANGES_CHECKED_MS = 60 * 60_000;
/** While no event is stored, the sequence number is saved only this often. A resume then replays ignored events. */
const SAVE_EVERY_MS = 10 * 60_000;
/** The types of channel that hold no messages of their own. */
const TYPES_WITHOUT_MESSAGES = [ChannelType.GuildCategory, ChannelType.GuildForum, ChannelType.GuildMedia];

interface GatewayPorts extends Platform, ConnectionPorts {
  readonly isOn: boolean;
  allowList(ownerId: string | null): AllowList;
  deliver: Deliver;
  /** `isReplay` says that a resumed session replayed it, so Discord may have stopped waiting for its response. */
  handleInteraction(json: unknown, isReplay: boolean): void;
}

const recordSchema = v.object({
  /** Null while the Gateway is turned off. */
  bot: v.nullish(
    v.object({
      id: v.string(),
      ownerId: v.nullable(v.string()),
      tokenHash: v.string(),
      installTag: v.optional(v.string()),
    }),
    null,
  ),
  /** No message from before this id, the time of the first start, is ever fetched. */
  firstId: v.optional(v.string(), "0"),
  /** The id of the newest message that the Gateway has brought. It measures time by Discord's clock, not by ours. */
  watermark: v.optional(v.string(), "0"),
  savedAt: v.optional(v.number(), 0),
});

const guildSchema = v.object({
  botRoleId: v.nullable(v.string()),
  /** Where this server's backfill starts. It is set from a new session's READY until the server's channels arrive. */
  missedAfter: v.nullable(v.string()),
});

export class GatewayCore {
  /** For `tiller doctor --live`, which asks within seconds, so it is not stored. */
  echoedNonce: string | null = null;
  readonly #ports: GatewayPorts;
  readonly #engine: Engine;
  readonly #record: Cell<v.InferOutput<typeof recordSchema>>;
  readonly #guilds: Table<v.InferOutput<typeof guildSchema>>;
  /** The people who have sent the bot a DM. */
  readonly #dmUsers: Table<string>;
  readonly #connection: GatewayConnection;
  readonly #queue: DeliveryQueue;
  readonly #backfills: Backfills;
  readonly #access: AccessHistory;
  readonly #notices: GatewayNotices;
  #newestId = "0";

  constructor(ports: GatewayPorts) {
    const engine = new Engine(ports, () => this.#advance());
    this.#ports = ports;
    this.#engine = engine;
    this.#record = engine.ledger.cell("record", recordSchema);
    this.#guilds = engine.ledger.table("guilds", guildSchema);
    this.#dmUsers = engine.ledger.table("dm-users", v.string());
    this.#connection = new GatewayConnection(engine, ports, (frame, isReplay) => this.#onDispatch(frame, isReplay));
    this.#access = new AccessHistory(engine, () => ports.allowList(this.#record.value.bot?.ownerId ?? null));
    this.#notices = new GatewayNotices(engine, ports.discord);
    this.#backfills = new Backfills(engine, ports.discord, {
      onFetched: (message, isDm) => this.#queue.created(message, isDm),
      onDmFound: (channelId, after) => this.#checkForChanges(channelId, after),
    });
    this.#queue = new DeliveryQueue(
      engine,
      {
        bot: () => this.bot,
        allowedFor: (messageId) => this.allowedFor(messageId),
        isHeld: (item) => this.#backfills.findFor(item) !== undefined,
        explain: (item, why) => this.#notices.explain(item, why),
        // Messages that were written there before the subscription was stored were ignored, so they are fetched.
        onSubscribed: (id, after) => this.#backfills.start({ kind: "channel", id, after }),
        onDm: (userId) => this.#dmUsers.get(userId) ?? this.#dmUsers.put(userId, userId),
      },
      ports.deliver,
    );
  }

  get bot(): BotIdentity {
    return {
      id: this.#record.value.bot?.id ?? "",
      roleIds: this.#guilds.all().flatMap(({ botRoleId }) => botRoleId ?? []),
    };
  }

  get hasContentIntent(): boolean {
    return this.#connection.hasContentIntent;
  }

  allowedFor(messageId: string): AllowList {
    return this.#access.allowedFor(messageId);
  }

  start({ botId, ownerId, hasContentIntent, installTag }: Application, tokenHash: string): void {
    this.#engine.step(() => {
      const { bot } = this.#record.value;
      // What was written while the Gateway was turned off was not meant for pi.
      if (!this.#ports.isOn) return this.#record.update({ bot: null });
      const now = String(snowflakeAt(this.#engine.now));
      this.#record.update({
        bot: { id: botId, ownerId, tokenHash, installTag },
        ...(bot?.id === botId ? {} : { firstId: now, watermark: now }),
      });
      this.#connection.restart(bot?.tokenHash !== tokenHash, hasContentIntent);
    });
  }

  warning(): string | null {
    if (!this.#ports.isOn) return gatewayWarnings.off;
    return this.#engine.step(() => (this.#notices.hasTwin ? gatewayWarnings.twin : this.#connection.warning));
  }

  adopt(threadIds: readonly string[]): void {
    this.#engine.step(() => {
      for (const id of this.#ports.isOn ? threadIds : [])
        this.#queue.subscribe(id, String(snowflakeAt(this.#engine.now)), false);
    });
  }

  subscribe(threadId: string, since: string): void {
    this.#engine.step(() => this.#queue.subscribe(threadId, since));
  }

  showModel(model: string): void {
    this.#engine.step(() => this.#connection.showModel(clipLine(model, 100)));
  }

  alarm(): void {
    this.#engine.alarm();
  }

  #advance(): number {
    if (!this.#ports.isOn || !this.#record.value.bot) return NEVER;
    this.#access.refresh();
    for (const item of this.#queue.waitingMessages())
      if (this.#backfills.giveUpFor(item, ATTEMPTS_BEFORE_GIVING_UP)) this.#notices.explain(item, "backfill-given-up");
    return Math.min(
      this.#connection.advance(),
      this.#backfills.advance(),
      this.#queue.advance(),
      this.#notices.advance(),
    );
  }

  /** `lastId` is that of the channel's newest message, if it is known. */
  #checkForChanges(channelId: string, missedAfter: string, lastId?: string): void {
    const sinceId = String(snowflakeAt(timeOf(missedAfter) - CHANGES_CHECKED_MS));
    if (compareIds(lastId ?? sinceId, sinceId) >= 0)
      this.#queue.changesMissed(channelId, String(snowflakeAt(this.#engine.now)), sinceId);
  }

  #onDispatch(frame: Extract<GatewayFrame, { op: GatewayOpcodes.Dispatch }>, isReplay: boolean): void {
    const engine = this.#engine;
    if (frame.t === "INTERACTION_CREATE") engine.afterCommit(() => this.#ports.handleInteraction(frame.d, isReplay));
    const dispatch = parseDispatch(frame);
    const didStore = dispatch !== null && this.#store(dispatch, frame.s, isReplay);
    if (!didStore && engine.now - this.#record.value.savedAt < SAVE_EVERY_MS) return;
    // The sequence number is saved in the event's own transaction, so a resume can never skip an unstored event.
    this.#connection.saveSeq(frame.s);
    this.#record.update({ watermark: laterId(this.#record.value.watermark, this.#newestId), savedAt: engine.now });
  }

  #store(dispatch: Dispatch, seq: number, isReplay: boolean): boolean {
    const { bot } = this.#record.value;
    switch (dispatch.t) {
      case "READY":
        this.#connection.onReady({ id: dispatch.d.session_id, url: dispatch.d.resume_gateway_url, seq });
        return this.#onNewSession(dispatch.d.guilds);
      case "RESUMED":
        this.#connection.onResumed();
        return false;
      case "GUILD_CREATE":
        return !dispatch.d.unavailable && this.#onGuild(dispatch.d);
      case "MESSAGE_CREATE":
        this.#newestId = laterId(this.#newestId, dispatch.d.id);
        if (String(dispatch.d.nonce).startsWith(LIVE_NONCE_PREFIX)) this.echoedNonce = String(dispatch.d.nonce);
        if (dispatch.d.author.id === bot?.id) this.#notices.onOwnPost(dispatch.d, bot.installTag, bot.ownerId);
        return this.#queue.created(dispatch.d, !dispatch.d.guild_id, !isReplay);
      case "MESSAGE_UPDATE":
        return this.#queue.edited(dispatch.d, !dispatch.d.guild_id);
      case "MESSAGE_DELETE":
        return this.#queue.deleted(dispatch.d.channel_id, dispatch.d.id);
      case "MESSAGE_DELETE_BULK":
        return dispatch.d.ids.map((id) => this.#queue.deleted(dispatch.d.channel_id, id)).includes(true);
      case "THREAD_DELETE":
        return this.#queue.threadDeleted(dispatch.d.id);
    }
  }

  /** A new session does not replay what happened since the last one ended, so that has to be fetched. */
  #onNewSession(guilds: readonly { readonly id: string }[]): true {
    const { watermark, firstId, bot } = this.#record.value;
    const after = laterId(firstId, String(snowflakeAt(timeOf(watermark) - OVERLAP_MS)));
    for (const { id } of guilds) {
      const known = this.#guilds.get(id);
      this.#guilds.put(id, { botRoleId: known?.botRoleId ?? null, missedAfter: known?.missedAfter ?? after });
    }
    const people = new Set([...this.#ports.allowList(bot?.ownerId ?? null).users, ...this.#dmUsers.all()]);
    for (const id of people) this.#backfills.start({ kind: "user", id, after });
    return true;
  }

  /** A server's channels and active threads come with the id of the last message in each. */
  #onGuild({ id, roles, channels, threads }: Extract<Dispatch, { t: "GUILD_CREATE" }>["d"]): true {
    const missedAfter = this.#guilds.get(id)?.missedAfter ?? null;
    const botRoleId = roles.find(({ tags }) => tags?.bot_id === this.#record.value.bot?.id)?.id ?? null;
    this.#guilds.put(id, { botRoleId, missedAfter: null });
    if (missedAfter === null) return true;
    for (const { id: channelId, type, last_message_id: last } of [...threads, ...channels]) {
      const after = laterId(missedAfter, this.#queue.subscribedSince(channelId) ?? "0");
      const hasMissed = last && compareIds(last, after) > 0 && !TYPES_WITHOUT_MESSAGES.includes(type);
      if (hasMissed) this.#backfills.start({ kind: "channel", id: channelId, after });
      // A thread with no message of its own has the id of the message that it was created from.
      this.#checkForChanges(channelId, missedAfter, last ?? channelId);
    }
    return true;
  }
}
