/** A module that the worker's parent process can have each session process load. Only the playground has one. */
import type { AgentSession, InlineExtension } from "@earendil-works/pi-coding-agent";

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
