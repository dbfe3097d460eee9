// One thread's world: the product's Thread, Hub, Gateway, attachment and driver, with models of all that lies between them.
import { discordOpeningsView } from "../../src/edge/discord/views/openings.ts";
import { discordThreadView } from "../../src/edge/discord/views/thread.ts";
import { GatewayCore } from "../../src/edge/discord/gateway/core.ts";
import { editedAt, messageText, toIncomingMessage } from "../../src/edge/discord/api/plain-message.ts";
import { HubCore } from "../../src/edge/hub/core.ts";
import { ThreadCore } from "../../src/edge/conversation/core.ts";
import { PING_EVERY_MS } from "../../src/protocol/frames.ts";
import { Durable } from "./durable.ts";
import { Machine } from "./machine.ts";
import { ModelDiscord } from "./model-discord.ts";
import { ModelGateway } from "./model-gateway.ts";

export const CHANNEL_ID = "5";
export const BOT_ID = "2";
const BOT = { id: BOT_ID, roleIds: [] };
const PROFILE = { name: "laptop", projects: ["app"], users: [] };
const ASSIGNMENT = { machineId: "laptop", machine: "laptop", project: null, users: [] };
const DISCORD_TIMEOUT_MS = 10_000;
const HEARTBEAT_MS = 41_250;

/** One direction of a socket. As with TCP, a lost frame takes all later ones with it. */
class Pipe {
  frames = [];
  delivered = [];
  brokenAt = null;

  put(frame) {
    if (this.brokenAt === null) this.frames.push(frame);
  }

  break(now) {
    this.frames = [];
    this.brokenAt ??= now;
  }
}

