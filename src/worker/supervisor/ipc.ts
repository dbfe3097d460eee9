/** What a worker's process is told, and what it reports, over its IPC channel: no secret is in its environment. */
import type { PoolLimits } from "./eviction.ts";
import type { Sighting } from "../pi/probe.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import type { Project } from "../../host/project.ts";

export interface WorkerConfig {
  readonly edge: EdgeAddress;
  readonly home: string;
  /** The first is the default. */
  readonly projects: readonly [Project, ...Project[]];
  readonly logLevel: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Stands in for pi's own folder if that has no model. */
  readonly fallbackAgentDir?: string | undefined;
  readonly pool?: PoolLimits | undefined;
  /** For the playground: report pi's flags, and obey orders to widen the gap. */
  readonly isProbed?: boolean | undefined;
}

export type WorkerOrder = "drain" | { readonly gapMs: number };

export type WorkerReport =
  | { readonly kind: "ready"; readonly usesFallback: boolean }
  /** The answer to "drain": runs are over, and their results posted. */
  | { readonly kind: "drained" }
  | { readonly kind: "seen"; readonly sighting: Sighting }
  /** Starting again would not help. */
  | { readonly kind: "unfit"; readonly sentence: string };
