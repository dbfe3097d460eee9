/** How a session process sends its messages to the supervisor: secrets go ahead of them, and events are batched. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { ProjectSecrets } from "../secrets/sources.ts";
import type { SessionMessage } from "./ipc.ts";
import type { DriverEvent } from "./pi-adapter.ts";

/** These have no text from a command or the model. They come just before a request to the model, which must not wait. */
const WITHOUT_TEXT: readonly DriverEvent["kind"][] = [
  "taken",
  "read",
  "run-started",
  "session-info",
  "stopped",
  "closed",
];

/** Tells the supervisor the secrets in a thread's folders, ahead of any text that could contain them. */
export class SecretReports {
  readonly #post: (message: SessionMessage) => void;
  #project: ProjectSecrets | null = null;

  constructor(post: (message: SessionMessage) => void) {
    this.#post = post;
  }

  follow(record: WorkspaceRecord, home: string): void {
    this.#project = new ProjectSecrets(record, home);
  }

  /** Every message to the supervisor is sent with this. */
  send(message: SessionMessage): void {
    if (message.type === "events" && message.events.some(({ kind }) => !WITHOUT_TEXT.includes(kind)))
      this.refresh(true);
    // Previews come every second or two, and an answer to a call, such as autocomplete, must be quick.
    if (message.type === "preview" || message.type === "call") this.refresh(false);
    this.#post(message);
  }

  refresh(isThorough: boolean): void {
    const values = this.#project?.read(isThorough) ?? [];
    if (values.length > 0) this.#post({ type: "secrets", values });
  }
}

type EventsReport = Extract<SessionMessage, { type: "events" }>;

/**
 * Merges the driver's reports of one turn of the event loop into one message. Each message costs a frame and a stored
 * row on the edge, and handling it would take a core from pi just as pi makes its request to the model. Returns the
 * function that sends a message. Messages keep their order, except for `activity-changed` and `catch-up`.
 */
export function batchReports(post: (message: SessionMessage) => void): (message: SessionMessage) => void {
  let batch: EventsReport | null = null;
  const flush = (): void => {
    if (batch) post(batch);
    batch = null;
  };
  return (message) => {
    // These only ask the supervisor for something, so they may overtake the events.
    if (message.type === "activity-changed" || message.type === "catch-up") return post(message);
    if (message.type !== "events") {
      flush();
      return post(message);
    }
    if (!batch) setImmediate(flush);
    batch = { ...message, events: [...(batch?.events ?? []), ...message.events] };
    // Someone is waiting for an answer, and pi still has the end of its run to handle.
    if (message.events.some(({ kind }) => kind === "answer")) flush();
  };
}
