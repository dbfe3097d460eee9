// The product's Threads, Hub, Gateway, ThreadConnections, relays and drivers, with models of all between them.
import { GatewayCore } from "../../src/edge/discord/gateway/core.ts";
import { DiscordHub } from "../../src/edge/discord/views/hub.ts";
import { DiscordThread } from "../../src/edge/discord/views/thread.ts";
import { Assignments } from "../../src/edge/hub/assignments.ts";
import { ChannelProjects } from "../../src/edge/hub/channel-projects.ts";
import { Machines } from "../../src/edge/hub/machines.ts";
import { PING_EVERY_MS } from "../../src/protocol/frames.ts";
import { edgeFeatures } from "../support/edge-features.ts";
import { ModelCheck } from "./model-check.ts";
import { ModelChildren } from "./model-children.ts";
import { ModelDiscord } from "./model-discord.ts";
import { ModelGateway } from "./model-gateway.ts";
import { ModelMoves } from "./model-moves.ts";
import { ModelPullRequest } from "./model-pull-request.ts";
import { ModelWorker } from "./model-worker.ts";
import { BOT_ID, CHANNEL_ID, gatewayPorts, hubPorts, partOf, threadPorts } from "./ports.ts";
import { SimulatedObject } from "./simulated-object.ts";
import { SimulatedThread } from "./simulated-thread.ts";

export { BOT_ID, CHANNEL_ID, partOf };

