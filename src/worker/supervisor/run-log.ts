/** Logs the start and the end of each run. A line never has a message's text, nor an error's, which may quote it. */
import type { Home } from "../../host/home.ts";
import type { Log } from "../../host/log.ts";
import { readRecord } from "../../host/workspace-records.ts";
import type { WorkerEvent } from "../../protocol/events.ts";

export class RunLog {
  readonly #log: Log;
  readonly #home: Home;
  readonly #threadId: string;
  #run: { readonly log: Log; readonly startedAt: number } | null = null;

  constructor(log: Log, home: Home, threadId: string) {
    this.#log = log;
    this.#home = home;
    this.#threadId = threadId;
  }

  onEvent(event: WorkerEvent): void {
    if (event.kind === "run-ended") this.#end(event.outcome.kind);
    if (event.kind !== "run-started" || event.isSetup) return;
    this.#run = { log: this.#log.child({ thread: this.#threadId, project: this.#project() }), startedAt: Date.now() };
    this.#run.log.info("A task started.");
  }

  onProcessEnded(): void {
    this.#end("interrupted");
  }

  #end(outcome: string): void {
    this.#run?.log.info({ outcome, seconds: Math.round((Date.now() - this.#run.startedAt) / 1000) }, "A task ended.");
    this.#run = null;
  }

  #project(): string | undefined {
    try {
      return readRecord(this.#home, this.#threadId)?.project.name;
    } catch {
      // The session reports a damaged record when it next opens.
      return undefined;
    }
  }
}
