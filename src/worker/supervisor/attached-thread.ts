/** A thread that the worker is attached to: its ThreadConnection, together with a real socket and real timers. */
import { randomUUID } from "node:crypto";
import { threadFrameSchema } from "../../protocol/frames.ts";
import type { SessionStore } from "../session/pi-adapter.ts";
import { ThreadConnection } from "../session/thread-connection.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";

/** Discord allows about five edits in five seconds in one thread, and receipts need some of them. */
const PREVIEW_INTERVAL_MS = 1_500;
/** With many runs at once, all their previews together stay at ten a second, a fifth of what Discord allows a bot. */
const PREVIEW_INTERVAL_PER_RUN_MS = 100;
/** This delay lets the start and the end of a quick tool share one preview. */
const PREVIEW_DELAY_MS = 100;

export interface AttachedThreadOptions {
  readonly edge: EdgeAddress;
  readonly threadId: string;
  readonly sessions: SessionStore;
  /** Called after each frame that is sent to the Thread. */
  onSend(): void;
  /** Returns how many of the worker's threads are working. */
  countWorking(): number;
  /** Called when the thread is no longer assigned to this machine, or when it has finished draining. */
  onReleased(): void;
}

export class AttachedThread {
  lastUsed = Date.now();
  readonly connection: ThreadConnection;
  readonly #socket: EdgeSocket;
  #previewTimer: NodeJS.Timeout | undefined;
  #lastPreviewAt = 0;

  constructor(options: AttachedThreadOptions) {
    this.connection = new ThreadConnection(randomUUID(), options.sessions, {
      send: (frame) => {
        this.lastUsed = Date.now();
        if (frame.type === "preview") this.#lastPreviewAt = this.lastUsed;
        this.#socket.send(frame);
        options.onSend();
      },
      requestPreview: () => (this.#previewTimer ??= this.#schedulePreview(options.countWorking())),
    });
    this.#socket = connectToEdge(options.edge, `/threads/${options.threadId}/socket`, threadFrameSchema, {
      onFrame: (frame) => this.connection.receive(frame),
      onClose: (code) => {
        this.connection.onDisconnected();
        if (this.connection.isDoneAfter(code)) options.onReleased();
      },
      onRefused: (status) => status === 403 && options.onReleased(),
    });
  }

  get canEvict(): boolean {
    return this.connection.canEvict;
  }

  /** False while the thread only waits for a person, in a dialog or in pi's terminal. */
  get isWorking(): boolean {
    const { isIdle, hasOpenDialog, isHandedOff } = this.connection.driver;
    return !isIdle && !hasOpenDialog && !isHandedOff;
  }

  /**
   * Closes the socket before the session, so that the abort of a run in progress is not reported as a stop. The next
   * driver finds in the session file how far that run got.
   */
  close(): Promise<void> {
    clearTimeout(this.#previewTimer);
    this.#socket.close();
    this.connection.onDisconnected();
    return new Promise((resolve) => this.connection.driver.close(resolve));
  }

  #schedulePreview(workingCount: number): NodeJS.Timeout {
    const intervalMs = Math.max(PREVIEW_INTERVAL_MS, workingCount * PREVIEW_INTERVAL_PER_RUN_MS);
    const delay = Math.max(PREVIEW_DELAY_MS, this.#lastPreviewAt + intervalMs - Date.now());
    return setTimeout(() => {
      this.#previewTimer = undefined;
      this.connection.sendPreview();
    }, delay);
  }
}
