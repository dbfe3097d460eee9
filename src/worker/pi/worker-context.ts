/** What all of a worker's sessions, jobs and queries share. start.ts creates it. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Home } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import type { JobRunner } from "./job-runner.ts";
import type { WorkerPlugin } from "./plugin.ts";

export interface WorkerContext {
  readonly home: Home;
  readonly projects: readonly Project[];
  /** pi's own folder, with the user's logins, settings and extensions. */
  readonly agentDir: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Files that hold credentials. */
  readonly secretFiles: readonly string[];
  /** The open sessions, by thread id. */
  readonly openSessions: Map<string, { readonly session: AgentSession; readonly folder: string }>;
  readonly runJob: JobRunner;
  /** Null outside the playground. */
  readonly plugin: WorkerPlugin | null;
}
