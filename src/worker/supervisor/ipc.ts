/**
 * The calls between the CLI and the worker's process. The configuration travels over IPC rather than in the
 * environment, because it contains secrets and pi's tools inherit the environment.
 */
import { type BirpcReturn, createBirpc } from "birpc";
import type { Project } from "../../host/project.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import type { PoolLimits } from "./eviction.ts";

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
  /** `TILLER_TUNNEL`: `off`, the name of a known program, or a shell command with `{port}`. */
  readonly tunnel?: string | undefined;
  /** `TILLER_PREPARE`: a worktree is kept ready for each project that is in use. */
  readonly preparesWorktrees?: boolean | undefined;
  /** How often a pull request that a thread follows is checked. */
  readonly pullRequestPollMs?: number | undefined;
  /** The zone in which pi's `schedule` tool reads a time. By default it is the machine's. */
  readonly timeZone?: string | undefined;
  /** This is used in place of pi's own agent folder if no model is configured there. */
  readonly fallbackAgentDir?: string | undefined;
  readonly pool?: { readonly [Key in keyof PoolLimits]?: number | undefined } | undefined;
  /** The URL of a module to load: see pi/session-context.ts. */
  readonly plugin?: string | undefined;
}

/** The parts of the configuration that the owner can set from Discord, each with its name in the settings file. */
export const SAVABLE_SETTINGS = { tunnel: "TILLER_TUNNEL" } as const;
export type SavableSetting = keyof typeof SAVABLE_SETTINGS;

/** The keys of a project that can be changed while the worker runs, besides `env`. */
export type LiveKey = "setup" | "check" | "base" | "sandboxHosts" | "spendCap";

/** `folder` is a real path. */
export type ProjectChange =
  | { readonly kind: "add" | "remove"; readonly folder: string }
  /** `text` is as a person typed it. Empty text removes the key. */
  | { readonly kind: "set"; readonly folder: string; readonly key: LiveKey; readonly text: string }
  /** A null removes the variable. */
  | { readonly kind: "set-env"; readonly folder: string; readonly variables: Readonly<Record<string, string | null>> }
  /** Takes over what has been edited by hand in the settings file, of the keys that can change. */
  | { readonly kind: "reload" };

/** An `unannounced` change is saved, but the edge does not have it yet. */
export type ProjectChangeOutcome =
  { readonly kind: "done" } | { readonly kind: "refused" | "unannounced"; readonly cause: string };

export interface WorkerInfo {
  readonly usesFallback: boolean;
  readonly hasModel: boolean;
}

/** What the CLI calls in the worker. */
export interface WorkerCalls {
  start(config: WorkerConfig): void;
  /** The address is not part of the configuration, so that the worker can start while the edge does. */
  setEdge(edge: EdgeAddress): void;
  setProjects(projects: WorkerConfig["projects"]): Promise<void>;
  /** Resolves when all runs have ended, and their results are posted. */
  drain(): Promise<void>;
  tellPlugin(message: unknown): Promise<void>;
}

/** What the worker calls in the CLI. */
export interface CliCalls {
  onReady(info: WorkerInfo): void;
  /** The worker cannot continue, and restarting it would not help. `message` gives the cause and the fix. */
  onFatalError(message: string): void;
  onPluginMessage(message: unknown): void;
  changeProjects(change: ProjectChange): Promise<ProjectChangeOutcome>;
  /** Writes a setting to the settings file. Returns the cause and the fix if that fails, and otherwise null. */
  saveSetting(key: SavableSetting, value: string): string | null;
}

export type Cli = BirpcReturn<CliCalls, WorkerCalls>;

/** One end of Node's IPC channel: a child process, or `process` in that child. */
interface IpcChannel {
  send?(message: object, callback: () => void): unknown;
  on(event: "message", listener: (message: unknown) => void): unknown;
}

/** Serves `local` to the process at the other end of the channel, and returns that process's functions. */
export function connectCalls<Remote extends object, Local extends object>(
  channel: IpcChannel,
  local: Local,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    // A send error is ignored: it means that the other process has exited, which each side notices by itself.
    post: (message: object) => void channel.send?.(message, () => {}),
    on: (listener) => void channel.on("message", listener),
    timeout: -1,
    // An expected failure is a return value. Any other would lose its message in JSON, so it is thrown where it happened.
    onFunctionError(error): never {
      throw error;
    },
  });
}

export interface TranscriptionSettings {
  /** The base URL, without a slash at its end. */
  readonly url: string;
  readonly key: string | undefined;
  readonly model: string;
}

/** The worker's copy of the machine's projects. The CLI owns the list, so a change is a request to it. */
export class ProjectList {
  current: WorkerConfig["projects"];
  readonly #cli: Cli;
  readonly #onChange: () => void;

  constructor(initial: WorkerConfig["projects"], cli: Cli, onChange: () => void) {
    this.current = initial;
    this.#cli = cli;
    this.#onChange = onChange;
  }

  /** Resolves when `current` has the change, with a sentence to add if the edge does not have it yet. */
  async change(change: ProjectChange): Promise<string> {
    const outcome = await this.#cli.changeProjects(change);
    if (outcome.kind === "refused") throw new Error(outcome.cause);
    return outcome.kind === "done" ? "" : ` Discord's list of projects does not show this yet. ${outcome.cause}`;
  }

  replace(projects: WorkerConfig["projects"]): void {
    this.current = projects;
    this.#onChange();
  }
}