export class World {
  now = Date.UTC(2026, 0, 1);
  threadId = null;
  sockets = [];
  /** Calls between the objects, to Discord, and the Hub's rings. */
  flights = [];
  /** Message ids, in the order in which the Thread stored them. */
  stored = new Map();
  discord = new ModelDiscord(this);
  machine = new Machine(this);
  thread = new Durable(
    this,
    "Thread",
    (durable) => new ThreadCore(this.#threadPorts(durable), discordThreadView(durable.ports.discord)),
    () => this.#threadDied(),
  );
  hub = new Durable(
    this,
    "Hub",
    (durable) => new HubCore(this.#hubPorts(durable), discordOpeningsView(durable.ports.discord)),
    () => this.cutControl(),
  );

  socketToDiscord = new ModelGateway(this);
  gateway = new Durable(
    this,
    "Gateway",
    (durable) => new GatewayCore(this.#gatewayPorts(durable)),
    () => this.#gatewayDied(),
  );
  objects = [this.thread, this.hub, this.gateway];

  /** `note` is told the story, if anyone wants it. */
  constructor({ note, hasGateway = false } = {}) {
    Object.assign(this, { note, hasGateway });
    if (hasGateway)
      this.gateway.call((gateway) => gateway.start({ botId: BOT_ID, ownerId: "1", hasContentIntent: true }, "hash"));
    this.now++;
    this.hub.call((hub) =>
      hub.withMachines((machines) => machines.join("laptop", PROFILE, { hash: "code", isFromSettings: true })),
    );
  }

  committed(changes) {
    for (const { table, key, value } of changes)
      if (table === "inbox" && value && !this.stored.has(key)) this.stored.set(key, value);
  }

  /** A flight lands as "ok", is "lost" before it has any effect, or has its "answer-lost". */
  callDiscord(from, request, done) {
    const land = (how) => {
      if (how === "limited") return done({ kind: "limited", pauseMs: 2_000, isGlobal: false });
      const result = how === "ok" || how === "answer-lost" ? this.discord.serve(request) : null;
      done(how === "ok" ? result : { kind: "unsure" });
    };
    this.flights.push({ name: `the ${from.name}'s ${request.kind} call`, from, request, at: this.now, land });
  }

  land(flight, how) {
    this.note?.(
      `${flight.name}: ${how}${flight.request?.body ? ` ${JSON.stringify(flight.request.body.content)}` : ""}`,
    );
    this.flights.splice(this.flights.indexOf(flight), 1);
    flight.land(how);
  }

  pass(milliseconds) {
    const then = this.now + milliseconds;
    const isLate = ({ request, at }) => request && then - at > DISCORD_TIMEOUT_MS;
    const late = this.flights.filter(isLate);
    // Discord acts on a call within its timeout, or never.
    for (const { request } of late) if (this.now % 2) this.discord.serve(request);
    this.now = then;
    // An object that dies of one timeout takes its other calls with it.
    for (const flight of late) if (this.flights.includes(flight)) this.land(flight, "timed out");
  }

  cutControl() {
    this.machine.hasControl = false;
    this.flights = this.flights.filter(({ isRing }) => !isRing);
  }

  /** `isStray` is a dead worker's request, arriving late. */
  connect(isStray = false) {
    const socket = { epoch: null, isOpen: true, up: new Pipe(), down: new Pipe() };
    this.sockets.push(socket);
    if (isStray) socket.up.break(this.now);
    const accepted = this.thread.call((thread) =>
      thread.attach(this.threadId, ASSIGNMENT, (epoch) => (socket.epoch = epoch)),
    );
    if (accepted && !isStray) this.machine.socket = socket;
  }

  /** Adds to `moves` all that can happen next with no fault and no person. */
  collectMoves(moves) {
    const { machine } = this;
    for (const flight of this.flights) moves.push(() => this.land(flight, "ok"));
    for (const socket of this.sockets)
      if (socket.up.frames.length > 0) moves.push(() => this.toThread(socket, socket.up.frames.shift()));
    if (this.socketToDiscord.socket?.frames.length > 0) moves.push(() => this.socketToDiscord.deliverNext());
    for (const durable of this.objects) {
      if (durable.alarm !== null && durable.alarm <= this.now) moves.push(() => this.#ring(durable));
    }
    if (machine.isDraining && (machine.attachment?.isGone ?? true)) moves.push(() => machine.endDrain());
    if (machine.isOn && !machine.hasControl && !machine.isDraining) moves.push(() => this.#connectControl());
    const { socket, pi } = machine;
    if (machine.attachment && !socket) moves.push(() => this.#noted("the worker attaches", () => this.connect()));
    if (socket?.down.frames.length > 0) moves.push(() => this.toWorker(socket.down.frames.shift()));
    if (socket && this.deafAt() <= this.now)
      moves.push(() => this.#noted("the worker gives up on its socket", () => machine.hangUp()));
    if (machine.opening) moves.push(() => this.#noted("the session opens", machine.opening));
    if (pi) for (const name of pi.waits.keys()) moves.push((dice) => this.#release(name, dice));
  }

  /** When the worker will find that its pings go unanswered. */
  deafAt() {
    const { socket } = this.machine;
    return Math.min(socket?.up.brokenAt ?? Infinity, socket?.down.brokenAt ?? Infinity) + 2 * PING_EVERY_MS;
  }

  toThread(socket, frame) {
    this.note?.(`to the Thread on socket ${socket.epoch}: ${JSON.stringify(frame)}`);
    if (frame === "close") {
      socket.isOpen = false;
      return this.thread.call((thread) => thread.socketClosed(socket.epoch));
    }
    socket.up.delivered.push(frame);
    this.thread.call((thread) => thread.receiveFrame(socket.epoch, frame));
  }

  toWorker(frame) {
    this.note?.(`to the worker: ${JSON.stringify(frame)}`);
    if (frame === "close") return this.machine.closedByEdge();
    this.machine.socket.down.delivered.push(frame);
    this.machine.attachment.receive(frame);
  }

  #release(name, dice) {
    const usual = name === "model" ? "answer" : "go";
    const how = (name === "model" ? ["tool", "tool", "tool", "error"] : name.startsWith("input") ? ["swallow"] : [])[
      dice % 10
    ];
    this.note?.(`pi goes on from ${name}: ${how ?? usual}`);
    const { pi } = this.machine;
    this.machine.hasSwallowed ||= how === "swallow";
    if (name === "close") this.machine.pi = null;
    pi.release(name, how ?? usual);
  }

  #ring(durable) {
    this.#noted(`the ${durable.name}'s alarm rings`, () => durable.ring());
  }

  #connectControl() {
    this.note?.("the worker connects to the Hub");
    this.machine.hasControl = true;
    this.hub.call((hub) =>
      hub.withAssignments((assignments) => assignments.onMachineConnected({ ...PROFILE, id: "laptop" })),
    );
  }

  #noted(what, act) {
    this.note?.(what);
    act();
  }

  /** The heartbeats are left out of this world, but their alarm is what wakes a Gateway that has died. */
  #gatewayDied() {
    this.socketToDiscord.socket = null;
    if (this.gateway.alarm !== null) this.gateway.alarm = Math.min(this.gateway.alarm, this.now + HEARTBEAT_MS);
  }

  #threadDied() {
    for (const socket of this.sockets) {
      socket.isOpen = false;
      socket.down.put("close");
    }
    this.sockets = [];
    // An edit that lands after a later one would show old words. docs/delivery.md states this limit.
    for (const flight of this.flights.filter(
      ({ from, request }) => from === this.thread && /^(edit|react)/.test(request?.kind),
    )) {
      this.land(flight, this.now % 2 ? "lost" : "ok");
    }
  }

  #callObject(from, to, name, use, done) {
    const answer = from.awaits(done);
    const land = (how) => {
      const result = how === "ok" || how === "answer-lost" ? to.call(use) : null;
      answer(how === "ok" && result ? result.value : null);
    };
    this.flights.push({ name, land });
  }

  #threadPorts(durable) {
    const socketOf = (epoch) => this.sockets.findLast((socket) => socket.epoch === epoch && socket.isOpen);
    return {
      ...durable.ports,
      sendFrame: (epoch, frame) => durable.effect(() => socketOf(epoch)?.down.put(frame)),
      closeSocket: (epoch, code) => {
        const socket = socketOf(epoch);
        socket?.down.put("close");
        if (socket) Object.assign(socket, { isOpen: false, code });
      },
      lastSeenAt: (epoch) => {
        const socket = socketOf(epoch);
        return socket ? (socket.up.brokenAt ?? this.now) : null;
      },
      pingAfterMs: 60_000,
      subscribe: this.hasGateway
        ? (threadId, since, done) => {
            const use = (gateway) => gateway.subscribe(threadId, since);
            durable.effect(() => this.#callObject(durable, this.gateway, "the Thread's subscription", use, done));
          }
        : null,
      requestAttach: (request, done) => {
        const use = (hub) => hub.withAssignments((assignments) => assignments.requestAttach(request));
        durable.effect(() =>
          this.#callObject(durable, this.hub, `the Thread's attach request (${request.wanted})`, use, done),
        );
      },
    };
  }

  #nameThread(threadId) {
    if ((this.threadId ??= threadId) !== threadId) throw new Error("One message opened two threads.");
  }

  #gatewayPorts(durable) {
    return {
      ...durable.ports,
      isOn: true,
      token: "token",
      allowList: () => ({ users: ["1"], roles: [] }),
      connect: (_url, events) => {
        const socket = this.socketToDiscord.dial(events);
        return { ...socket, send: (frame) => durable.effect(() => socket.send(frame)) };
      },
      // In place of deliver.ts, which asks Discord what this world knows.
      deliver: ({ kind, messageId: id, message }, route, done) => {
        const threadId = route ?? (kind === "create" ? id : null);
        const use = (thread) => {
          if (threadId === null) return { threadId };
          this.#nameThread(threadId);
          if (kind === "create") {
            const context = {
              bot: BOT,
              title: null,
              parentId: null,
              opensThread: route === null,
              hasContentIntent: true,
            };
            thread.receiveMessage(threadId, toIncomingMessage(message, context));
          } else {
            const change = kind === "edit" ? { kind, text: messageText(message, BOT, null), files: [] } : { kind };
            thread.messageChanged(threadId, id, message ? editedAt(message) : 0, change);
          }
          return { threadId };
        };
        durable.effect(() =>
          this.#callObject(durable, this.thread, `the Gateway's ${kind} of ${message?.content ?? id}`, use, done),
        );
      },
    };
  }

  #hubPorts(durable) {
    return {
      ...durable.ports,
      isConnected: () => this.machine.hasControl,
      sendFrame: () => {
        const land = (how) => (how === "ok" ? this.machine.ring() : this.cutControl());
        if (this.machine.hasControl)
          durable.effect(() => this.flights.push({ name: "the Hub's ring", isRing: true, land }));
      },
      deliverMessage: (threadId, message, done) => {
        const use = (thread) => {
          this.#nameThread(threadId);
          return thread.receiveMessage(threadId, message);
        };
        durable.effect(() =>
          this.#callObject(durable, this.thread, "the Hub's delivery of the first message", use, done),
        );
      },
    };
  }
}
