/** The Gateway object without its I/O. The Durable Object and the simulation both run this. */
import { clipLine } from "../../protocol/text.ts";
import type { Allowed } from "../access/rule.ts";
import type { Application } from "../../protocol/application.ts";
import { compareIds, laterId, snowflakeAt, timeOf } from "../discord/requests.ts";
import { Engine, NEVER } from "../engine.ts";
import { missing } from "../render/notices.ts";
import type { Cell, Table } from "../storage/ledger.ts";
import { Connection, type ConnectionHost } from "./connection.ts";
import { type Dispatch, type GatewayFrame, parseDispatch } from "./frames.ts";
import { Gaps } from "./gaps.ts";
import { type Deliver, Relay } from "./relay.ts";
import type { Bot } from "./sift.ts";

/** Discord orders events within a channel, not across channels, so catching up starts this much earlier. */
const OVERLAP_MS = 60_000;
/** While there is only chatter, our place is saved this rarely. A resume from an older place replays more of it. */
const SAVE_EVERY_MS = 10 * 60_000;
const [CATEGORY, FORUM, MEDIA] = [4, 15, 16];

export interface GatewayHost extends ConnectionHost {
  readonly isOn: boolean;
  allowed(ownerId: string | null): Allowed;
  deliver: Deliver;
  /** `isReplay`: it comes with a resume, and Discord may have stopped waiting for its answer. */
  interact(interaction: unknown, isReplay: boolean): void;
}

interface Head {
  readonly bot: { readonly id: string; readonly ownerId: string | null; readonly tokenHash: string } | null;
  /** Nothing from before the first start is fetched. */
  readonly firstId: string;
  /** The newest message that the Gateway has brought. It is Discord's clock, which a sleeping laptop cannot skew. */
  readonly watermark: string;
  readonly savedAt: number;
}

interface Guild {
  readonly botRoleId: string | null;
  /** Set from a new session's READY until this server's channels have come. */
  readonly missedAfter: string | null;
}

export class GatewayCore {
  readonly #host: GatewayHost;
  readonly #engine: Engine;
  readonly #head: Cell<Head>;
  readonly #guilds: Table<Guild>;
  /** Those who have written to the bot in a DM. */
  readonly #dmUsers: Table<string>;
  readonly #connection: Connection;
  readonly #relay: Relay;
  readonly #gaps: Gaps;
  #newestId = "0";

  constructor(host: GatewayHost) {
    const engine = new Engine(host, () => this.#advance());
    this.#host = host;
    this.#engine = engine;
    this.#head = engine.ledger.cell<Head>("head", { bot: null, firstId: "0", watermark: "0", savedAt: 0 });
    this.#guilds = engine.ledger.table("guilds");
    this.#dmUsers = engine.ledger.table("dm-users");
    this.#connection = new Connection(engine, host, (frame, isReplay) => this.#onDispatch(frame, isReplay));
    this.#gaps = new Gaps(engine, host, (message, isDm) => this.#relay.created(message, isDm));
    this.#relay = new Relay(
      engine,
      {
        bot: () => this.bot,
        allowed: () => host.allowed(this.#head.value.bot?.ownerId ?? null),
        isHeld: ({ channelId, isDm }) => this.#gaps.holds(channelId, isDm),
        // What was written there before we knew of it was taken for chatter.
        onAdopted: (id, after) => this.#gaps.open({ kind: "channel", id, after }),
        onDm: (userId) => this.#dmUsers.get(userId) ?? this.#dmUsers.put(userId, userId),
      },
      host.deliver,
    );
  }

  get bot(): Bot {
    return {
      id: this.#head.value.bot?.id ?? "",
      roleIds: this.#guilds.all().flatMap(({ botRoleId }) => botRoleId ?? []),
    };
  }

  get hasContent(): boolean {
    return this.#connection.stored.value.hasContent;
  }

  start({ botId, ownerId, hasContentIntent }: Application, tokenHash: string): void {
    this.#engine.step(() => {
      const { bot } = this.#head.value;
      // What was written while the Gateway was turned off was not meant for pi.
      if (!this.#host.isOn) return this.#head.update({ bot: null });
      const now = String(snowflakeAt(this.#engine.now));
      this.#head.update({
        bot: { id: botId, ownerId, tokenHash },
        ...(bot?.id === botId ? {} : { firstId: now, watermark: now }),
      });
      this.#connection.restart(bot?.tokenHash !== tokenHash, hasContentIntent);
    });
  }

