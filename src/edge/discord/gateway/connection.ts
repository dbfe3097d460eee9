/** The socket to Discord's Gateway: identifying or resuming, heartbeats, and a daily budget of identifies. */
import {
  ActivityType,
  GatewayCloseCodes,
  GatewayIntentBits,
  GatewayOpcodes,
  GatewayVersion,
} from "discord-api-types/v10";
import * as v from "valibot";
import { backoffMs, RetryingCall } from "../../runtime/calls.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { Cell } from "../../runtime/ledger.ts";
import { timeouts } from "../../runtime/timeouts.ts";
import type { DiscordClient } from "../api/requests.ts";
import { gatewayWarnings } from "../render/problems.ts";
import type { GatewayFrame } from "./frames.ts";

const INTENTS = GatewayIntentBits.Guilds | GatewayIntentBits.GuildMessages | GatewayIntentBits.DirectMessages;

/** Identifies in a day. At 1,000, Discord resets the bot's token. */
export const IDENTIFY_BUDGET = 200;
const DAY_MS = 24 * 60 * 60_000;
const HELLO_TIMEOUT_MS = 20_000;
/** Closing with 1000 or 1001 would end the session. */
const KEEP_SESSION = GatewayCloseCodes.UnknownError;
const SESSION_ENDED = [
  GatewayCloseCodes.NotAuthenticated,
  GatewayCloseCodes.InvalidSeq,
  GatewayCloseCodes.SessionTimedOut,
];
const FINAL = [
  GatewayCloseCodes.AuthenticationFailed,
  GatewayCloseCodes.InvalidShard,
  GatewayCloseCodes.ShardingRequired,
  GatewayCloseCodes.InvalidAPIVersion,
  GatewayCloseCodes.InvalidIntents,
  GatewayCloseCodes.DisallowedIntents,
];

export interface GatewaySocket {
  send(frame: object): void;
  close(code: number): void;
}

export interface SocketEvents {
  onFrame(frame: GatewayFrame | null): void;
  onClose(code: number): void;
}

export interface ConnectionPorts {
  readonly discord: DiscordClient;
  readonly token: string;
  connect(url: string, events: SocketEvents): GatewaySocket;
}

const sessionSchema = v.object({
  id: v.string(),
  url: v.string(),
  /** Every event up to this sequence number has been stored or ignored. */
  seq: v.number(),
});
type GatewaySession = v.InferOutput<typeof sessionSchema>;

const stateSchema = v.object({
  session: v.nullish(sessionSchema, null),
  /** The times of the latest identifies. */
  identifies: v.optional(v.array(v.number()), []),
  /** Until then, Discord's own count says that almost no identifies are left. */
  spentUntil: v.optional(v.number(), 0),
  /** The bot has the Message Content intent. */
  hasContent: v.optional(v.boolean(), true),
  /** The code with which Discord closed the socket, if reconnecting cannot help. */
  finalCode: v.nullish(v.number(), null),
  /** The name that the bot's status shows. */
  model: v.nullish(v.string(), null),
});

/** The current socket. Nothing of it is stored. */
interface LiveSocket {
  socket: GatewaySocket | null;
  phase: "connecting" | "identifying" | "resuming" | "live";
  intervalMs: number;
  /** When the next heartbeat is due. Before Discord's hello, it is when to give up on the socket. */
  dueAt: number;
  isAckDue: boolean;
}

const addressSchema = v.object({
  url: v.string(),
  session_start_limit: v.object({ remaining: v.number(), reset_after: v.number() }),
});

export class GatewayConnection {
  readonly #state: Cell<v.InferOutput<typeof stateSchema>>;
  readonly #engine: Engine;
  readonly #ports: ConnectionPorts;
  readonly #onDispatch: (frame: Extract<GatewayFrame, { op: GatewayOpcodes.Dispatch }>, isReplay: boolean) => void;
  readonly #addressCall: RetryingCall;
  #live: LiveSocket | null = null;
  #failures = 0;
  /** Since when there has been no working connection, or null if there is one. */
  #downSince: number | null = null;
  #notBefore = 0;

