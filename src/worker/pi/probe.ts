/** The playground's look at pi's two flags, and its way to hold the gap between them open. No other worker has one. */
import { setTimeout as pause } from "node:timers/promises";
import type { AgentSession, InlineExtension } from "@earendil-works/pi-coding-agent";
import { idOf } from "./tagging.ts";

export type Sighting = { readonly at: number } &
  /** A worker has started, and does not know yet how wide the gap should be. */
  (
    | { readonly what: "worker" }
    | { readonly what: "flags"; readonly threadId: string; readonly session: boolean; readonly agent: boolean }
    /** The message has entered pi's history. */
    | { readonly what: "read"; readonly threadId: string; readonly id: string }
  );

export class Probe {
  readonly #tell: (sighting: Sighting) => void;
  #gapMs = 0;
  #holds = new AbortController();

  /** It does what any slow extension does. */
  readonly extension: InlineExtension = {
    name: "tiller-probe",
    factory: (pi) => {
      pi.on("before_agent_start", async () => {
        if (this.#gapMs > 0) await pause(this.#gapMs, undefined, { signal: this.#holds.signal }).catch(() => {});
      });
    },
  };

  constructor(tell: (sighting: Sighting) => void) {
    this.#tell = tell;
    tell({ what: "worker", at: Date.now() });
  }

  /** Zero also ends the holds that are under way. */
  widenGap(ms: number): void {
    this.#gapMs = ms;
    if (ms > 0) return;
    this.#holds.abort();
    this.#holds = new AbortController();
  }

  /** Call this after the tagger is installed, whose listener puts the id on a message. */
  watch(threadId: string, session: AgentSession): void {
    const { state } = session.agent;
    const look = (): void =>
      this.#tell({ what: "flags", at: Date.now(), threadId, session: session.isStreaming, agent: state.isStreaming });
    // pi raises no event when a flag changes, so the fields behind them say when to look.
    onChange(session, "_isAgentRunActive", look);
    onChange(state, "isStreaming", look);
    session.subscribe((event) => {
      const id = event.type === "message_end" && idOf(event.message);
      // pi writes the message's line when its listeners have returned.
      if (id) queueMicrotask(() => this.#tell({ what: "read", at: Date.now(), threadId, id }));
    });
  }
}

function onChange(target: object, field: string, listener: () => void): void {
  let value: unknown = Reflect.get(target, field);
  if (typeof value !== "boolean")
    throw new Error(`this pi has no flag ${field}: install the version that tiller pins.`);
  Object.defineProperty(target, field, {
    enumerable: true,
    get: () => value,
    set(next: unknown): void {
      if (next === value) return;
      value = next;
      listener();
    },
  });
}
