/** The one way from a session to its driver: its signals, and the entries that pi has appended. */
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { type InfoEvent, NOTICE_LIMIT } from "../../protocol/events.ts";
import { toOneLine } from "../../protocol/text.ts";
import { ExtensionState } from "../extensions/controls.ts";
import { finalResultOf, POST_ENTRY_TYPE } from "../extensions/rendered-entries.ts";
import { plainText } from "../extensions/terminal-text.ts";
import type { PiListener, PiSignal } from "../session/pi-adapter.ts";
import { type EntryReader, recordedEventsOf } from "../session/recorded-events.ts";

export class SessionOutput {
  readonly #session: AgentSession;
  readonly #state: ExtensionState;
  readonly #readers: readonly EntryReader[];
  readonly #listener: PiListener;
  readonly #beforeSignal: PiListener;
  /** How many of the session file's entries have been turned into recorded events. */
  #reportedEntries: number;
  #hasStarted = false;
  #isClosed = false;

  /** `beforeSignal` sees each signal just before the driver does, and can send others ahead of it. */
  constructor(
    session: AgentSession,
    state: ExtensionState,
    readers: readonly EntryReader[],
    listener: PiListener,
    beforeSignal: PiListener,
  ) {
    this.#session = session;
    this.#state = state;
    this.#readers = readers;
    this.#listener = listener;
    this.#beforeSignal = beforeSignal;
    this.#reportedEntries = session.sessionManager.getEntryCount();
  }

  /** New entries of the session file are reported first, so that the end of a run never arrives before its answer. */
  signal(signal: PiSignal): void {
    if (this.#isClosed) return signal.kind === "reading" ? signal.proceed() : undefined;
    const { sessionManager } = this.#session;
    const from = this.#reportedEntries;
    this.#reportedEntries = sessionManager.getEntryCount();
    const events =
      this.#reportedEntries > from ? recordedEventsOf(sessionManager.getEntries(), from, this.#readers) : [];
    for (const event of events) this.#listener({ kind: "recorded", event });
    this.#beforeSignal(signal);
    this.#listener(signal);
  }

  /** A warning that arises while the session opens would come again each time that it is reopened, so it is sent once. */
  inform(event: InfoEvent): void {
    if (event.kind === "warning" && !this.#hasStarted) this.warnOnce(event.cause);
    else this.signal({ kind: "info", event });
  }

  warnOnce(cause: string): void {
    if (this.#state.recordWarning(cause)) this.signal({ kind: "info", event: { kind: "warning", cause } });
  }

  /** Text that a notice would cut off goes through the session file instead, and is posted like an answer. */
  notify(text: string): void {
    if (text.length <= NOTICE_LIMIT) return this.inform({ kind: "notice", text });
    this.#session.sessionManager.appendCustomEntry(POST_ENTRY_TYPE, text);
    this.signal({ kind: "changed" });
  }

  onStarted(): void {
    this.#hasStarted = true;
  }

  close(): void {
    this.#isClosed = true;
  }

  onEvent(event: AgentSessionEvent): void {
    switch (event.type) {
      // pi appends a message to the session file only after its listeners have returned.
      case "message_end":
      case "entry_appended":
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "tool_execution_end": {
        const text = finalResultOf(this.#session, event);
        return text ? this.notify(text) : undefined;
      }
      case "session_info_changed": {
        const name = toOneLine(plainText(event.name ?? ""));
        return name ? this.inform({ kind: "session-name", name }) : undefined;
      }
      default:
        return;
    }
  }
}
