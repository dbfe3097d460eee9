/** Tells the supervisor the secrets in a thread's folders, ahead of any text that could contain them. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { ProjectSecrets } from "../secrets/project-secrets.ts";
import type { DriverEvent } from "./driver-events.ts";
import type { SessionMessage } from "./ipc.ts";

/** These have no text from a command or the model. They come just before a request to the model, which must not wait. */
const WITHOUT_TEXT: readonly DriverEvent["kind"][] = [
  "taken",
  "read",
  "run-started",
  "session-info",
  "stopped",
  "closed",
];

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
