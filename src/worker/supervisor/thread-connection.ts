/**
 * The worker's end of the connection to a Thread. It numbers the session's events, and keeps each one until the Thread
 * acknowledges it, across any number of reconnects. It does no I/O and keeps no timer.
 */
import {
  type Announced,
  type Capability,
  supports,
  UPDATE_EDGE_WARNING,
  updateWorkerCause,
  WORKER_CAPABILITIES,
} from "../../protocol/capabilities.ts";
import type { WorkerEvent } from "../../protocol/events.ts";
import { type Attachment, CLOSE, type ThreadFrame, type Welcome, type WorkerFrame } from "../../protocol/frames.ts";
import { prepareEvent, preparePreview, prepareTaskOutput } from "./outgoing.ts";
import { Questions } from "./questions.ts";
import { type SessionFiles, SessionRelay } from "./session-relay.ts";
import type { Transcript } from "./transcribe.ts";

const EVENTS_PER_FRAME = 20;
/** An event of these kinds can nearly fill a frame, so it gets a frame of its own. */
const LARGE_KINDS: readonly WorkerEvent["kind"][] = ["answer", "file", "upload", "asked", "transcript"];

/** Every release ignores this event, because dialogs are numbered from 1. */
const NO_OP_EVENT: WorkerEvent = { kind: "closed", dialog: 0, how: "withdrawn" };
/** An edge that cannot show this in the receipt posts it as a warning. */
const AT_CAPACITY = "The machine runs as many sessions as it may, so this message waits for one to end.";
const NEEDS_LOGIN =
  "pi has no model, so this message waits. Use /login in pi's terminal on the machine, or update the edge and use /login here.";
const DISK_FULL = "The machine's disk is full, so this message waits until space is freed.";

export interface Transport {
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
  transcribe(file: Attachment, done: (transcript: Transcript) => void): void;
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
  readonly #questions = new Questions((dialog, decision) => this.session.decide(dialog, decision));
  /** The events after number `#ackedCount`. The first `#sentCount` of them were sent on the current socket. */
  readonly #unacked: WorkerEvent[] = [];
  #ackedCount = 0;
  #sentCount = 0;
  /** The functions to call when the Thread has stored the events up to each number. */
  #awaitingAck: { readonly number: number; readonly done: () => void }[] = [];
  /** On the current socket, the Thread's `welcome` frame comes first, and is answered with `ready`. */
  #handshake: "none" | "welcomed" | "ready" = "none";
  /** The ids of the voice messages that are being transcribed. */
  readonly #transcribing = new Set<string>();
  /**
   * It is set from the loss of a socket until it is known that no stop was lost with it. A session that asks to catch up
   * meanwhile is in `waiting`.
   */
  #outage: { readonly waiting: (() => void)[] } | null = null;
  #hasStarted = false;
  #isDraining = false;
  /** Both come from the latest welcome, because the edge may be replaced by another release between two sockets. */
  #edgeCapabilities: Announced;
  #machineName: string | undefined;
  /** The number of the event that is replaced by the warning to update the edge, each time that it is sent. */
  #warningNumber: number | undefined;

