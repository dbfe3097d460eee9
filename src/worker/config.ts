/** What a worker's process is told, and what it reports, over its IPC channel: no secret is in its environment. */
import type { PoolLimits } from "./eviction.ts";
import type { EdgeAddress } from "./socket.ts";
import type { Project } from "../host/project.ts";

export interface WorkerConfig {
  readonly edge: EdgeAddress;
  readonly home: string;
  /** The first is the default. */
  readonly projects: readonly [Project, ...Project[]];
  readonly logLevel: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Stands in for pi's own folder if that has no model. */
  readonly spareAgentDir?: string | undefined;
  readonly pool?: PoolLimits | undefined;
}

export type WorkerReport =
  | { readonly kind: "ready"; readonly usesSpare: boolean }
  /** The answer to "drain": runs are over, and their results posted. */
  | { readonly kind: "drained" }
  /** Starting again would not help. */
  | { readonly kind: "unfit"; readonly sentence: string };