  constructor(
    engine: Engine,
    ports: ConnectionPorts,
    onDispatch: (frame: Extract<GatewayFrame, { op: GatewayOpcodes.Dispatch }>, isReplay: boolean) => void,
  ) {
    this.#engine = engine;
    this.#ports = ports;
    this.#onDispatch = onDispatch;
    this.#addressCall = new RetryingCall(engine);
    this.#state = engine.ledger.cell("connection", stateSchema);
  }

  get hasContentIntent(): boolean {
    return this.#state.value.hasContent;
  }

  get warning(): string | null {
    const { finalCode, hasContent, session } = this.#state.value;
    if (finalCode !== null) return gatewayWarnings.closed(finalCode);
    if (!session && this.#identifyAt() > this.#engine.now + timeouts.identifySpacingMs)
      return gatewayWarnings.budgetSpent;
    if (this.#engine.now - (this.#downSince ?? Infinity) >= timeouts.gatewayDownMs) return gatewayWarnings.notConnected;
    return hasContent ? null : gatewayWarnings.noContentIntent;
  }

  /** A worker has started. Someone may have fixed the token or the intents, so reconnect even after a fatal close code. */
  restart(isNewBot: boolean, hasContent: boolean): void {
    this.#state.update({ finalCode: null });
    this.#notBefore = 0;
    if (!isNewBot && hasContent === this.#state.value.hasContent) return;
    this.#state.update({ session: null, hasContent });
    this.#disconnect(0);
  }

  showModel(model: string): void {
    if (model === this.#state.value.model) return;
    this.#state.update({ model });
    if (this.#live?.phase === "live") this.#send(GatewayOpcodes.PresenceUpdate, this.#presence());
  }

  onReady(session: GatewaySession): void {
    this.#state.update({ session });
    this.#becomeLive();
  }

  onResumed(): void {
    this.#becomeLive();
  }

  saveSeq(seq: number): void {
    const { session } = this.#state.value;
    if (session) this.#state.update({ session: { ...session, seq } });
  }

  /** Connects, or sends a heartbeat, if that is due. Returns the next wake-up time. */
  advance(): number {
    const { now } = this.#engine;
    const live = this.#live;
    this.#downSince = live?.phase === "live" ? null : (this.#downSince ?? now);
    if (live && now >= live.dueAt) {
      if (live.phase === "connecting" || live.isAckDue) this.#disconnect();
      else this.#sendHeartbeat(live, live.intervalMs);
    }
    if (this.#live) return this.#live.dueAt;
    const { session, finalCode } = this.#state.value;
    if (finalCode !== null) return NEVER;
    const at = Math.max(this.#notBefore, session ? 0 : this.#identifyAt());
    if (now < at) return at;
    return session ? this.#connect(session.url) : this.#findAddress();
  }

  /** Discord may discard the events up to a heartbeat's number, and a resume can only start from the stored one. */
  get #storedSeq(): number | null {
    return this.#state.value.session?.seq ?? null;
  }

  #identifyAt(): number {
    const { identifies, spentUntil } = this.#state.value;
    const budgetAt = (identifies.at(-IDENTIFY_BUDGET) ?? -Infinity) + DAY_MS;
    return Math.max(budgetAt, (identifies.at(-1) ?? -Infinity) + timeouts.identifySpacingMs, spentUntil);
  }

  #findAddress(): number {
    return this.#addressCall.run<v.InferOutput<typeof addressSchema> | "bad-token">(
      (done) =>
        this.#ports.discord.call({ kind: "gateway" }, (result) => {
          if (result.kind === "bad-token") done(result.kind);
          else done(result.kind === "ok" && v.is(addressSchema, result.json) ? result.json : null);
        }),
      (address) => {
        if (address === "bad-token") return this.#state.update({ finalCode: GatewayCloseCodes.AuthenticationFailed });
        const { remaining, reset_after: resetAfter } = address.session_start_limit;
        // Another program may share the token, so Discord's count is checked as well as our own.
        if (remaining < 50) this.#state.update({ spentUntil: this.#engine.now + resetAfter });
        else if (!this.#live) this.#connect(address.url);
      },
    );
  }

  #connect(url: string): number {
    const engine = this.#engine;
    const live: LiveSocket = {
      socket: null,
      phase: "connecting",
      intervalMs: 0,
      dueAt: engine.now + HELLO_TIMEOUT_MS,
      isAckDue: false,
    };
    this.#live = live;
    const whileCurrent = (handle: () => void): void => {
      if (this.#live !== live) return;
      try {
        engine.step(handle);
      } catch (error) {
        // The event was not stored. Disconnecting makes the resumed session replay it.
        engine.step(() => this.#disconnect());
        throw error;
      }
    };
    engine.afterCommit(() => {
      live.socket = this.#ports.connect(`${url.replace(/\/$/, "")}/?v=${GatewayVersion}&encoding=json`, {
        onFrame: (frame) => whileCurrent(() => this.#onFrame(live, frame)),
        onClose: (code) => whileCurrent(() => this.#onClose(live, code)),
      });
    });
    return live.dueAt;
  }

  #onFrame(live: LiveSocket, frame: GatewayFrame | null): void {
    switch (frame?.op) {
      case GatewayOpcodes.Hello:
        return this.#onHello(live, frame.d.heartbeat_interval);
      case GatewayOpcodes.Dispatch:
        return this.#onDispatch(frame, live.phase === "resuming");
      case GatewayOpcodes.Heartbeat:
        return this.#send(GatewayOpcodes.Heartbeat, this.#storedSeq);
      case GatewayOpcodes.HeartbeatAck:
        live.isAckDue = false;
        return;
      case GatewayOpcodes.InvalidSession:
        if (!frame.d) this.#state.update({ session: null });
        return this.#disconnect();
      case GatewayOpcodes.Reconnect:
        return this.#disconnect();
      case undefined:
        return;
    }
  }

  #onHello(live: LiveSocket, intervalMs: number): void {
    const { now } = this.#engine;
    const { token } = this.#ports;
    const { session, identifies, hasContent } = this.#state.value;
    Object.assign(live, {
      intervalMs,
      dueAt: now + intervalMs / 2,
      phase: session ? "resuming" : "identifying",
    });
    if (session) return this.#send(GatewayOpcodes.Resume, { token, session_id: session.id, seq: session.seq });
    // The identify is stored before it is sent, so that a crash loop cannot exceed the budget.
    this.#state.update({ identifies: [...identifies, now].slice(-IDENTIFY_BUDGET) });
    const intents = INTENTS | (hasContent ? GatewayIntentBits.MessageContent : 0);
    const properties = { os: "workerd", browser: "pi-tiller", device: "pi-tiller" };
    this.#send(GatewayOpcodes.Identify, { token, intents, properties, presence: this.#presence() });
  }

  #onClose(live: LiveSocket, code: number): void {
    const { hasContent } = this.#state.value;
    if (code === GatewayCloseCodes.DisallowedIntents && hasContent)
      this.#state.update({ session: null, hasContent: false });
    else if (FINAL.includes(code)) this.#state.update({ session: null, finalCode: code });
    else if (SESSION_ENDED.includes(code)) this.#state.update({ session: null });
    // A resume address that no longer answers would otherwise be tried for ever.
    else if (live.phase === "connecting" && this.#failures >= 8) this.#state.update({ session: null });
    this.#disconnect();
  }

  #becomeLive(): void {
    if (!this.#live) return;
    this.#live.phase = "live";
    this.#failures = 0;
    this.#send(GatewayOpcodes.PresenceUpdate, this.#presence());
  }

  #sendHeartbeat(live: LiveSocket, nextInMs: number): void {
    Object.assign(live, { dueAt: this.#engine.now + nextInMs, isAckDue: true });
    this.#send(GatewayOpcodes.Heartbeat, this.#storedSeq);
  }

  #disconnect(delayMs: number = backoffMs(this.#failures++)): void {
    const live = this.#live;
    this.#live = null;
    this.#notBefore = this.#engine.now + delayMs;
    this.#engine.afterCommit(() => live?.socket?.close(KEEP_SESSION));
  }

  #presence(): object {
    const { model } = this.#state.value;
    const activities = model === null ? [] : [{ type: ActivityType.Custom, name: "Custom Status", state: model }];
    return { since: null, afk: false, status: "online", activities };
  }

  #send(op: number, d: unknown): void {
    const live = this.#live;
    this.#engine.afterCommit(() => live?.socket?.send({ op, d }));
  }
}
