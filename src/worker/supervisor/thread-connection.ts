/**
 * The worker's end of the connection to a Thread. It numbers the session's events, and keeps each one until the Thread
 * acknowledges it, across any number of reconnects. It does no I/O and keeps no timer.
 */
import type { Payload } from "../../protocol/contract.ts";
import type { InfoEvent, WorkerEvent } from "../../protocol/events.ts";
import { CLOSE, type ThreadFrame, type Welcome, type WorkerFrame } from "../../protocol/frames.ts";
import type { SupervisorFeatures } from "../feature-api/supervisor.ts";
import { prepareEvent, preparePreview, prepareSideTaskOutput } from "./outgoing.ts";
import { Questions } from "./questions.ts";
import { type SessionFiles, SessionRelay } from "./session-relay.ts";

const EVENTS_PER_FRAME = 20;
const LARGE_KINDS: readonly WorkerEvent["kind"][] = ["answer", "file", "upload", "asked"];
/** A full frame of features' events of this length, as JSON, is still within the size limit. */
const SHARED_PAYLOAD_LENGTH = 10_000;

/** An event that can nearly fill a frame gets a frame of its own. */
function isLarge(event: WorkerEvent): boolean {
  return "data" in event ? JSON.stringify(event).length > SHARED_PAYLOAD_LENGTH : LARGE_KINDS.includes(event.kind);
}

interface Transport {
  /** Drops the frame while there is no socket. */
  send(frame: WorkerFrame): void;
  /** Replaces the socket. No more frames are received from the old one. */
  reconnect(): void;
  /** Calls `done` when the frames that have reached the machine have been received, or the socket was found to be dead. */
  receiveWaitingFrames(done: () => void): void;
  /** Calls `done` when a new socket has had enough time to connect. */
  afterReconnectTime(done: () => void): void;
  /** Ends this connection and its session, and attaches again with a new one. */
  restart(): void;
  /** Asks for a call of `session.requestPreview`. The transport may delay the call, and merge several into one. */
  schedulePreview(): void;
  /** Called whenever `session.state` may have changed. */
  onStateChange(): void;
  /** Has a feature carry out its request. `done` gets the events that answer it. */
  serve(request: Payload, done: (events: readonly InfoEvent[]) => void): void;
}

export class ThreadConnection {
  readonly session: SessionRelay;
  /**
   * The Hub sent an attach request for this thread while this connection existed. The socket may be dead without the
   * worker knowing it, and the Thread does not ask twice, so an eviction must be followed by a new connection.
   */
  wasAttachRequested = false;
  readonly #stream: string;
  readonly #transport: Transport;
  readonly #files: SessionFiles;
  readonly #features: SupervisorFeatures;
  readonly #questions = new Questions((dialog, decision) => this.session.decide(dialog, decision));
  /** The events after number `#ackedCount`. The first `#sentCount` of them were sent on the current socket. */
  readonly #unacked: WorkerEvent[] = [];
  #ackedCount = 0;
  #sentCount = 0;
  /** The functions to call when the Thread has stored the events up to each number. */
  #awaitingAck: { readonly number: number; readonly done: () => void }[] = [];
  /** On the current socket, the Thread's `welcome` frame comes first, and is answered with `ready`. */
  #handshake: "none" | "welcomed" | "ready" = "none";
  /** The keys of the features' requests that are being carried out. */
  readonly #serving = new Set<string>();
  /**
   * It is set from the loss of a socket until it is known that no stop was lost with it. A session that asks to catch up
   * meanwhile is in `waiting`.
   */
  #outage: { readonly waiting: (() => void)[] } | null = null;
  #hasStarted = false;
  #isDraining = false;

  /** `stream` identifies this connection's events, and must never have been used before. */
  constructor(stream: string, files: SessionFiles, features: SupervisorFeatures, transport: Transport) {
    this.#stream = stream;
    this.#transport = transport;
    this.#files = files;
    this.#features = features;
    this.session = new SessionRelay(files, features.jobs, {
      emit: (event) => this.#unacked.push(...prepareEvent(this.#questions.onEvent(event), features)),
      flush: () => {
        this.#flush();
        transport.onStateChange();
      },
      onActivity: () => transport.schedulePreview(),
      preview: (activity) => this.#transport.send({ type: "preview", activity: preparePreview(activity) }),
      previewSideTask: (id, output) =>
        this.#transport.send({ type: "side-task-preview", id, output: prepareSideTaskOutput(output) }),
      catchUp: (done) => this.#catchUp(done),
      // On a new socket the Thread sends no request until it has heard of the recovery.
      onCrash: () => {
        if (this.#handshake !== "ready") return;
        this.onDisconnected();
        transport.reconnect();
      },
    });
  }

  /** False before the handshake: the Thread has asked for this connection, and has not yet sent the work that it has. */
  get canEvict(): boolean {
    return this.#handshake === "ready" && this.#hasNothingToReport && this.session.state === "cold";
  }

  /** The worker is draining, the Thread is not connected, and there is nothing left to report to it. */
  get isDrainedAndDisconnected(): boolean {
    return this.#isDraining && this.#handshake === "none" && this.#hasNothingToReport;
  }

  get #hasNothingToReport(): boolean {
    return this.#unacked.length === 0 && this.session.isIdle && this.#serving.size === 0;
  }

