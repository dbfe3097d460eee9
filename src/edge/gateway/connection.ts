/** The socket to Discord's Gateway: identify or resume, heartbeat, and the budget that protects the token. */
import { timeouts } from "../runtime/timeouts.ts";
import * as v from "valibot";
import { backOff, type Engine, Errand, type Host, NEVER } from "../engine.ts";
import { missing } from "../render/notices.ts";
import type { Cell } from "../storage/ledger.ts";
import { type GatewayFrame, OP } from "./frames.ts";

/** Guilds, guild messages and direct messages. */
const INTENTS = 1 | (1 << 9) | (1 << 12);
const CONTENT_INTENT = 1 << 15;

/** Discord resets the token at 1,000 in a day, and allows one in 5 s. */
export const IDENTIFY_BUDGET = 200;
const DAY_MS = 24 * 60 * 60_000;
const GREETING_WITHIN_MS = 20_000;
/** Closing with 1000 or 1001 would end the session. */
const KEEP_SESSION = 4000;
const SESSION_ENDED = [4003, 4007, 4009];
const DISALLOWED_INTENT = 4014;
const FINAL = [4004, 4010, 4011, 4012, 4013, DISALLOWED_INTENT];

export interface GatewaySocket {
  send(frame: object): void;
  close(code: number): void;
}

export interface SocketEvents {
  onFrame(frame: GatewayFrame | null): void;
  onClose(code: number): void;
}

export interface ConnectionHost extends Host {
  readonly token: string;
  dial(url: string, events: SocketEvents): GatewaySocket;
}

export interface Session {
  readonly id: string;
  readonly url: string;
  /** Every event up to this one is stored, or was of no use. */
  readonly seq: number;
}

interface Stored {
  readonly session: Session | null;
  readonly identifies: readonly number[];
  /** Discord's own count of identifies is nearly spent until then. */
  readonly spentUntil: number;
  readonly hasContent: boolean;
  readonly finalCode: number | null;
  readonly model: string | null;
}

interface Live {
  socket: GatewaySocket | null;
  phase: "dialling" | "identifying" | "resuming" | "live";
  seq: number | null;
  intervalMs: number;
  /** For the next heartbeat, or before the hello, for giving up. */
  dueAt: number;
  isAckDue: boolean;
}

const addressSchema = v.object({
  url: v.string(),
  session_start_limit: v.object({ remaining: v.number(), reset_after: v.number() }),
});

export class Connection {
  readonly stored: Cell<Stored>;
  readonly #engine: Engine;
  readonly #host: ConnectionHost;
  readonly #onDispatch: (frame: Extract<GatewayFrame, { op: 0 }>, isReplay: boolean) => void;
  readonly #lookUp: Errand;
  #live: Live | null = null;
  #failures = 0;
  #notBefore = 0;

  constructor(
    engine: Engine,
    host: ConnectionHost,
    onDispatch: (frame: Extract<GatewayFrame, { op: 0 }>, isReplay: boolean) => void,
  ) {
    this.#engine = engine;
    this.#host = host;
    this.#onDispatch = onDispatch;
    this.#lookUp = new Errand(engine);
    const initial = { session: null, identifies: [], spentUntil: 0, hasContent: true, finalCode: null, model: null };
    this.stored = engine.ledger.cell<Stored>("connection", initial);
  }

