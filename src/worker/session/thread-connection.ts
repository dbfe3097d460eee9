/**
 * The worker's end of the connection to a Thread. It numbers the driver's events, and keeps each one until the Thread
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
import { CLOSE, type ThreadFrame, type Welcome, type WorkerFrame } from "../../protocol/frames.ts";
import { Driver } from "./driver.ts";
import { prepareEvent, preparePreview } from "./outgoing.ts";
import type { SessionStore } from "./pi-adapter.ts";

const EVENTS_PER_FRAME = 20;
/** An event of these kinds can nearly fill a frame, so it gets a frame of its own. */
const LARGE_KINDS: readonly WorkerEvent["kind"][] = ["answer", "file", "upload", "asked"];

/** Every release ignores this event, because dialogs are numbered from 1. */
const NO_OP_EVENT: WorkerEvent = { kind: "closed", dialog: 0, how: "withdrawn" };

export interface Transport {
  /** Drops the frame while there is no socket. */
  send(frame: WorkerFrame): void;
  /** Asks for a call of `sendPreview`. The transport may delay the call, and merge several requests into one. */
  requestPreview(): void;
}

export class ThreadConnection {
  readonly driver: Driver;
  /**
   * The Hub sent an attach request for this thread while this connection existed. The socket may be dead without the
   * worker knowing it, and the Thread does not ask twice, so an eviction must be followed by a new connection.
   */
  wasAttachRequested = false;
  readonly #stream: string;
  readonly #transport: Transport;
  /** The events after number `#ackedCount`. The first `#sentCount` of them were sent on the current socket. */
  readonly #unacked: WorkerEvent[] = [];
  #ackedCount = 0;
  #sentCount = 0;
  /** The Thread's `welcome` frame has arrived on the current socket. */
  #isWelcomed = false;
  #isDraining = false;
  /** Both come from the latest welcome, because the edge may be replaced by another release between two sockets. */
  #edgeCapabilities: Announced;
  #machineName: string | undefined;
  /** The number of the event that is replaced by the warning to update the edge, each time that it is sent. */
  #warningNumber: number | undefined;

  /** `stream` identifies this driver's events, and must never have been used before. */
  constructor(stream: string, sessions: SessionStore, transport: Transport) {
    this.#stream = stream;
    this.#transport = transport;
    this.driver = new Driver(sessions, {
      emit: (event) => this.#unacked.push(...prepareEvent(event)),
      flush: () => this.#flush(),
      onActivity: () => transport.requestPreview(),
    });
  }

  /** False before the welcome: the Thread has asked for this connection, and has not yet sent the work that it has. */
  get canEvict(): boolean {
    return this.#isWelcomed && this.#unacked.length === 0 && this.driver.isIdle;
  }

  /** The worker is draining, the Thread is not connected, and there is nothing left to report to it. */
  get isDrainedAndDisconnected(): boolean {
    return this.#isDraining && !this.#isWelcomed && this.#unacked.length === 0 && this.driver.isIdle;
  }

  /**
   * Whether the worker should not reconnect after the socket closed with this code. `drained` alone is not enough,
   * because a run may have begun while that close was on its way.
   */
  isDoneAfter(code: number): boolean {
    return this.isDrainedAndDisconnected || (code === CLOSE.drained && this.#unacked.length === 0);
  }

  /** Tells the Thread that the worker is shutting down. */
  drain(): void {
    this.#isDraining = true;
    if (this.#isWelcomed) this.#send({ type: "draining" });
  }

  receive(frame: ThreadFrame): void {
    switch (frame.type) {
      case "welcome":
        return this.#onWelcome(frame);
      case "ack":
        return this.#onAck(frame.cursor);
      case "decision":
        return this.driver.decide(frame.dialog, frame.decision);
      case "submit": {
        const { job } = frame;
        if (job?.kind === "unknown") return this.driver.refuse(frame, updateWorkerCause(this.#machineName));
        return this.driver.request({ ...frame, job });
      }
      case "stop":
        return this.driver.request(frame);
      case "unknown":
        return;
    }
  }

  /** Sends the current activity, unless the run has ended since the preview was requested. */
  sendPreview(): void {
    const { activity } = this.driver;
    if (activity) this.#send({ type: "preview", activity: preparePreview(activity) });
  }

  onDisconnected(): void {
    this.#isWelcomed = false;
    this.#sentCount = 0;
  }

  #onWelcome({ stream, cursor, session, position, setup, capabilities, machine }: Welcome): void {
    if (this.#isWelcomed) return;
    this.#edgeCapabilities = capabilities;
    this.#machineName = machine;
    if (stream === this.#stream) this.#onAck(cursor);
    else if (this.#ackedCount + this.#unacked.length === 0)
      this.driver.recover(setup, session, stream === null ? null : position);
    this.#isWelcomed = true;
    this.#flush();
    if (this.#isDraining) this.drain();
    this.#send({ type: "ready", capabilities: WORKER_CAPABILITIES });
    if (this.driver.activity) this.#transport.requestPreview();
  }

  #onAck(cursor: number): void {
    const count = this.#unacked.splice(0, Math.max(0, cursor - this.#ackedCount)).length;
    this.#ackedCount += count;
    this.#sentCount = Math.max(0, this.#sentCount - count);
  }

  #flush(): void {
    while (this.#isWelcomed && this.#sentCount < this.#unacked.length) {
      const next = this.#unacked.slice(this.#sentCount, this.#sentCount + EVENTS_PER_FRAME);
      const largeAt = next.findIndex(({ kind }) => LARGE_KINDS.includes(kind));
      const batch = largeAt === -1 ? next : next.slice(0, Math.max(1, largeAt));
      const first = this.#ackedCount + this.#sentCount + 1;
      this.#sentCount += batch.length;
      const events = batch.map((event, index) => (this.#edgeAccepts(event) ? event : this.#substitute(first + index)));
      this.#send({ type: "events", stream: this.#stream, first, events });
      // Nobody can answer a question that the edge cannot show, so pi would wait for it until the run is stopped.
      for (const event of batch)
        if (event.kind === "asked" && !this.#edgeAccepts(event)) this.driver.decide(event.dialog, null);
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
  #substitute(eventNumber: number): WorkerEvent {
    this.#warningNumber ??= eventNumber;
    return eventNumber === this.#warningNumber ? { kind: "warning", cause: UPDATE_EDGE_WARNING } : NO_OP_EVENT;
  }
}
