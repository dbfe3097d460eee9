/**
 * The messages between the CLI and the worker's process. The configuration travels over IPC rather than in the
 * environment, because it contains secrets and pi's tools inherit the environment.
 */
import type { Project } from "../../host/project.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import type { PoolLimits } from "./limits.ts";
import type { TranscriptionSettings } from "./transcribe.ts";

export interface WorkerConfig {
  readonly home: string;
  /** The first one is the default project. */
  readonly projects: readonly [Project, ...Project[]];
  /** `TILLER_PROJECT_ROOT`, as an absolute path. */
  readonly projectRoot?: string | undefined;
  readonly logLevel: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** Secrets of the CLI's, such as the bot token, that the worker has no use for but must hide. */
  readonly secrets?: readonly string[] | undefined;
  readonly transcription?: TranscriptionSettings | undefined;
  /** The zone in which pi's `schedule` tool reads a time. By default it is the machine's. */
  readonly timeZone?: string | undefined;
  /** This is used in place of pi's own agent folder if no model is configured there. */
  readonly fallbackAgentDir?: string | undefined;
  readonly pool?: { readonly [Key in keyof PoolLimits]?: number | undefined } | undefined;
  /** The URL of a module to load: see pi/plugin.ts. */
  readonly plugin?: string | undefined;
}

/** `folder` is a real path. */
export interface ProjectChange {
  readonly kind: "add" | "remove";
  readonly folder: string;
}

/** The answer to "change-projects". An `unannounced` change is saved, but the edge does not have it yet. */
export interface ProjectsChanged {
  readonly kind: "projects-changed";
  readonly number: number;
  readonly outcome: { readonly kind: "done" } | { readonly kind: "refused" | "unannounced"; readonly cause: string };
}

/** From the CLI to the worker, after the configuration. */
export type WorkerCommand =
  /** This is the first command. It is not part of the configuration, so that the worker can start while the edge does. */
  | { readonly kind: "edge"; readonly edge: EdgeAddress }
  /** Comes before the edge is told of a new project, so that no thread can ask for one that the worker lacks. */
  | { readonly kind: "projects"; readonly projects: WorkerConfig["projects"] }
  | ProjectsChanged
  | { readonly kind: "drain" }
  | { readonly kind: "plugin"; readonly message: unknown };

/** From the worker to the CLI. */
export type WorkerReport =
  | { readonly kind: "ready"; readonly usesFallback: boolean; readonly hasModel: boolean }
  | { readonly kind: "change-projects"; readonly number: number; readonly change: ProjectChange }
  /** The answer to "drain": all runs have ended, and their results are posted. */
  | { readonly kind: "drained" }
  | { readonly kind: "plugin"; readonly message: unknown }
  /** The worker cannot continue, and restarting it would not help. `message` gives the cause and the fix. */
  | { readonly kind: "fatal-error"; readonly message: string };
