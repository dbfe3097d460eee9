// The product's Thread, Hub, Gateway, ThreadConnection, relay and driver for one thread, with models of all between them.
import * as v from "valibot";
import { messageSchema } from "../../src/edge/discord/api/message.ts";
import { contentOf, editedAt, messageText, toIncomingMessage } from "../../src/edge/discord/api/plain-message.ts";
import { GatewayCore } from "../../src/edge/discord/gateway/core.ts";
import { DiscordHub } from "../../src/edge/discord/views/hub.ts";
import { DiscordThread } from "../../src/edge/discord/views/thread.ts";
import { Assignments } from "../../src/edge/hub/assignments.ts";
import { ThreadReports } from "../../src/edge/hub/core.ts";
import { Machines } from "../../src/edge/hub/machines.ts";
import { hubStub } from "../../src/edge/hub/part.ts";
import { PING_EVERY_MS } from "../../src/protocol/frames.ts";
import { edgeFeatures } from "../support/edge-features.ts";
import { Machine } from "./machine.ts";
import { ModelCheck } from "./model-check.ts";
import { ModelDiscord } from "./model-discord.ts";
import { ModelGateway } from "./model-gateway.ts";
import { ModelPullRequest } from "./model-pull-request.ts";
import { SimulatedObject } from "./simulated-object.ts";

export const CHANNEL_ID = "5";
export const BOT_ID = "2";
const BOT = { id: BOT_ID, roleIds: [] };
const PROFILE = { name: "laptop", projects: ["app"], users: [], guardedProjects: ["app"] };
const ASSIGNMENT = { machineId: "laptop", machine: "laptop", project: null, users: [] };
const DISCORD_TIMEOUT_MS = 10_000;
const HEARTBEAT_MS = 41_250;