  /** `stream` identifies this connection's events, and must never have been used before. */
  constructor(stream: string, files: SessionFiles, transport: Transport) {
    this.#stream = stream;
    this.#transport = transport;
    this.#files = files;
    this.session = new SessionRelay(files, {
      emit: (event) => this.#unacked.push(...prepareEvent(this.#questions.onEvent(event))),
      flush: () => {
        this.#flush();
        transport.onStateChange();
      },
      onActivity: () => transport.schedulePreview(),
      preview: (activity) => this.#send({ type: "preview", activity: preparePreview(activity) }),
      previewTask: (id, output) => this.#send({ type: "task-preview", id, output: prepareTaskOutput(output) }),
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
    return this.#unacked.length === 0 && this.session.isIdle && this.#transcribing.size === 0;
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
    if (this.#handshake === "ready") this.#send({ type: "draining" });
  }

  receive(frame: ThreadFrame): void {
    switch (frame.type) {
      case "welcome":
        return this.#onWelcome(frame);
      case "ack":
        if (frame.checkpoint && frame.cursor > this.#ackedCount) this.#files.journal.append(frame.checkpoint);
        return this.#onAck(frame.cursor);
      case "decision":
        return this.session.decide(frame.dialog, this.#questions.onDecision(frame.dialog, frame.decision));
      case "submit": {
        const { job } = frame;
        if (job?.kind === "unknown") return this.session.refuse(frame, updateWorkerCause(this.#machineName));
        this.session.request({ ...frame, job });
        // The Thread submits nothing while it has a stop with no answer.
        return this.#endOutage();
      }
      case "stop":
        this.session.request(frame);
        return this.#endOutage();
      case "transcribe":
        return this.#transcribe(frame.id, frame.file);
      case "unknown":
        return;
    }
  }

  #transcribe(id: string, file: Attachment): void {
    if (this.#transcribing.has(id)) return;
    this.#transcribing.add(id);
    this.#transport.transcribe(file, (transcript) => {
      this.#transcribing.delete(id);
      this.#unacked.push(...prepareEvent({ kind: "transcript", id, ...transcript }));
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
    const { stream, cursor, capabilities, machine, lastRequest = Infinity, pendingStop = 0 } = welcome;
    // A Thread whose storage was restored or deleted has forgotten events that it acknowledged, or requests that it sent.
    const storedCount = stream === this.#stream ? cursor : 0;
    if (storedCount < this.#ackedCount || lastRequest < this.session.lastRequest) return this.#transport.restart();
    this.#edgeCapabilities = capabilities;
    this.#machineName = machine;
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
    this.#sendEvents();
    if (this.#handshake !== "welcomed" || this.session.state === "recovering") return;
    this.#handshake = "ready";
    if (this.#isDraining) this.drain();
    this.#send({ type: "ready", capabilities: WORKER_CAPABILITIES });
    if (!this.session.isIdle) this.#transport.schedulePreview();
  }

  #sendEvents(): void {
    while (this.#handshake !== "none" && this.#sentCount < this.#unacked.length) {
      const next = this.#unacked.slice(this.#sentCount, this.#sentCount + EVENTS_PER_FRAME);
      const largeAt = next.findIndex(({ kind }) => LARGE_KINDS.includes(kind));
      const batch = largeAt === -1 ? next : next.slice(0, Math.max(1, largeAt));
      const first = this.#ackedCount + this.#sentCount + 1;
      this.#sentCount += batch.length;
      const events = batch.map((event, index) =>
        this.#edgeAccepts(event) ? event : this.#substitute(event, first + index),
      );
      this.#send({ type: "events", stream: this.#stream, first, events });
      // Nobody can answer a question that the edge cannot show, so pi would wait for it until the run is stopped.
      for (const event of batch)
        if (event.kind === "asked" && !this.#edgeAccepts(event)) this.session.decide(event.dialog, null);
    }
  }

  /** Every frame to the Thread goes through here. One of a type that the edge did not announce is dropped. */
  #send(frame: WorkerFrame): void {
    if (supports(this.#edgeCapabilities, `frame:${frame.type}`)) this.#transport.send(frame);
  }

  #edgeAccepts(event: WorkerEvent): boolean {
    const needed: Capability = event.kind === "asked" ? `question:${event.question.kind}` : `event:${event.kind}`;
    return supports(this.#edgeCapabilities, needed);
  }

  /**
   * An event that the edge did not announce is replaced rather than dropped, so that later events keep their numbers.
   * The first replacement tells the thread to update the edge.
   */
  #substitute(event: WorkerEvent, eventNumber: number): WorkerEvent {
    if (event.kind === "at-capacity")
      return event.active
        ? { kind: "warning", cause: event.needsLogin ? NEEDS_LOGIN : event.isDiskFull ? DISK_FULL : AT_CAPACITY }
        : NO_OP_EVENT;
    // These come with every run or `/diff`, and an older edge works as before without them.
    if (event.kind === "changes" || event.kind === "proposal") return NO_OP_EVENT;
    this.#warningNumber ??= eventNumber;
    return eventNumber === this.#warningNumber ? { kind: "warning", cause: UPDATE_EDGE_WARNING } : NO_OP_EVENT;
  }
}
