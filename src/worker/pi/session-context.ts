/** What a session is given by the process that it runs in. session-main.ts creates it. */
import type { AgentSession, InlineExtension } from "@earendil-works/pi-coding-agent";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { ProcessContext } from "../feature-api/session.ts";

export interface SessionContext extends ProcessContext {
  /** Null outside the playground. */
  readonly plugin: WorkerPlugin | null;
  /** Has the supervisor end the process. `cause` completes "This thread's pi process ". */
  crash(cause: string): void;
  /** Tells the supervisor that a run which nobody attends has ended, and that all about it is reported. */
  onUnattendedEnded(): void;
  /** Makes the thread's folder the process's working directory, as it would be in pi's terminal, and learns its secrets. */
  enterFolder(record: WorkspaceRecord): void;
}

/** A module that the worker's parent process can have each session process load. Only the playground has one. */
export interface WorkerPlugin {
  /** It is loaded into every session, after the user's extensions. */
  readonly extension: InlineExtension;
  /** A listener that this adds to the session sees our id on each message that came from the thread. */
  onSession(threadId: string, session: AgentSession): void;
  /** Receives a message from the parent process. */
  onMessage(message: unknown): void;
}

/** The module's default export. `send` passes a message to the parent process. */
type PluginClass = new (send: (message: unknown) => void) => WorkerPlugin;

export async function loadPlugin(url: string, send: (message: unknown) => void): Promise<WorkerPlugin> {
  const { default: Plugin } = (await import(url)) as { default: PluginClass };
  return new Plugin(send);
}
