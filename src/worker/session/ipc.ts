/** What passes between the supervisor and a session process. None of it contains a token of tiller's. */
import * as v from "valibot";
import type { Home } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import type { Choice } from "../../protocol/choices.ts";
import { mergeTables, type Query } from "../../protocol/contract.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import type { Stop, Submit, ThreadSetup } from "../../protocol/frames.ts";
import type { Span } from "../secrets/spans.ts";
import type { DriverEvent, FullActivity } from "./pi-adapter.ts";

/** What is the same for all of a worker's session processes. */
export interface MachineConfig {
  readonly home: Home;
  readonly projects: readonly [Project, ...Project[]];
  /** pi's own folder, with the user's logins, settings and extensions. */
  readonly agentDir: string;
  /** The only origins that attachments are downloaded from. */
  readonly fileOrigins: readonly string[];
  /** `TILLER_TIME_ZONE`, if it is set. */
  readonly timeZone?: string | undefined;
  /** The model is the playground's script. */
  readonly isScripted: boolean;
  /** The paths of the files that hold credentials. */
  readonly secretFiles: readonly string[];
  /** The URL of a module to load: see pi/session-context.ts. */
  readonly plugin: string | null;
}

/** Why a session is closed. Only `idle` leaves one open that has background processes. */
export type CloseReason = "idle" | "crowded" | "handoff" | "cleaned-up";

/** From the supervisor to the driver, in order. */
export type DriverCommand =
  | Submit
  | Stop
  | { readonly type: "decision"; readonly dialog: number; readonly decision: Decision | null }
  /** Answers `catch-up`. Every stop that had reached the machine was sent before it. */
  | { readonly type: "caught-up" }
  /** Is answered with a `preview` report. */
  | { readonly type: "preview" }
  /** Is answered with `closed` or `close-refused`. No request is sent until then. */
  | { readonly type: "close"; readonly reason: CloseReason };

/** A `waiting` session has work, but does nothing until a person answers or a timer fires. */
export type DriverPhase = "idle" | "working" | "waiting";

/** From the driver to the supervisor, in order. */
export type DriverReport =
  /** `phase` takes into account the requests up to `lastRequest`. */
  | {
      readonly type: "events";
      readonly events: readonly DriverEvent[];
      readonly phase: DriverPhase;
      readonly lastRequest: number;
    }
  /** See catch-up.ts. */
  | { readonly type: "catch-up" }
  /** It is sent once, and again only after the next preview. */
  | { readonly type: "activity-changed" }
  | {
      readonly type: "preview";
      readonly activity: FullActivity | null;
      readonly sideTasks: readonly { readonly id: string; readonly output: string }[];
    }
  | { readonly type: "closed" }
  | { readonly type: "close-refused"; readonly hasBackground: boolean };

export interface ThreadAssignment {
  readonly threadId: string;
  readonly setup: ThreadSetup;
  /** The number of the last dialog that an earlier process opened for this connection. */
  readonly lastDialog: number;
}

export type SupervisorMessage =
  | DriverCommand
  /** A process with no thread is a helper, which only answers calls. */
  | {
      readonly type: "assign";
      readonly machine: MachineConfig;
      readonly thread: ThreadAssignment | null;
      /** Where the process records its commands and its login refresh: see host/processes.ts. */
      readonly familyFolder: string;
    }
  /** The machine's projects, or their settings, have changed. */
  | { readonly type: "projects"; readonly projects: readonly Project[] }
  | { readonly type: "ping" }
  /** Closes the session even during a run, and is answered with `closed`. */
  | { readonly type: "shut-down" }
  | { readonly type: "plugin"; readonly message: unknown }
  | { readonly type: "call"; readonly data: unknown };

export type SessionMessage =
  | DriverReport
  /** pi is loaded. */
  | { readonly type: "loaded" }
  | { readonly type: "pong" }
  /** A run that nobody attends has ended, and all about it is reported. Its worktree may be needed no more. */
  | { readonly type: "unattended-ended" }
  /** Secrets from the files in the thread's folders. */
  | { readonly type: "secrets"; readonly values: readonly string[] }
  | { readonly type: "folder"; readonly folder: string }
  /** The process is about to end. `cause` completes "This thread's pi process ". */
  | { readonly type: "crashed"; readonly cause: string }
  | { readonly type: "plugin"; readonly message: unknown }
  | { readonly type: "call"; readonly data: unknown };

/** Typed text is matched against `name`, which is clipped as people see it. `fullName` is what the worker sends. */
export interface FullChoice extends Choice {
  readonly fullName: string;
}

/** What the supervisor can call in a session process. */
export interface SessionCalls {
  /** The name of the model that a new session gets, or null if pi has none that it can use. */
  defaultModel(): Promise<string | null>;
  /** For an autocomplete query, it returns all choices, whatever has been typed. */
  runQuery(query: Query): Promise<unknown>;
  readonly callFeature: FeatureCall;
}

/** What a session process can call in the supervisor. */
export interface SupervisorCalls {
  /** See secrets/scan.ts. */
  findSecrets(text: string): Span[];
  /** Resolves when the process has the lock of that project's repository. The process's end releases it too. */
  lockRepository(projectFolder: string): Promise<void>;
  unlockRepository(projectFolder: string): void;
  readonly callFeature: FeatureCall;
}

/** Calls one of the functions that the features serve in the other process. */
export type FeatureCall = (name: string, args: readonly unknown[]) => Promise<unknown>;

/** `tables` are the features' `calls`. */
export function serveCalls(tables: readonly (object | undefined)[]): FeatureCall {
  // Each feature declares the types of its own calls, which only its two halves know.
  const calls = mergeTables(tables as Record<string, (...args: readonly unknown[]) => unknown>[]);
  return async (name, args) => {
    const call = calls.get(name);
    if (!call) throw new Error(`no feature serves the call "${name}".`);
    return call(...args);
  };
}

/** Returns an object whose methods run in the other process. `Calls` is what the same feature serves there. */
export function remoteCalls<Calls extends object>(call: FeatureCall): Calls {
  return new Proxy({} as Calls, {
    get:
      (_target, name) =>
      (...args: unknown[]) =>
        call(String(name), args),
  });
}

/** Checks the input of a job, a query or a request. The error names only the field, because a value may be a secret. */
export function parseInput(name: string, schema: v.GenericSchema, input: unknown): unknown {
  const parsed = v.safeParse(schema, input);
  if (parsed.success) return parsed.output;
  const field = v.getDotPath(parsed.issues[0]) ?? "input";
  throw new Error(`"${name}" came without a valid ${field}. Use the command again.`);
}

/** The cause for a job, a query or a request that none of the worker's features has. */
export function describeUnknown(name: string): string {
  return `this machine's tiller has nothing called "${name}". Run the same version on the machine and on the edge.`;
}
