/**
 * The messages between the CLI and the worker's process. The configuration travels over IPC rather than in the
 * environment, because it contains the machine's token and pi's tools inherit the environment.
 */
import type { Project } from "../../host/project.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import type { PoolLimits } from "./limits.ts";

export interface WorkerConfig {
  readonly edge: EdgeAddress;
  readonly home: string;
  /** The first one is the default project. */
  readonly projects: readonly [Project, ...Project[]];
  readonly logLevel: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Secrets of the CLI's, such as the bot token, that the worker has no use for but must hide. */
  readonly secrets?: readonly string[] | undefined;
  /** This is used in place of pi's own agent folder if no model is configured there. */
  readonly fallbackAgentDir?: string | undefined;
  readonly pool?: { readonly [Key in keyof PoolLimits]?: number | undefined } | undefined;
  /** The URL of a module to load: see pi/plugin.ts. */
  readonly plugin?: string | undefined;
}

/** From the CLI to the worker, after the configuration. */
export type WorkerCommand = { readonly kind: "drain" } | { readonly kind: "plugin"; readonly message: unknown };

/** From the worker to the CLI. */
export type WorkerReport =
  | { readonly kind: "ready"; readonly usesFallback: boolean }
  /** The answer to "drain": all runs have ended, and their results are posted. */
  | { readonly kind: "drained" }
  | { readonly kind: "plugin"; readonly message: unknown }
  /** The worker cannot continue, and restarting it would not help. `message` gives the cause and the fix. */
  | { readonly kind: "fatal-error"; readonly message: string };
