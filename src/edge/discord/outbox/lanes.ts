/** The outbox's calls to Discord. Each lane has one call at a time, and its own rate limits. */
import { Engine } from "../../runtime/engine.ts";
import type { DiscordClient, DiscordRequest, DiscordResult } from "../api/requests.ts";
import { type Bucket, PauseState } from "./pauses.ts";

/** This lane also sends the previews. */
export const DEFAULT_LANE = "";

export class Lanes {
  readonly pauses: PauseState;
  readonly #engine: Engine;
  readonly #discord: DiscordClient;
  readonly #busy = new Set<string>();

  constructor(engine: Engine, discord: DiscordClient) {
    this.pauses = new PauseState(engine);
    this.#engine = engine;
    this.#discord = discord;
  }

  /** The lanes that have a call in flight. */
  get busy(): ReadonlySet<string> {
    return this.#busy;
  }

  get isCongested(): boolean {
    return this.#discord.isCongested?.() ?? false;
  }

  /** The call starts after this step is stored. `onResult` runs in a step of its own. */
  call(lane: string, bucket: Bucket, request: DiscordRequest, onResult: (result: DiscordResult) => void): void {
    this.#engine.afterCommit(() => {
      this.#busy.add(lane);
      this.#discord.call(request, (result) => {
        this.#busy.delete(lane);
        this.#engine.step(() => {
          this.pauses.onResult(lane, bucket, result);
          onResult(result);
        });
      });
    });
  }
}