  get missing(): string | null {
    const { finalCode, hasContent, session } = this.stored.value;
    if (finalCode !== null) return missing.closed(finalCode);
    if (!session && this.#identifyAt() > this.#engine.now + timeouts.identifySpacingMs) return missing.budget;
    return hasContent ? null : missing.content;
  }

  /** A worker has started, perhaps after something was mended. */
  restart(isNewBot: boolean, hasContent: boolean): void {
    this.stored.update({ finalCode: null });
    this.#notBefore = 0;
    if (!isNewBot && hasContent === this.stored.value.hasContent) return;
    this.stored.update({ session: null, hasContent });
    this.#hangUp(0);
  }

  showModel(model: string): void {
    if (model === this.stored.value.model) return;
    this.stored.update({ model });
    if (this.#live?.phase === "live") this.#send(OP.presence, this.#presence());
  }

  /** READY has come. */
  began(session: Session): void {
    this.stored.update({ session });
    this.#becomeLive();
  }

  resumed(): void {
    this.#becomeLive();
  }

  saveSeq(seq: number): void {
    const { session } = this.stored.value;
    if (session) this.stored.update({ session: { ...session, seq } });
  }

  advance(): number {
    const { now } = this.#engine;
    const live = this.#live;
    if (live && now >= live.dueAt) {
      if (live.phase === "dialling" || live.isAckDue) this.#hangUp();
      else this.#beat(live, live.intervalMs);
    }
    if (this.#live) return this.#live.dueAt;
    const { session, finalCode } = this.stored.value;
    if (finalCode !== null) return NEVER;
    const at = Math.max(this.#notBefore, session ? 0 : this.#identifyAt());
    if (now < at) return at;
    return session ? this.#dial(session.url) : this.#findAddress();
  }

  #identifyAt(): number {
    const { identifies, spentUntil } = this.stored.value;
    const budgetAt = (identifies.at(-IDENTIFY_BUDGET) ?? -Infinity) + DAY_MS;
    return Math.max(budgetAt, (identifies.at(-1) ?? -Infinity) + timeouts.identifySpacingMs, spentUntil);
  }

  #findAddress(): number {
    return this.#lookUp.run<v.InferOutput<typeof addressSchema> | "bad-token">(
      (done) =>
        this.#host.callDiscord({ kind: "gateway" }, (result) => {
          if (result.kind === "bad-token") done(result.kind);
          else done(result.kind === "ok" && v.is(addressSchema, result.json) ? result.json : null);
        }),
      (address) => {
        if (address === "bad-token") return this.stored.update({ finalCode: 4004 });
        const { remaining, reset_after: resetAfter } = address.session_start_limit;
        // Another program may share the token, so Discord's count is heeded beside our own.
        if (remaining < 50) this.stored.update({ spentUntil: this.#engine.now + resetAfter });
        else if (!this.#live) this.#dial(address.url);
      },
    );
  }

  #dial(url: string): number {
    const engine = this.#engine;
    const live: Live = {
      socket: null,
      phase: "dialling",
      seq: null,
      intervalMs: 0,
      dueAt: engine.now + GREETING_WITHIN_MS,
      isAckDue: false,
    };
    this.#live = live;
    const whileCurrent = (act: () => void): void => {
      if (this.#live !== live) return;
      try {
        engine.step(act);
      } catch (error) {
        // An event that was not stored must not be passed over: a resume brings it again.
        engine.step(() => this.#hangUp());
        throw error;
      }
    };
    engine.afterCommit(() => {
      live.socket = this.#host.dial(`${url.replace(/\/$/, "")}/?v=10&encoding=json`, {
        onFrame: (frame) => whileCurrent(() => this.#onFrame(live, frame)),
        onClose: (code) => whileCurrent(() => this.#onClose(live, code)),
      });
    });
    return live.dueAt;
  }

  #onFrame(live: Live, frame: GatewayFrame | null): void {
    switch (frame?.op) {
      case OP.hello:
        return this.#greet(live, frame.d.heartbeat_interval);
      case OP.dispatch:
        live.seq = frame.s;
        return this.#onDispatch(frame, live.phase === "resuming");
      case OP.heartbeat:
        return this.#send(OP.heartbeat, live.seq);
      case OP.ack:
        live.isAckDue = false;
        return;
      case OP.invalidSession:
        if (!frame.d) this.stored.update({ session: null });
        return this.#hangUp();
      case OP.reconnect:
        return this.#hangUp();
      case undefined:
        return;
    }
  }

  #greet(live: Live, intervalMs: number): void {
    const { now } = this.#engine;
    const { token } = this.#host;
    const { session, identifies, hasContent } = this.stored.value;
    Object.assign(live, {
      intervalMs,
      dueAt: now + intervalMs / 2,
      phase: session ? "resuming" : "identifying",
      seq: session?.seq ?? null,
    });
    if (session) return this.#send(OP.resume, { token, session_id: session.id, seq: session.seq });
    // Counted before it is sent, so that a crash loop cannot spend the budget unseen.
    this.stored.update({ identifies: [...identifies, now].slice(-IDENTIFY_BUDGET) });
    const intents = INTENTS | (hasContent ? CONTENT_INTENT : 0);
    const properties = { os: "workerd", browser: "pi-tiller", device: "pi-tiller" };
    this.#send(OP.identify, { token, intents, properties, presence: this.#presence() });
  }

  #onClose(live: Live, code: number): void {
    const { hasContent } = this.stored.value;
    if (code === DISALLOWED_INTENT && hasContent) this.stored.update({ session: null, hasContent: false });
    else if (FINAL.includes(code)) this.stored.update({ session: null, finalCode: code });
    else if (SESSION_ENDED.includes(code)) this.stored.update({ session: null });
    // A resume address that no longer answers would otherwise be tried for ever.
    else if (live.phase === "dialling" && this.#failures >= 8) this.stored.update({ session: null });
    this.#hangUp();
  }

  #becomeLive(): void {
    if (!this.#live) return;
    this.#live.phase = "live";
    this.#failures = 0;
    this.#send(OP.presence, this.#presence());
  }

  #beat(live: Live, nextInMs: number): void {
    Object.assign(live, { dueAt: this.#engine.now + nextInMs, isAckDue: true });
    this.#send(OP.heartbeat, live.seq);
  }

  #hangUp(delayMs: number = backOff(this.#failures++)): void {
    const live = this.#live;
    this.#live = null;
    this.#notBefore = this.#engine.now + delayMs;
    this.#engine.afterCommit(() => live?.socket?.close(KEEP_SESSION));
  }

  #presence(): object {
    const { model } = this.stored.value;
    const activities = model === null ? [] : [{ type: 4, name: "Custom Status", state: model }];
    return { since: null, afk: false, status: "online", activities };
  }

  #send(op: number, d: unknown): void {
    const live = this.#live;
    this.#engine.afterCommit(() => live?.socket?.send({ op, d }));
  }
}
