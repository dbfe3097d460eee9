/** A thread that the worker is attached to: its attachment, wired to a socket and a clock. */
import { randomUUID } from "node:crypto";
import { threadFrameSchema } from "../../protocol/frames.ts";
import { ThreadConnection } from "../session/thread-connection.ts";
import type { Sessions } from "../port.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";
import type { Activity } from "../../protocol/events.ts";

/** Discord allows about five edits in five seconds, and receipts need some of them. */
const PREVIEW_EVERY_MS = 1_500;
/** With many runs at once, their previews together keep to ten a second: a fifth of what Discord allows a bot. */
const PREVIEW_SHARE_MS = 100;
/** Lets a tool's start and a quick end share one preview. */
const PREVIEW_DELAY_MS = 100;

export interface WarmThreadOptions {
  readonly edge: EdgeAddress;
  readonly threadId: string;
  readonly sessions: Sessions;
  onChange(): void;
  /** How many of the worker's threads are at work. */
  working(): number;
  /** The edge says that the thread is not this machine's, or lets a worker go that is leaving. */
  onReleased(): void;
}

export class WarmThread {
  lastUsed = Date.now();
  readonly attachment: ThreadConnection;
  readonly #socket: EdgeSocket;
  #previewTimer: NodeJS.Timeout | undefined;
  #previewedAt = 0;

  constructor(options: WarmThreadOptions) {
    this.attachment = new ThreadConnection(randomUUID(), options.sessions, {
      send: (frame) => {
        this.lastUsed = Date.now();
        this.#socket.send(frame);
        options.onChange();
      },
      preview: () => (this.#previewTimer ??= this.#previewSoon(options.working())),
    });
    this.#socket = connectToEdge(options.edge, `/threads/${options.threadId}/socket`, threadFrameSchema, {
      onFrame: (frame) => this.attachment.receive(frame),
      onClose: (code) => {
        this.attachment.disconnected();
        if (this.attachment.isDoneAfter(code)) options.onReleased();
      },
      onRefused: (status) => status === 403 && options.onReleased(),
    });
  }

  get canEvict(): boolean {
    return this.attachment.canEvict;
  }

  get isWorking(): boolean {
    const { isIdle, isAsking, isLent } = this.attachment.driver;
    return !isIdle && !isAsking && !isLent;
  }

  /** The socket goes first: what an abort does to the run from here on is for the next driver to find in the file. */
  close(): Promise<void> {
    clearTimeout(this.#previewTimer);
    this.#socket.close();
    this.attachment.disconnected();
    return new Promise((resolve) => this.attachment.driver.close(resolve));
  }

  #previewSoon(working: number): NodeJS.Timeout {
    const everyMs = Math.max(PREVIEW_EVERY_MS, working * PREVIEW_SHARE_MS);
    const delay = Math.max(PREVIEW_DELAY_MS, this.#previewedAt + everyMs - Date.now());
    return setTimeout(() => {
      this.#previewTimer = undefined;
      const activity: Activity | null = this.attachment.driver.activity;
      if (!activity) return;
      this.#previewedAt = Date.now();
      this.#socket.send({ type: "preview", activity });
    }, delay);
  }
}