  missing(): string | null {
    return this.#engine.step(() => (this.#host.isOn ? this.#connection.missing : missing.gateway));
  }

  listen(threadId: string, since: string): void {
    this.#engine.step(() => this.#relay.adopt(threadId, since));
  }

  showModel(model: string): void {
    this.#engine.step(() => this.#connection.showModel(clipLine(model, 100)));
  }

  alarm(): void {
    this.#engine.alarm();
  }

  #advance(): number {
    if (!this.#host.isOn || !this.#head.value.bot) return NEVER;
    return Math.min(this.#connection.advance(), this.#gaps.advance(), this.#relay.advance());
  }

  #onDispatch(frame: Extract<GatewayFrame, { op: 0 }>, isReplay: boolean): void {
    const engine = this.#engine;
    if (frame.t === "INTERACTION_CREATE") engine.afterCommit(() => this.#host.interact(frame.d, isReplay));
    const dispatch = parseDispatch(frame);
    const didStore = dispatch !== null && this.#store(dispatch, frame.s);
    if (!didStore && engine.now - this.#head.value.savedAt < SAVE_EVERY_MS) return;
    // In the transaction that stores the event, so the saved place is never past what is stored.
    this.#connection.saveSeq(frame.s);
    this.#head.update({ watermark: laterId(this.#head.value.watermark, this.#newestId), savedAt: engine.now });
  }

  #store(dispatch: Dispatch, seq: number): boolean {
    switch (dispatch.t) {
      case "READY":
        this.#connection.began({ id: dispatch.d.session_id, url: dispatch.d.resume_gateway_url, seq });
        return this.#onNewSession(dispatch.d.guilds);
      case "RESUMED":
        this.#connection.resumed();
        return false;
      case "GUILD_CREATE":
        return !dispatch.d.unavailable && this.#onGuild(dispatch.d);
      case "MESSAGE_CREATE":
        this.#newestId = laterId(this.#newestId, dispatch.d.id);
        return this.#relay.created(dispatch.d, !dispatch.d.guild_id);
      case "MESSAGE_UPDATE":
        return this.#relay.edited(dispatch.d, !dispatch.d.guild_id);
      case "MESSAGE_DELETE":
        return this.#relay.deleted(dispatch.d.channel_id, dispatch.d.id);
      case "MESSAGE_DELETE_BULK":
        return dispatch.d.ids.map((id) => this.#relay.deleted(dispatch.d.channel_id, id)).includes(true);
      case "THREAD_DELETE":
        return this.#relay.threadDeleted(dispatch.d.id);
    }
  }

  /** Whatever happened since the last session was not brought. */
  #onNewSession(guilds: readonly { readonly id: string }[]): true {
    const { watermark, firstId, bot } = this.#head.value;
    const after = laterId(firstId, String(snowflakeAt(timeOf(watermark) - OVERLAP_MS)));
    for (const { id } of guilds) {
      const known = this.#guilds.get(id);
      this.#guilds.put(id, { botRoleId: known?.botRoleId ?? null, missedAfter: known?.missedAfter ?? after });
    }
    const people = new Set([...this.#host.allowed(bot?.ownerId ?? null).users, ...this.#dmUsers.all()]);
    for (const id of people) this.#gaps.open({ kind: "user", id, after });
    return true;
  }

  /** A server's channels and active threads come with the id of the last message in each. */
  #onGuild({ id, roles, channels, threads }: Extract<Dispatch, { t: "GUILD_CREATE" }>["d"]): true {
    const missedAfter = this.#guilds.get(id)?.missedAfter ?? null;
    const botRoleId = roles.find(({ tags }) => tags?.bot_id === this.#head.value.bot?.id)?.id ?? null;
    this.#guilds.put(id, { botRoleId, missedAfter: null });
    for (const { id: channelId, type, last_message_id: last } of missedAfter === null
      ? []
      : [...threads, ...channels]) {
      const after = laterId(missedAfter ?? "0", this.#relay.since(channelId) ?? "0");
      const hasNews = last && compareIds(last, after) > 0 && ![CATEGORY, FORUM, MEDIA].includes(type);
      if (hasNews) this.#gaps.open({ kind: "channel", id: channelId, after });
    }
    return true;
  }
}
