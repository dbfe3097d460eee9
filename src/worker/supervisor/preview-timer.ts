/** Decides when a thread's next preview is sent. */

/** Discord allows about five edits in five seconds in one thread, and receipts need some of them. */
const PREVIEW_INTERVAL_MS = 1_500;
/** Each preview is a billed request, so they thin out as the time since the last message grows, up to this interval. */
const PREVIEW_BACKOFF = { share: 1 / 3, longestMs: 8_000 } as const;
/** With many runs at once, all their previews together stay at ten a second, a fifth of what Discord allows a bot. */
const PREVIEW_INTERVAL_PER_RUN_MS = 100;
/** This delay lets the start and the end of a quick tool share one preview. */
const PREVIEW_DELAY_MS = 100;

export class PreviewTimer {
  /** When the last preview was sent. */
  sentAt = 0;
  readonly #countWorking: () => number;
  readonly #onDue: () => void;
  #timer: NodeJS.Timeout | undefined;
  #lastActionAt = 0;

  /** `countWorking` returns how many of the worker's threads are working. */
  constructor(countWorking: () => number, onDue: () => void) {
    this.#countWorking = countWorking;
    this.#onDue = onDue;
  }

  schedule(): void {
    if (this.#timer) return;
    const backoffMs = Math.min(PREVIEW_BACKOFF.longestMs, (Date.now() - this.#lastActionAt) * PREVIEW_BACKOFF.share);
    const intervalMs = Math.max(PREVIEW_INTERVAL_MS, backoffMs, this.#countWorking() * PREVIEW_INTERVAL_PER_RUN_MS);
    const onDue = (): void => {
      this.#timer = undefined;
      this.#onDue();
    };
    this.#timer = setTimeout(onDue, Math.max(PREVIEW_DELAY_MS, this.sentAt + intervalMs - Date.now()));
  }

  /** A person has sent something or answered a question, and so is likely to be watching. */
  onUserAction(): void {
    this.#lastActionAt = Date.now();
    if (!this.#timer) return;
    this.cancel();
    this.schedule();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
