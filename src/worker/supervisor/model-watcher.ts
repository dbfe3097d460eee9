/** Knows whether pi has a model that it can use. While it has none, this watches for a login in pi's terminal. */
import { unwatchFile, watchFile } from "node:fs";
import { join } from "node:path";
import type { Log } from "../../host/log.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import { redact } from "../secrets/redact.ts";
import type { MachineConfig } from "../session/ipc.ts";
import { callHelper, type Launcher } from "./launcher.ts";

/** The files are polled, because they and their folder may not exist yet, or be links into the user's dotfiles. */
const POLL_INTERVAL_MS = 500;
const WATCHED = ["auth.json", "models.json", "settings.json"];

interface ModelWatcherOptions {
  readonly agentDir: string;
  readonly initial: string | null;
  /** Resolves with the name of the model that a new session gets, or null. It never rejects. */
  find(): Promise<string | null>;
  onChange(): void;
}

export class ModelWatcher {
  readonly #options: ModelWatcherOptions;
  readonly #files: readonly string[];
  readonly #onFileChange = (): void => void this.check();
  #model: string | null;
  #running: Promise<unknown> = Promise.resolve();
  /** The check that waits for the running one. All who ask meanwhile share it. */
  #next: Promise<string | null> | null = null;
  #isClosed = false;

  constructor(options: ModelWatcherOptions) {
    this.#options = options;
    this.#model = options.initial;
    this.#files = WATCHED.map((name) => join(options.agentDir, name));
    this.#updateWatch();
  }

  get model(): string | null {
    return this.#model;
  }

  /** Resolves with the result of a check that began after this call. */
  check(): Promise<string | null> {
    return (this.#running = this.#next ??=
      this.#running.then(async () => {
        this.#next = null;
        if (!this.#isClosed) this.#update(await this.#options.find());
        return this.#model;
      }));
  }

  #update(model: string | null): void {
    if (model === this.#model || this.#isClosed) return;
    this.#model = model;
    this.#updateWatch();
    this.#options.onChange();
  }

  close(): void {
    this.#isClosed = true;
    this.#updateWatch();
  }

  #updateWatch(): void {
    for (const file of this.#files) {
      unwatchFile(file, this.#onFileChange);
      if (this.#model === null && !this.#isClosed) watchFile(file, { interval: POLL_INTERVAL_MS }, this.#onFileChange);
    }
  }
}

export const UNKNOWN_MODEL = "pi's default model";

/**
 * Resolves with the model's name, or null if pi has none that it can use. It rejects only if pi cannot be loaded. After
 * any other failure the result is `assumed`: one project's broken extension must not keep the others from being served.
 */
export async function findModel(
  launcher: Launcher,
  machine: MachineConfig,
  assumed: string | null,
  log: Log,
): Promise<string | null> {
  try {
    return await callHelper(launcher, machine, (helper) => helper.defaultModel());
  } catch (error) {
    if (error instanceof SetupError) throw error;
    if (!launcher.isClosed) log.warn(redact(`pi's default model could not be found. ${describeError(error)}`));
    return assumed;
  }
}