  /**
   * Whether the worker should not reconnect after the socket closed with this code. `drained` alone is not enough,
   * because a run may have begun while that close was on its way.
   */
  isDoneAfter(code: number): boolean {
    return this.isDrainedAndDisconnected || (code === CLOSE.drained && this.#unacked.length === 0);
  }

  /** Calls `done` when the Thread has stored all events so far, or never if this connection ends first. */
  whenStored(done: () => void): void {
    this.#awaitingAck.push({ number: this.#ackedCount + this.#unacked.length, done });
  }

  /** Tells the Thread that the worker is shutting down. */
  drain(): void {
    this.#isDraining = true;
    if (this.#handshake === "ready") this.#transport.send({ type: "draining" });
  }

  receive(frame: ThreadFrame): void {
    switch (frame.type) {
      case "welcome":
        return this.#onWelcome(frame);
      case "ack":
        if (frame.cursor > this.#ackedCount) this.#files.journal.append(frame.checkpoint);
        return this.#onAck(frame.cursor);
      case "decision":
        return this.session.decide(frame.dialog, this.#questions.onDecision(frame.dialog, frame.decision));
      case "submit":
      case "stop":
        this.session.request(frame);
        // The Thread submits nothing while it has a stop with no answer, so either request shows that no stop was lost.
        return this.#endOutage();
      case "feature":
        return this.#serve(frame);
    }
  }

  /** A Thread can repeat a request on each new socket. It is recognised by its `id`, or else by all of its data. */
  #serve(request: Payload): void {
    const key = JSON.stringify([request.name, Reflect.get(Object(request.data), "id") ?? request.data]);
    if (this.#serving.has(key)) return;
    this.#serving.add(key);
    this.#transport.serve(request, (events) => {
      this.#serving.delete(key);
      this.#unacked.push(...events.flatMap((event) => prepareEvent(event, this.#features)));
      this.#flush();
    });
  }

  /** If the edge stays out of reach, the session goes on with the messages that it has. */
  #catchUp(done: () => void): void {
    this.#transport.receiveWaitingFrames(() => {
      const outage = this.#outage;
      if (!outage) return done();
      outage.waiting.push(done);
      this.#transport.afterReconnectTime(() => this.#outage === outage && this.#endOutage());
    });
  }

  #endOutage(): void {
    const waiting = this.#outage?.waiting ?? [];
    this.#outage = null;
    for (const done of waiting) this.#catchUp(done);
  }

  onDisconnected(): void {
    if (this.#handshake !== "none") this.#outage ??= { waiting: [] };
    this.#handshake = "none";
    this.#sentCount = 0;
  }

  #onWelcome(welcome: Welcome): void {
    if (this.#handshake !== "none") return;
    const { stream, cursor, lastRequest, pendingStop = 0 } = welcome;
    // A Thread whose storage was restored or deleted has forgotten events that it acknowledged, or requests that it sent.
    const storedCount = stream === this.#stream ? cursor : 0;
    if (storedCount < this.#ackedCount || lastRequest < this.session.lastRequest) return this.#transport.restart();
    if (stream === this.#stream) this.#onAck(cursor);
    this.#handshake = "welcomed";
    if (this.#hasStarted) this.#flush();
    else {
      this.#hasStarted = true;
      this.session.start(welcome);
    }
    if (pendingStop > this.session.lastRequest) this.#outage ??= { waiting: [] };
    else this.#endOutage();
  }

  #onAck(cursor: number): void {
    const count = this.#unacked.splice(0, Math.max(0, cursor - this.#ackedCount)).length;
    this.#ackedCount += count;
    this.#sentCount = Math.max(0, this.#sentCount - count);
    for (const { number, done } of this.#awaitingAck) if (number <= this.#ackedCount) done();
    this.#awaitingAck = this.#awaitingAck.filter(({ number }) => number > this.#ackedCount);
  }

  #flush(): void {
    const endsHandshake = this.#handshake === "welcomed" && this.session.state !== "recovering";
    // `draining` has to come between the events and `ready`.
    const sharesFrame = endsHandshake && !this.#isDraining && this.#sentCount < this.#unacked.length;
    this.#sendEvents(sharesFrame);
    if (!endsHandshake) return;
    this.#handshake = "ready";
    if (this.#isDraining) this.drain();
    if (!sharesFrame) this.#transport.send({ type: "ready" });
    if (!this.session.isIdle) this.#transport.schedulePreview();
  }

  #sendEvents(endsWithReady: boolean): void {
    while (this.#handshake !== "none" && this.#sentCount < this.#unacked.length) {
      const next = this.#unacked.slice(this.#sentCount, this.#sentCount + EVENTS_PER_FRAME);
      const largeAt = next.findIndex(isLarge);
      const batch = largeAt === -1 ? next : next.slice(0, Math.max(1, largeAt));
      const first = this.#ackedCount + this.#sentCount + 1;
      this.#sentCount += batch.length;
      const isReady = endsWithReady && this.#sentCount === this.#unacked.length;
      this.#transport.send({ type: "events", stream: this.#stream, first, events: batch, ...(isReady && { isReady }) });
    }
  }
}
