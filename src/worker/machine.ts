/** What all of a worker's threads share. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Home } from "../host/home.ts";
import type { Project } from "../host/project.ts";
import type { Probe } from "./pi/probe.ts";

export interface Machine {
  readonly home: Home;
  readonly projects: readonly Project[];
  /** pi's own folder. */
  readonly agentDir: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Files that hold credentials. */
  readonly secretFiles: readonly string[];
  /** The open sessions, by thread. */
  readonly live: Map<string, { readonly session: AgentSession; readonly folder: string }>;
  /** Null outside the playground. */
  readonly probe: Probe | null;
}
