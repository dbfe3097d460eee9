/** A strict stand-in for Discord's Gateway, with heartbeats, resumable sessions, intents and Discord's close codes. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import {
  ChannelType,
  GatewayCloseCodes,
  GatewayIntentBits,
  GatewayOpcodes,
  GatewayVersion,
} from "discord-api-types/v10";
import * as v from "valibot";
import { type WebSocket, WebSocketServer } from "ws";
import { channelJson, guildJson, memberJson, messageJson, userJson } from "./json.ts";
import type { World, WorldEvent } from "./world.ts";

const MAX_FRAMES_PER_MINUTE = 120;
const FRAME_LIMIT = 4_096;

const presence = v.object({
  status: v.string(),
  activities: v.optional(v.array(v.object({ name: v.string(), type: v.number(), state: v.optional(v.string()) })), []),
});
const frameSchema = v.variant("op", [
  v.object({ op: v.literal(GatewayOpcodes.Heartbeat), d: v.nullable(v.number()) }),
  v.object({
    op: v.literal(GatewayOpcodes.Identify),
    d: v.object({
      token: v.string(),
      intents: v.number(),
      properties: v.object({ os: v.string() }),
      presence: v.optional(presence),
    }),
  }),
  v.object({ op: v.literal(GatewayOpcodes.PresenceUpdate), d: presence }),
  v.object({
    op: v.literal(GatewayOpcodes.Resume),
    d: v.object({ token: v.string(), session_id: v.string(), seq: v.number() }),
  }),
]);

interface Session {
  readonly intents: number;
  /** Every dispatch sent in this session. A dispatch's sequence number is its index plus one. */
  readonly log: string[];
  socket: WebSocket | null;
}

