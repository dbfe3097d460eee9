/**
 * The messages between the CLI and the worker's process. The configuration travels over IPC rather than in the
 * environment, because it contains the machine's token and pi's tools inherit the environment.
 */
import type { Project } from "../../host/project.ts";
import type { Sighting } from "../pi/probe.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import type { PoolLimits } from "./eviction.ts";

export interface WorkerConfig {
  readonly edge: EdgeAddress;
  readonly home: string;
  /** The first one is the default project. */
  readonly projects: readonly [Project, ...Project[]];
  readonly logLevel: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** This is used in place of pi's own agent folder if no model is configured there. */
  readonly fallbackAgentDir?: string | undefined;
  readonly pool?: PoolLimits | undefined;
  /** Only the playground sets this. The worker then reports pi's two busy flags, and accepts `gapMs` messages. */
  readonly isProbed?: boolean | undefined;
}

/** From the CLI to the worker. `gapMs` delays the start of each run, between the changes of pi's two busy flags. */
export type WorkerOrder = "drain" | { readonly gapMs: number };

/** From the worker to the CLI. */
export type WorkerReport =
  | { readonly kind: "ready"; readonly usesFallback: boolean }
  /** The answer to "drain": all runs have ended, and their results are posted. */
  | { readonly kind: "drained" }
  | { readonly kind: "seen"; readonly sighting: Sighting }
  /** The worker cannot continue, and restarting it would not help. `sentence` gives the cause and the fix. */
  | { readonly kind: "unfit"; readonly sentence: string };