/** The methods of one part of a Hub, which return their results at once. */
export const partOf = (hub, Part) => hubStub((method, args) => hub.call(Part.id, method, args));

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
  features = edgeFeatures;
  threadId = null;
  isErased = false;
  sockets = [];
  /** Calls between the objects, calls to Discord, and the Hub's attach frames. */
  pendingCalls = [];
  /** Message ids, in the order in which the Thread stored them. */
  stored = new Map();
  /** Every entry that a schedule's or a hook's history has had. The Hub keeps only the latest. */
  triggerLog = new Map();
  discord = new ModelDiscord(this);
  pullRequest = new ModelPullRequest(this);
  machine = new Machine(this);
  thread = new SimulatedObject(
    this,
    "Thread",
    (object) => new DiscordThread(this.#threadPorts(object), this.features),
    () => this.#threadCrashed(),
  );
  hub = new SimulatedObject(
    this,
    "Hub",
    (object) => new DiscordHub(this.#hubPorts(object), this.features),
    () => this.cutControl(),
  );

  discordGateway = new ModelGateway(this);
  gateway = new SimulatedObject(
    this,
    "Gateway",
    (object) => new GatewayCore(this.#gatewayPorts(object)),
    () => this.#gatewayCrashed(),
  );
  objects = [this.thread, this.hub, this.gateway];

  areFaultsOver = false;
  /** This many of the next requests to the model meet a usage limit. */
  limitsDue = 0;
  backup = null;
  /** The summary that the Thread last sent for `/threads`. */
  indexed = null;
  #indexCalls = [];
  /** The edge has been restored from `backup`, or has lost its storage. */
  wasRewound = false;

  /**
   * `log`, if it is given, receives a line for everything that happens. With `hasSlowChannel`, each message between the
   * supervisor and the session process is an event of its own.
   */
  constructor({ log, hasGateway = false, hasSlowChannel = false, hasCheck = false } = {}) {
    this.check = hasCheck ? new ModelCheck(this) : null;
    Object.assign(this, { log, hasGateway, hasSlowChannel });
    if (hasGateway)
      this.gateway.call((gateway) => gateway.start({ botId: BOT_ID, ownerId: "1", hasContentIntent: true }, "hash"));
    this.now++;
    this.hub.call((hub) => partOf(hub, Machines).join("laptop", PROFILE, { hash: "code", isFromSettings: true }, ""));
  }

  committed(changes) {
    for (const { table, key, value } of changes) {
      if (table === "inbox" && value && !this.stored.has(key)) {
        this.stored.set(key, value);
        this.check?.onStored(value);
        this.pullRequest.onStored(value);
      }
      if (table === "triggers" && value)
        for (const entry of value.history) this.triggerLog.set(`${key} ${entry.at}`, { ...entry, id: value.id });
    }
  }

  /** A call completes as "ok", as "limited", as "lost" before it has any effect, or with its "answer-lost". */
  callDiscord(from, request, done) {
    const complete = (how) => {
      if (how === "limited") return done({ kind: "limited", pauseMs: 2_000, isGlobal: false });
      const result = how === "ok" || how === "answer-lost" ? this.discord.serve(request, from === this.gateway) : null;
      done(how === "ok" ? result : { kind: "unsure" });
    };
    this.pendingCalls.push({ name: `the ${from.name}'s ${request.kind} call`, from, request, at: this.now, complete });
  }

  completeCall(call, how) {
    this.log?.(`${call.name}: ${how}${call.request?.body ? ` ${JSON.stringify(call.request.body.content)}` : ""}`);
    this.pendingCalls.splice(this.pendingCalls.indexOf(call), 1);
    call.complete(how);
  }

  advanceTime(milliseconds) {
    const then = this.now + milliseconds;
    const isLate = ({ request, at }) => request && then - at > DISCORD_TIMEOUT_MS;
    const late = this.pendingCalls.filter(isLate);
    // Discord acts on a call within its timeout, or never.
    for (const { request } of late) if (this.now % 2) this.discord.serve(request);
    this.now = then;
    // An object may crash while it handles one timeout, which removes its other calls.
    for (const call of late) if (this.pendingCalls.includes(call)) this.completeCall(call, "timed out");
  }

  takeBackup() {
    this.backup = this.objects.map(({ tables }) => structuredClone(tables));
  }

  /** Restores the objects that `which` selects by their index. */
  restoreBackup(which) {
    // A restore takes longer than any call between the objects.
    this.pendingCalls = this.pendingCalls.filter(({ request, isAttachFrame }) => request || isAttachFrame);
    if (!which(1)) for (const object of this.objects) object.crash();
    for (const [index, object] of this.objects.entries()) {
      if (!which(index)) continue;
      object.crash();
      object.tables = structuredClone(this.backup[index]);
      object.alarm = this.now;
    }
    this.wasRewound = true;
  }

  cutControl() {
    this.machine.hasControl = false;
    this.pendingCalls = this.pendingCalls.filter(({ isAttachFrame }) => !isAttachFrame);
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

  /** Adds to `events` everything that can happen next with no fault and no person. */
  collectEvents(events) {
    const { machine } = this;
    for (let call; (call = this.#indexCalls.shift()); call.answer(true)) this.indexed = call.summary;
    if (!this.hasSlowChannel) machine.settle();
    for (const [what, run] of machine.localEvents()) events.push(() => this.#logged(what, run));
    for (const call of this.pendingCalls) events.push(() => this.completeCall(call, "ok"));
    for (const socket of this.sockets)
      if (socket.up.frames.length > 0) events.push(() => this.toThread(socket, socket.up.frames.shift()));
    if (this.discordGateway.socket?.frames.length > 0) events.push(() => this.discordGateway.deliverNext());
    for (const object of this.objects) {
      if (object.alarm !== null && object.alarm <= this.now) events.push(() => this.#fireAlarm(object));
    }
    if (!machine.isAsleep) this.#collectWorkerEvents(events);
    if (machine.process?.isRunning && machine.process.opening)
      events.push(() => this.#logged("the session opens", machine.process.opening));
    for (const name of machine.pi?.waits.keys() ?? []) events.push((random) => this.#release(name, random));
  }

  #collectWorkerEvents(events) {
    const { machine } = this;
    if (machine.isDraining && (machine.connection?.isDrainedAndDisconnected ?? true))
      events.push(() => machine.endDrain());
    if (machine.isOn && !machine.hasControl && !machine.isDraining) events.push(() => this.#connectControl());
    const { socket } = machine;
    if (machine.connection && !socket) events.push(() => this.#logged("the worker attaches", () => this.connect()));
    if (socket?.down.frames.length > 0) events.push(() => this.toWorker(socket.down.frames.shift()));
    if (socket && this.pingTimeoutAt() <= this.now)
      events.push(() => this.#logged("the worker gives up on its socket", () => machine.disconnect()));
  }

  /** When the worker will find that its pings go unanswered. */
  pingTimeoutAt() {
    const { socket } = this.machine;
    return Math.min(socket?.up.brokenAt ?? Infinity, socket?.down.brokenAt ?? Infinity) + 2 * PING_EVERY_MS;
  }

  toThread(socket, frame) {
    this.log?.(`to the Thread on socket ${socket.epoch}: ${JSON.stringify(frame)}`);
    if (frame === "close") {
      socket.isOpen = false;
      return this.thread.call((thread) => thread.socketClosed(socket.epoch));
    }
    socket.up.delivered.push(frame);
    this.thread.call((thread) => thread.receiveFrame(socket.epoch, frame));
  }

  toWorker(frame) {
    this.log?.(`to the worker: ${JSON.stringify(frame)}`);
    if (frame === "close") return this.machine.closedByEdge();
    this.machine.socket.down.delivered.push(frame);
    this.machine.onArrived(frame);
    this.machine.connection.receive(frame);
  }

  #release(name, random) {
    const usual = name === "model" ? "answer" : "go";
    let how = (name === "model" ? ["tool", "tool", "tool", "error"] : name.startsWith("input") ? ["swallow"] : [])[
      random % 10
    ];
    // Only a run with a tool is checked, and few schedules would get that far by chance.
    if (name === "model" && this.check && this.machine.pi.entries.at(-1).message.role === "user") how ??= "tool";
    if (name === "model" && this.limitsDue > 0 && !this.areFaultsOver) how = (this.limitsDue--, "limit");
    this.log?.(`pi goes on from ${name}: ${how ?? usual}`);
    const { pi } = this.machine;
    this.machine.hasSwallowed ||= how === "swallow";
    if (name === "close") this.machine.process.pi = null;
    pi.release(name, how ?? usual);
  }

  #fireAlarm(object) {
    this.#logged(`the ${object.name}'s alarm fires`, () => object.fireAlarm());
  }

  #connectControl() {
    this.log?.("the worker connects to the Hub");
    this.machine.hasControl = true;
    this.hub.call((hub) => hub.onMachineConnected("laptop"));
  }

  #logged(what, run) {
    this.log?.(what);
    run();
  }

  /** The heartbeats are left out of this world, but their alarm is what wakes a Gateway that has crashed. */
  #gatewayCrashed() {
    this.discordGateway.socket = null;
    if (this.gateway.alarm !== null) this.gateway.alarm = Math.min(this.gateway.alarm, this.now + HEARTBEAT_MS);
  }

  #threadCrashed() {
    for (const socket of this.sockets) {
      socket.isOpen = false;
      socket.down.put("close");
    }
    this.sockets = [];
    // An edit that arrives after a later one would show old text. docs/delivery.md states this limit.
    for (const call of this.pendingCalls.filter(
      ({ from, request }) => from === this.thread && /^(edit|react)/.test(request?.kind),
    )) {
      this.completeCall(call, this.now % 2 ? "lost" : "ok");
    }
  }

  #callObject(from, to, name, use, done) {
    const answer = from.trackCall(done);
    const complete = (how) => {
      const result = how === "ok" || how === "answer-lost" ? to.call(use) : null;
      answer(how === "ok" && result ? result.value : null);
    };
    this.pendingCalls.push({ name, complete });
  }

  #threadPorts(object) {
    const socketOf = (epoch) => this.sockets.findLast((socket) => socket.epoch === epoch && socket.isOpen);
    return {
      ...object.ports,
      sendFrame: (epoch, frame) => object.effect(() => socketOf(epoch)?.down.put(frame)),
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
      accessOf: () => true,
      // This replaces read-message.ts.
      recheck: ({ address }, done) =>
        object.ports.discord.call({ kind: "message", ...address }, ({ kind, json }) => {
          if (kind !== "ok")
            return done(
              kind === "refused" ? { isAllowed: true, fetched: { kind: address ? "deleted" : "unavailable" } } : null,
            );
          const message = v.parse(messageSchema, json);
          done({
            isAllowed: true,
            fetched: { kind: "found", text: messageText(message, BOT), files: [], editedAt: editedAt(message) },
          });
        }),
      subscribe: this.hasGateway
        ? (threadId, since, done) => {
            const use = (gateway) => gateway.subscribe(threadId, since);
            object.effect(() => this.#callObject(object, this.gateway, "the Thread's subscription", use, done));
          }
        : null,
      // It is not one of the events that a schedule picks from, because nothing else depends on when it arrives.
      updateIndex: (summary, _activeAt, done) =>
        object.effect(() => this.#indexCalls.push({ summary, answer: object.trackCall(done) })),
      forget: (threadId, done) => {
        const use = (hub) => partOf(hub, ThreadReports).reportDeleted(threadId);
        object.effect(() => this.#callObject(object, this.hub, "the Thread's deletion", use, done));
      },
      erase: () => object.effect(() => (this.isErased = true)),
      report: (report, done) => {
        const use = (hub) => partOf(hub, ThreadReports).reportOutcome(report);
        object.effect(() => this.#callObject(object, this.hub, `the Thread's report on ${report.id}`, use, done));
      },
      callHub: (Part, call, done) => {
        const use = (hub) => call(partOf(hub, Part));
        object.effect(() => this.#callObject(object, this.hub, `the Thread's call of ${Part.id}`, use, done));
      },
      requestAttach: (request, done) => {
        const use = (hub) => partOf(hub, Assignments).requestAttach(request);
        object.effect(() =>
          this.#callObject(object, this.hub, `the Thread's attach request (${request.wanted})`, use, done),
        );
      },
    };
  }

  #nameThread(threadId) {
    if ((this.threadId ??= threadId) !== threadId) throw new Error("One message opened two threads.");
  }

  #gatewayPorts(object) {
    return {
      ...object.ports,
      isOn: true,
      token: "token",
      allowList: () => ({ users: ["1"], roles: [] }),
      connect: (_url, events) => {
        const socket = this.discordGateway.dial(events);
        return { ...socket, send: (frame) => object.effect(() => socket.send(frame)) };
      },
      // This replaces deliver.ts, whose lookups in Discord are not needed here.
      deliver: ({ kind, messageId: id, message, sinceId }, route, done) => {
        const threadId = route ?? (kind === "create" ? id : null);
        const use = (thread) => {
          if (threadId === null) return { threadId };
          this.#nameThread(threadId);
          if (kind === "create") {
            const context = { parentId: null, opensThread: route === null, hasContentIntent: true };
            thread.receiveMessage(
              threadId,
              toIncomingMessage(message, contentOf(message, { bot: BOT, title: null }), context),
            );
          } else if (kind === "missed-changes") {
            thread.changesMissed(threadId, sinceId);
          } else {
            const change = kind === "edit" ? { kind, text: messageText(message, BOT), files: [] } : { kind };
            thread.messageChanged(threadId, id, message ? editedAt(message) : 0, change);
          }
          return { threadId };
        };
        object.effect(() =>
          this.#callObject(object, this.thread, `the Gateway's ${kind} of ${message?.content ?? id}`, use, done),
        );
      },
    };
  }

  #hubPorts(object) {
    return {
      ...object.ports,
      isConnected: () => this.machine.hasControl,
      sendFrame: () => {
        const complete = (how) => (how === "ok" ? this.machine.onAttachRequest() : this.cutControl());
        if (this.machine.hasControl)
          object.effect(() =>
            this.pendingCalls.push({ name: "the Hub's attach frame", isAttachFrame: true, complete }),
          );
      },
      callThread: (threadId, call, done) => {
        const use = (thread) => {
          this.#nameThread(threadId);
          return call(thread);
        };
        object.effect(() => this.#callObject(object, this.thread, "the Hub's call of the Thread", use, done));
      },
    };
  }
}
