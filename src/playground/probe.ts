/**
 * The playground's plugin for the worker. It reports pi's two busy flags, and can widen the gap between the moments at
 * which they become true. It also shows the scripted model where a run was stopped.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession, ContextEvent, InlineExtension } from "@earendil-works/pi-coding-agent";
import type { WorkerPlugin } from "../worker/pi/session-context.ts";
import { messageIdOf } from "../worker/session/recorded-events.ts";
import { LOGIN_MODEL_NAME, SCRIPTED_MODEL_NAME, STOP_MARK } from "./sample/stops.ts";
import type { FlagsReport } from "./timeline/session-processes.ts";

export type ProbeEvent =
  | ({ readonly kind: "flags" } & FlagsReport)
  /** The message has entered pi's history. */
  | { readonly kind: "read"; readonly threadId: string; readonly id: string; readonly at: number };

export interface ProbeCommand {
  readonly gapMs: number;
}

export default class Probe implements WorkerPlugin {
  readonly #report: (event: ProbeEvent) => void;
  #gapMs = 0;
  #waits = new AbortController();

  /** Widens the gap as any slow extension would: by waiting in a `before_agent_start` handler. */
  readonly extension: InlineExtension = {
    name: "tiller-probe",
    factory: (pi) => {
      pi.on("before_agent_start", async () => {
        if (this.#gapMs > 0) await sleep(this.#gapMs, undefined, { signal: this.#waits.signal }).catch(() => {});
      });
      pi.on("context", ({ messages }, { model }) =>
        [SCRIPTED_MODEL_NAME, LOGIN_MODEL_NAME].includes(model?.name ?? "")
          ? { messages: markStops(messages) }
          : undefined,
      );
    },
  };

  constructor(report: (event: ProbeEvent) => void) {
    this.#report = report;
  }

  /** A gap of 0 also ends the waits that are in progress. */
  onMessage({ gapMs }: ProbeCommand): void {
    this.#gapMs = gapMs;
    if (gapMs > 0) return;
    this.#waits.abort();
    this.#waits = new AbortController();
  }

  onSession(threadId: string, session: AgentSession): void {
    const { state } = session.agent;
    const reportFlags = (): void =>
      this.#report({
        kind: "flags",
        at: Date.now(),
        threadId,
        pid: process.pid,
        session: session.isStreaming,
        agent: state.isStreaming,
      });
    // pi emits no event when a flag changes, so writes to the fields behind the flags are intercepted.
    onChange(session, "_isAgentRunActive", reportFlags);
    onChange(state, "isStreaming", reportFlags);
    session.subscribe((event) => {
      const id = event.type === "message_end" && messageIdOf(event.message);
      if (!id) return;
      // pi appends the message to the session file only after its listeners have returned. It is not appended at all if
      // its author has edited or deleted it in time.
      queueMicrotask(() => {
        const entries = session.sessionManager.getEntries();
        if (entries.some((entry) => entry.type === "message" && entry.message === event.message))
          this.#report({ kind: "read", at: Date.now(), threadId, id });
      });
    });
  }
}

function markStops(messages: ContextEvent["messages"]): ContextEvent["messages"] {
  return messages.map((message) =>
    message.role === "assistant" && message.stopReason === "aborted"
      ? { ...message, stopReason: "stop", content: [{ type: "text", text: STOP_MARK }] }
      : message,
  );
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
