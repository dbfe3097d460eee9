/** A Durable Object's stored alarm. Cloudflare bills each change of it as a written row, so needless ones are left out. */
import { RESUME_AT_LATEST_MS } from "./engine.ts";

/** The part of a Durable Object's storage that is used here. */
export interface AlarmStorage {
  getAlarm(): Promise<number | null>;
  setAlarm(at: number): unknown;
  deleteAlarm(): unknown;
}

export class StoredAlarm {
  readonly #storage: AlarmStorage;
  /** Undefined if it is not known, as after a load. */
  #at: number | null | undefined;

  constructor(storage: AlarmStorage) {
    this.#storage = storage;
  }

  set(at: number | null): void {
    if (at === null && this.#at === undefined) return void this.#clearIfSet();
    if (at === this.#at) return;
    this.#at = at;
    if (at === null) this.#storage.deleteAlarm();
    else this.#storage.setAlarm(at);
  }

  /** Call this when the alarm fires. It is then no longer set. */
  onFired(): void {
    this.#at = null;
  }

  /** Whether the alarm will fire after that time, and soon enough to resume the object's work if it restarts. */
  backsUp(at: number, now: number): boolean {
    return typeof this.#at === "number" && at < this.#at && this.#at <= now + RESUME_AT_LATEST_MS;
  }

  async #clearIfSet(): Promise<void> {
    const stored = await this.#storage.getAlarm();
    // A later step has set an alarm meanwhile.
    if (this.#at !== undefined) return;
    this.#at = stored;
    this.set(null);
  }
}