const PROFILE = { projects: ["app"], users: [], guardedProjects: ["app"] };
const ASSIGNMENT = { machineId: "laptop", machine: "laptop", project: null, users: [] };
const DISCORD_TIMEOUT_MS = 10_000;
const RECONNECT_DELAY_MS = 300;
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
  features = edgeFeatures;
  /** The first is the one that the person opens, and the others are its children. */
  threads = [];
  /** Calls between the objects, calls to Discord, the workers' requests, and the frames of their control sockets. */
  pendingCalls = [];
  /** Every entry that a schedule's or a hook's history has had. The Hub keeps only the latest. */
  triggerLog = new Map();
  discord = new ModelDiscord(this);
  pullRequest = new ModelPullRequest(this);
  hub = new SimulatedObject(
    this,
    "Hub",
    (object) => new DiscordHub(hubPorts(this, object), this.features),
    () => this.workers.forEach((worker) => worker.cutControl()),
  );

  discordGateway = new ModelGateway(this);
  gateway = new SimulatedObject(
    this,
    "Gateway",
    (object) => new GatewayCore(gatewayPorts(this, object)),
    () => this.#gatewayCrashed(),
  );

  areFaultsOver = false;
  /** This many of the next requests to the model meet a usage limit. */
  limitsDue = 0;
  backup = null;
  indexCalls = [];
  /** The edge has been restored from `backup`, or has lost its storage. */
  wasRewound = false;
  #focus = null;

  /**
   * `log`, if it is given, receives a line for everything that happens. With `hasSlowChannel`, each message between the
   * supervisor and the session process is an event of its own. With `hasMoves` there is a second machine.
   */
  constructor({
    log,
    hasGateway = false,
    hasSlowChannel = false,
    hasCheck = false,
    hasMoves = false,
    hasChildren = false,
  } = {}) {
    this.check = hasCheck ? new ModelCheck(this) : null;
    this.moves = hasMoves ? new ModelMoves(this) : null;
    this.children = hasChildren ? new ModelChildren(this) : null;
    Object.assign(this, { log, hasGateway, hasSlowChannel, hasSeveral: hasMoves || hasChildren });
    this.workers = (hasMoves ? ["laptop", "server"] : ["laptop"]).map((id) => new ModelWorker(this, id));
    this.main = this.#addThread();
    this.objects = [this.main.object, this.hub, this.gateway];
    if (hasGateway)
      this.gateway.call((gateway) => gateway.start({ botId: BOT_ID, ownerId: "1", hasContentIntent: true }, "hash"));
    this.now++;
    for (const { id } of this.workers)
      this.hub.call((hub) =>
        partOf(hub, Machines).join(id, { ...PROFILE, name: id }, { hash: id, isFromSettings: true }, ""),
      );
    // A new thread would otherwise go to whichever machine has connected last.
    if (hasMoves)
      this.hub.call((hub) =>
        partOf(hub, ChannelProjects).remember(CHANNEL_ID, { machineId: "laptop", project: "app" }),
      );
  }

  /** The thread and machine that actions apply to. Outside `within`, that is the first thread on the machine that owns it. */
  get machine() {
    return this.#focus ?? this.main.owner;
  }

  get #thread() {
    return this.#focus?.thread ?? this.main;
  }

  get thread() {
    return this.#thread.object;
  }

  get threadId() {
    return this.#thread.id;
  }

  set threadId(id) {
    this.#thread.id = id;
  }

  get sockets() {
    return this.#thread.sockets;
  }

  get stored() {
    return this.#thread.stored;
  }

  get indexed() {
    return this.#thread.indexed;
  }

  get isErased() {
    return this.#thread.isErased;
  }

  /** Every thread on every machine. */
  get machines() {
    return this.hasSeveral ? this.threads.flatMap(({ machines }) => machines) : this.main.machines;
  }

  within(machine, run) {
    const outer = this.#focus;
    this.#focus = machine;
    try {
      return run();
    } finally {
      this.#focus = outer;
    }
  }

  #addThread() {
    const thread = new SimulatedThread(this, (own) => new DiscordThread(threadPorts(this, own), this.features));
    this.threads.push(thread);
    return thread;
  }

  /** The Durable Object of that thread. A call for no thread goes to the first, and does nothing there. */
  objectOf(threadId) {
    this.main.id ??= threadId;
    const known = threadId === null ? this.main : this.threads.find(({ id }) => id === threadId);
    if (known) return known.object;
    if (!this.children) throw new Error("One message opened two threads.");
    const { object } = Object.assign(this.#addThread(), { id: threadId });
    this.objects.push(object);
    return object;
  }

  committed(changes, object) {
    const thread = this.threads.find((each) => each.object === object);
    for (const { table, key, value } of changes) {
      if (table === "inbox" && value && !thread.stored.has(key)) {
        thread.stored.set(key, value);
        if (thread === this.main) for (const model of [this.check, this.pullRequest]) model?.onStored(value);
      }
      if (thread === this.main && table === "cells" && key === "record") this.moves?.onRecord(value);
      if (table === "triggers" && value)
        for (const entry of value.history) this.triggerLog.set(`${key} ${entry.at}`, { ...entry, id: value.id });
    }
  }

  /** Starts a call of an object. `done` gets null if the call or its answer is lost. */
  request(name, to, use, done) {
    const complete = (how) => {
      const result = how === "ok" || how === "answer-lost" ? to.call(use) : null;
      done(how === "ok" && result ? result.value : null);
    };
    this.pendingCalls.push({ name, complete, done });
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
    const lost = this.pendingCalls.filter(({ done }) => done);
    this.pendingCalls = this.pendingCalls.filter(({ done }) => !done);
    if (!which(1)) for (const object of this.objects) object.crash();
    for (const [index, object] of this.objects.entries()) {
      if (!which(index)) continue;
      object.crash();
      object.tables = structuredClone(this.backup[index] ?? new Map());
      object.alarm = this.now;
    }
    this.wasRewound = true;
    for (const { done } of lost) done(null);
  }

  cutControl() {
    this.machine.worker.cutControl();
  }

  /** `isStray` is a dead worker's request, arriving late. */
  connect(isStray = false, machine = this.machine) {
    const { thread } = machine;
    const assignment = this.hasSeveral ? machine.lastAuthorization : ASSIGNMENT;
    if (!assignment) return;
    if (!isStray) machine.authorization = null;
    const socket = { thread, epoch: null, isOpen: true, up: new Pipe(), down: new Pipe() };
    thread.sockets.push(socket);
    if (isStray) socket.up.break(this.now);
    const accepted = thread.object.call((core) =>
      core.attach(thread.id, assignment, (epoch) => (socket.epoch = epoch)),
    );
    if (accepted && !isStray) machine.socket = socket;
    // The Thread refuses a machine that it has left, until the Hub has heard of that and refuses it first.
    if (socket.epoch === 0) machine.reconnectAt = this.now + RECONNECT_DELAY_MS;
  }

  /** The edge asks the Hub before it passes a socket to the Thread, and the thread can move in between. */
  #authorize(machine) {
    const answer = this.hub.call((hub) => partOf(hub, Assignments).authorize(machine.worker.id, machine.thread.id));
    if (answer?.value) machine.authorization = machine.lastAuthorization = answer.value;
    else if (answer) machine.detach();
  }

  /** Runs what happens on each machine without the network. */
  settle() {
    for (const machine of this.machines) machine.settle();
  }

  /** Adds to `events` everything that can happen next with no fault and no person. */
  collectEvents(events) {
    for (let call; (call = this.indexCalls.shift()); call.answer(true)) call.thread.indexed = call.summary;
    if (!this.hasSlowChannel) this.settle();
    this.moves?.checkOwner();
    const { machines } = this;
    for (const machine of machines)
      for (const [what, run] of machine.localEvents()) events.push(() => this.#logged(what, run, machine));
    for (const call of this.pendingCalls) events.push(() => this.completeCall(call, "ok"));
    for (const { sockets } of this.threads)
      for (const socket of sockets)
        if (socket.up.frames.length > 0) events.push(() => this.toThread(socket, socket.up.frames.shift()));
    if (this.discordGateway.socket?.frames.length > 0) events.push(() => this.discordGateway.deliverNext());
    for (const object of this.objects) {
      if (object.alarm !== null && object.alarm <= this.now) events.push(() => this.#fireAlarm(object));
    }
    for (const worker of this.workers) {
      if (worker.isAsleep) continue;
      if (worker.isDrained) events.push(() => worker.endDrain());
      if (worker.isOn && !worker.hasControl && !worker.isDraining) events.push(() => this.#connectControl(worker));
    }
    for (const machine of machines) {
      if (!machine.isAsleep) this.#collectSocketEvents(machine, events);
      if (machine.process?.isRunning && machine.process.opening)
        events.push(() => this.#logged("the session opens", machine.process.opening, machine));
      for (const name of machine.pi?.waits.keys() ?? []) events.push((random) => this.#release(machine, name, random));
    }
  }

  #collectSocketEvents(machine, events) {
    const { socket } = machine;
    const add = (what, run) => events.push(() => this.#logged(what, run, machine));
    if (machine.connection && !socket && machine.reconnectAt <= this.now) {
      if (this.hasSeveral && !machine.authorization) add("the Hub checks an attach", () => this.#authorize(machine));
      else add("the worker attaches", () => this.connect(false, machine));
    }
    if (socket?.down.frames.length > 0) events.push(() => this.toWorker(socket.down.frames.shift(), machine));
    if (pingTimeoutOf(machine) <= this.now) add("the worker gives up on its socket", () => machine.disconnect());
  }

  /** When a worker will next find that its pings go unanswered, or try again to attach. */
  nextWorkerTimeout() {
    const retries = this.machines.map(({ reconnectAt }) => reconnectAt).filter((at) => at > this.now);
    return Math.min(...this.machines.map(pingTimeoutOf), ...retries);
  }

  toThread(socket, frame) {
    const { thread = this.main } = socket;
    this.log?.(`to the Thread${this.#nameOf({ thread })} on socket ${socket.epoch}: ${JSON.stringify(frame)}`);
    if (frame === "close") {
      socket.isOpen = false;
      return thread.object.call((core) => core.socketClosed(socket.epoch));
    }
    socket.up.delivered.push(frame);
    thread.object.call((core) => core.receiveFrame(socket.epoch, frame));
  }

  toWorker(frame, machine = this.machine) {
    this.log?.(`to the worker${this.#nameOf(machine)}: ${JSON.stringify(frame)}`);
    if (frame === "close") return machine.closedByEdge();
    machine.socket.down.delivered.push(frame);
    machine.onArrived(frame);
    machine.connection.receive(frame);
  }

  #release(machine, name, random) {
    const { pi, thread } = machine;
    const usual = name === "model" ? "answer" : "go";
    let how = (name === "model" ? ["tool", "tool", "tool", "error"] : name.startsWith("input") ? ["swallow"] : [])[
      random % 10
    ];
    // Only a run with a tool is checked, paused or starts children, and few schedules would get that far by chance.
    const needsTool = this.check || this.moves || this.children?.due.has(thread);
    if (name === "model" && needsTool && pi.entries.at(-1).message.role === "user") how ??= "tool";
    // A run goes on while both machines are checked, so that the move has to pause it.
    if (name === "model" && this.moves?.isMoving && !this.areFaultsOver && random !== 0) how = "tool";
    if (name === "model" && this.limitsDue > 0 && !this.areFaultsOver) how = (this.limitsDue--, "limit");
    this.log?.(`pi${this.#nameOf(machine)} goes on from ${name}: ${how ?? usual}`);
    machine.hasSwallowed ||= how === "swallow";
    if (name === "close") machine.process.pi = null;
    pi.release(name, how ?? usual);
  }

  #fireAlarm(object) {
    this.#logged(`the ${object.name}'s alarm fires`, () => object.fireAlarm());
  }

  #connectControl(worker) {
    this.log?.(`${worker.id} connects to the Hub`);
    worker.hasControl = true;
    this.hub.call((hub) => hub.onMachineConnected(worker.id));
  }

  #logged(what, run, machine) {
    this.log?.(`${what}${machine ? this.#nameOf(machine) : ""}`);
    run();
  }

  /** For the log, where there are several threads or machines. */
  #nameOf({ thread, worker }) {
    return this.hasSeveral ? ` [thread ${this.threads.indexOf(thread)}${worker ? ` on ${worker.id}` : ""}]` : "";
  }

  /** The heartbeats are left out of this world, but their alarm is what wakes a Gateway that has crashed. */
  #gatewayCrashed() {
    this.discordGateway.socket = null;
    if (this.gateway.alarm !== null) this.gateway.alarm = Math.min(this.gateway.alarm, this.now + HEARTBEAT_MS);
  }
}

function pingTimeoutOf({ socket }) {
  return Math.min(socket?.up.brokenAt ?? Infinity, socket?.down.brokenAt ?? Infinity) + 2 * PING_EVERY_MS;
}