export class Gateway {
  url = "";
  heartbeatMs = 41_250;
  identifiesLeft = 1_000;
  resumes = 0;
  presence: v.InferOutput<typeof presence> | null = null;
  /**
   * These sockets stay open but are sent nothing more, not even heartbeat ACKs, like a connection that has died
   * silently.
   */
  readonly #silenced = new WeakSet<WebSocket>();
  /** New connections are rejected while this is true. */
  isDown = false;
  readonly #world: World;
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: FRAME_LIMIT });
  readonly #sessions = new Map<string, Session>();

  constructor(world: World) {
    this.#world = world;
    world.on("event", (event) => this.#onEvent(event));
  }

  get isConnected(): boolean {
    return [...this.#sessions.values()].some(({ socket }) => socket && !this.#silenced.has(socket));
  }

  async connected(): Promise<void> {
    while (!this.isConnected) await once(this.#world, "change");
  }

  accept(request: IncomingMessage, duplex: Duplex, head: Buffer): void {
    if (this.isDown) return void duplex.destroy();
    this.#server.handleUpgrade(request, duplex, head, (socket) =>
      this.#serve(socket, new URL(request.url ?? "", this.url)),
    );
  }

  /** Sends an event to every session that has subscribed to `intent`. */
  dispatch(name: string, data: (hasContent: boolean) => object, intent: number = 0): void {
    for (const session of this.#sessions.values()) {
      if ((session.intents & intent) === intent)
        this.#sendDispatch(session, name, data((session.intents & GatewayIntentBits.MessageContent) !== 0));
    }
  }

  /** Closes every socket. The sessions can still be resumed, unless `forget` is called too. */
  close(code: number): void {
    for (const session of this.#sessions.values()) session.socket = null;
    for (const socket of this.#server.clients) socket.close(code);
  }

  /** Invalidates every session, and discards the events that it had not delivered. */
  invalidateSessions(): void {
    this.#sessions.clear();
  }

  /** Sends a control frame to every socket. For an invalid session, `d` says whether it can be resumed. */
  sendOpcode(op: GatewayOpcodes, d: boolean | null = null): void {
    for (const socket of this.#server.clients) this.#send(socket, JSON.stringify({ op, d }));
  }

  goSilent(): void {
    for (const socket of this.#server.clients) this.#silenced.add(socket);
  }

  stop(): void {
    for (const socket of this.#server.clients) socket.terminate();
  }

  #serve(socket: WebSocket, address: URL): void {
    const closeForViolation = (code: number, problem: string): void => {
      this.#world.violations.push(`Gateway: ${problem}`);
      socket.close(code);
    };
    if (address.searchParams.get("v") !== GatewayVersion)
      return closeForViolation(GatewayCloseCodes.InvalidAPIVersion, `the version is not ${GatewayVersion}`);
    let session: Session | undefined;
    let sent: number[] = [];
    const heartbeatTimeout = setTimeout(
      () => socket.close(GatewayCloseCodes.SessionTimedOut),
      2 * this.heartbeatMs + 5_000,
    ).unref();
    socket.on("error", () => {});
    socket.on("close", (code) => {
      clearTimeout(heartbeatTimeout);
      if (session?.socket !== socket) return;
      session.socket = null;
      if (code === 1000 || code === 1001)
        for (const [id, each] of this.#sessions) if (each === session) this.#sessions.delete(id);
      this.#world.emit("change");
    });
    socket.on("message", (data: Buffer) => {
      sent = [...sent.filter((at) => Date.now() - at < 60_000), Date.now()];
      if (sent.length > MAX_FRAMES_PER_MINUTE)
        return closeForViolation(GatewayCloseCodes.RateLimited, "too many frames");
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), frameSchema), data.toString());
      if (!parsed.success) return closeForViolation(GatewayCloseCodes.DecodeError, v.summarize(parsed.issues));
      const frame = parsed.output;
      if (frame.op === GatewayOpcodes.Heartbeat) {
        heartbeatTimeout.refresh();
        return this.#send(socket, JSON.stringify({ op: GatewayOpcodes.HeartbeatAck }));
      }
      if (frame.op === GatewayOpcodes.PresenceUpdate) {
        if (!session) return closeForViolation(GatewayCloseCodes.NotAuthenticated, "a presence before identifying");
        this.presence = frame.d;
      } else if (session) return closeForViolation(GatewayCloseCodes.AlreadyAuthenticated, "identifying twice");
      else if (frame.d.token.replace(/^Bot /, "") !== this.#world.botToken)
        return socket.close(GatewayCloseCodes.AuthenticationFailed);
      else if (frame.op === GatewayOpcodes.Identify)
        session = this.#identify(socket, frame.d.intents, frame.d.presence);
      else session = this.#resume(socket, frame.d.session_id, frame.d.seq);
      this.#world.emit("change");
    });
    this.#send(socket, JSON.stringify({ op: GatewayOpcodes.Hello, d: { heartbeat_interval: this.heartbeatMs } }));
  }

  #identify(socket: WebSocket, intents: number, initialPresence: Gateway["presence"] = null): Session | undefined {
    const world = this.#world;
    this.identifiesLeft--;
    if (intents & GatewayIntentBits.MessageContent && !world.hasContentIntent) {
      socket.close(GatewayCloseCodes.DisallowedIntents);
      return undefined;
    }
    const [id, session] = [randomUUID(), { intents, log: [], socket }];
    this.#sessions.set(id, session);
    this.presence = initialPresence;
    this.#sendDispatch(session, "READY", {
      v: Number(GatewayVersion),
      user: userJson(world.bot),
      application: { id: world.bot.id, flags: 0 },
      guilds: [{ id: world.guildId, unavailable: true }],
      session_id: id,
      resume_gateway_url: `${this.url}/resume`,
    });
    if (intents & GatewayIntentBits.Guilds) this.#sendDispatch(session, "GUILD_CREATE", guildJson(world));
    return session;
  }

  #resume(socket: WebSocket, id: string, seq: number): Session | undefined {
    const session = this.#sessions.get(id);
    if (!session || seq > session.log.length) {
      if (session) socket.close(GatewayCloseCodes.InvalidSeq);
      else this.#send(socket, JSON.stringify({ op: GatewayOpcodes.InvalidSession, d: false }));
      return undefined;
    }
    this.resumes++;
    session.socket = socket;
    for (const missed of session.log.slice(seq)) this.#send(socket, missed);
    this.#sendDispatch(session, "RESUMED", {});
    return session;
  }

  #onEvent(event: WorldEvent): void {
    const world = this.#world;
    if ("channel" in event)
      return this.dispatch(event.name, () => channelJson(world, event.channel), GatewayIntentBits.Guilds);
    const { name, message } = event;
    const isDm = world.channels.get(message.channelId)?.type === ChannelType.DM;
    const where = { channel_id: message.channelId, ...(isDm ? {} : { guild_id: world.guildId }) };
    const member = isDm ? {} : { member: memberJson(message.author) };
    this.dispatch(
      name,
      (hasContent) =>
        name === "MESSAGE_DELETE"
          ? { id: message.id, ...where }
          : {
              ...messageJson(world, message, hasContent),
              ...where,
              ...member,
              ...(name === "MESSAGE_CREATE" && { nonce: message.nonce }),
            },
      isDm ? GatewayIntentBits.DirectMessages : GatewayIntentBits.GuildMessages,
    );
  }

  #sendDispatch(session: Session, t: string, d: object): void {
    const frame = JSON.stringify({ op: GatewayOpcodes.Dispatch, s: session.log.length + 1, t, d });
    session.log.push(frame);
    if (session.socket) this.#send(session.socket, frame);
  }

  #send(socket: WebSocket, frame: string): void {
    if (!this.#silenced.has(socket)) socket.send(frame);
  }
}
