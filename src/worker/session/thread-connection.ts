/** The worker's end of a Thread's socket: it numbers a driver's events and keeps each until it is acknowledged. */
import {
  type Announced,
  type Capability,
  supports,
  UPDATE_EDGE_WARNING,
  updateWorkerCause,
  WORKER_CAPABILITIES,
} from "../../protocol/capabilities.ts";
import { CLOSE, type ThreadFrame, type Welcome, type WorkerFrame } from "../../protocol/frames.ts";
import { Driver } from "./driver.ts";
import type { Sessions } from "../port.ts";
import type { Activity, WorkerEvent } from "../../protocol/events.ts";

const EVENTS_IN_A_FRAME = 20;
/** Each of these goes in a frame of its own. */
const LARGE: readonly WorkerEvent["kind"][] = ["answer", "file", "upload", "asked"];

/** Every release ignores this event, because dialogs are numbered from 1. */
const NO_EFFECT: WorkerEvent = { kind: "closed", dialog: 0, how: "withdrawn" };

export interface Wire {
  send(frame: WorkerFrame): void;
  /** May be thinned out, or dropped. */
  preview(activity: Activity): void;
}

export class ThreadConnection {
  readonly driver: Driver;
  /**
   * The Hub rang for this thread while this attachment existed. Its socket may be dead without our knowing, and the
   * Thread does not ask twice, so an eviction must be followed by a new attachment.
   */
  wasAttachRequested = false;
  readonly #stream: string;
  readonly #wire: Wire;
  /** The events after number `#acked`. The first `#sent` of them went out on the current socket. */
  #unacked: WorkerEvent[] = [];
  #acked = 0;
  #sent = 0;
  #isWelcome = false;
  #isLeaving = false;
  /** Both come from the latest welcome: the edge may be replaced by another release between two sockets. */
  #edgeCapabilities: Announced;
  #machineName: string | undefined;
  #hasWarnedOfOldEdge = false;

  /** `stream` must never have been used before. */
  constructor(stream: string, sessions: Sessions, wire: Wire) {
    this.#stream = stream;
    this.#wire = wire;
    this.driver = new Driver(sessions, {
      emit: (event) => this.#unacked.push(event),
      flush: () => this.#flush(),
      preview: (activity) => wire.preview(activity),
    });
  }

  /** Not before the welcome: the Thread asked for us, and has yet to say what for. */
  get canEvict(): boolean {
    return this.#isWelcome && this.#unacked.length === 0 && this.driver.isIdle;
  }

  /** Leaving, with no Thread on the line and nothing to tell it. */
  get isGone(): boolean {
    return this.#isLeaving && !this.#isWelcome && this.#unacked.length === 0 && this.driver.isIdle;
  }

  /** Whether a socket that closed with this code was the last. A run may begin while the farewell is on its way. */
  isDoneAfter(code: number): boolean {
    return this.isGone || (code === CLOSE.drained && this.#unacked.length === 0);
  }

  leave(): void {
    this.#isLeaving = true;
    if (this.#isWelcome) this.#wire.send({ type: "draining" });
  }

  receive(frame: ThreadFrame): void {
    switch (frame.type) {
      case "welcome":
        return this.#welcome(frame);
      case "ack":
        return this.#acknowledge(frame.cursor);
      case "decision":
        return this.driver.answer(frame.dialog, frame.decision);
      case "submit": {
        const { job } = frame;
        if (job?.kind === "unknown") return this.driver.refuse(frame, updateWorkerCause(this.#machineName));
        return this.driver.order({ ...frame, job });
      }
      case "stop":
        return this.driver.order(frame);
      case "unknown":
        return;
    }
  }

  disconnected(): void {
    this.#isWelcome = false;
    this.#sent = 0;
  }

  #welcome({ stream, cursor, session, position, setup, capabilities, machine }: Welcome): void {
    if (this.#isWelcome) return;
    this.#edgeCapabilities = capabilities;
    this.#machineName = machine;
    if (stream === this.#stream) this.#acknowledge(cursor);
    else if (this.#acked + this.#unacked.length === 0)
      this.driver.recover(setup, session, stream === null ? null : position);
    this.#isWelcome = true;
    this.#flush();
    if (this.#isLeaving) this.leave();
    this.#wire.send({ type: "ready", capabilities: WORKER_CAPABILITIES });
    const { activity } = this.driver;
    if (activity) this.#wire.preview(activity);
  }

  #acknowledge(cursor: number): void {
    const count = this.#unacked.splice(0, Math.max(0, cursor - this.#acked)).length;
    this.#acked += count;
    this.#sent = Math.max(0, this.#sent - count);
  }

  #flush(): void {
    while (this.#isWelcome && this.#sent < this.#unacked.length) {
      const next = this.#unacked.slice(this.#sent, this.#sent + EVENTS_IN_A_FRAME);
      const largeAt = next.findIndex(({ kind }) => LARGE.includes(kind));
      const events = largeAt === -1 ? next : next.slice(0, Math.max(1, largeAt));
      const first = this.#acked + this.#sent + 1;
      this.#sent += events.length;
      this.#wire.send({
        type: "events",
        stream: this.#stream,
        first,
        events: events.map((event) => this.#forEdge(event)),
      });
    }
  }

  /**
   * An event that the edge did not announce is replaced rather than dropped, so that later events keep their numbers.
   * The first replacement tells the thread to update the edge.
   */
  #forEdge(event: WorkerEvent): WorkerEvent {
    const needed: Capability = event.kind === "asked" ? `question:${event.question.kind}` : `event:${event.kind}`;
    if (supports(this.#edgeCapabilities, needed)) return event;
    if (this.#hasWarnedOfOldEdge) return NO_EFFECT;
    this.#hasWarnedOfOldEdge = true;
    return { kind: "warning", cause: UPDATE_EDGE_WARNING };
  }
}
