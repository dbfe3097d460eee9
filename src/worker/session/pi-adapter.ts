/**
 * The driver's interfaces: how it uses pi, and what it reports. worker/pi implements the former with the SDK, and the
 * simulation with a model.
 */
import type { Job } from "../../protocol/contract.ts";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import type {
  Activity,
  InfoEvent,
  RecordedEvent,
  RunOutcome,
  Step,
  Usage,
  WorkerEvent,
} from "../../protocol/events.ts";
import type { Attachment, Submit } from "../../protocol/frames.ts";
import type { Image, PromptOptions, SessionFlag } from "../../protocol/steering.ts";

/** Receives a dialog's decision, or null if it was closed without one. The function also identifies its dialog. */
export type DialogResolver = (decision: Decision | null) => void;

export type PromptSettings = Pick<
  Submit,
  "isInvocation" | "model" | "budget" | "isUnattended" | "needsGuard" | "isReadOnly" | "from" | "ownLength"
>;

export interface JobOutput {
  readonly name: string;
  readonly result: unknown;
  /** The content of the file that the result names, with its secrets hidden. Null if nothing is uploaded. */
  readonly upload: Buffer | null;
}

/** What a session tells its driver. Text is passed whole: the supervisor hides secrets in it, and then shortens it. */
export type PiSignal =
  /** `isStreaming`, `isCompacting` or `isSettling` may have changed. */
  | { readonly kind: "changed" }
  /** pi has started a run with the message, or has put it in its steering queue. */
  | { readonly kind: "taken"; readonly id: string; readonly how: "started" | "queued" }
  /** pi is about to act on a message that it was given earlier, and waits for `proceed`. It can be withdrawn until then. */
  | { readonly kind: "reading"; readonly proceed: () => void }
  | { readonly kind: "handled"; readonly id: string; readonly output?: JobOutput }
  | { readonly kind: "rejected"; readonly id: string; readonly cause: string; readonly isFinal?: true }
  /** pi has appended an entry to the session file. */
  | { readonly kind: "recorded"; readonly event: RecordedEvent }
  | { readonly kind: "info"; readonly event: InfoEvent }
  /** What a side task has printed so far. */
  | { readonly kind: "side-task-output"; readonly id: string; readonly output: string }
  | { readonly kind: "ask"; readonly question: Question; readonly resolve: DialogResolver }
  | { readonly kind: "withdraw"; readonly resolve: DialogResolver }
  | ActivitySignal;

export type PiListener = (signal: PiSignal) => void;

/** What a step of a run works on: a command, a search pattern, or the path of a file. */
export interface StepSubject {
  readonly subject: string;
  readonly isPath: boolean;
}

export type ActivitySignal =
  | ({ readonly kind: "tool-started"; readonly callId: string; readonly tool: string } & StepSubject)
  | { readonly kind: "tool-output"; readonly callId: string; readonly output: string }
  /** The end of `output` stays in the progress message until the run ends. */
  | {
      readonly kind: "tool-ended";
      readonly callId: string;
      readonly failed: boolean;
      readonly ms: number;
      /** The steps that are still running have waited for this one, so it is listed before them. */
      readonly wasAwaited?: true;
      readonly output: string;
    }
  | { readonly kind: "draft" | "status"; readonly text: string };

export interface RunSummary {
  readonly outcome: RunOutcome;
  readonly usage: Usage | null;
}

/** An attachment that is saved on the machine, or the reason why it could not be. */
export type Download =
  | { readonly name: string; readonly path: string; readonly image: Image | null }
  | { readonly name: string; readonly problem: string };

/** One open pi session. */
export interface PiAdapter {
  readonly session: SessionFlag & { readonly isCompacting: boolean };
  /**
   * The run has ended, but its `agent_settled` handlers are still running. pi would defer a prompt that is sent now,
   * and later prompts could overtake it.
   */
  readonly isSettling: boolean;
  /** A request to the model has failed, and pi is waiting for the time to send it again. */
  readonly isWaitingToRetry: boolean;
  /** Returns how the last run ended, once. It is available as soon as `session.isStreaming` becomes false. */
  takeRunSummary(): RunSummary | null;
  /** The name of the session's model if that model cannot see images, and otherwise null. */
  readonly textOnlyModel: string | null;
  /** What `/NAME …` invokes: an extension's command, a skill or template that expands to a prompt, or nothing. */
  invocationKind(text: string): "command" | "prompt" | null;
  prompt(id: string, text: string, options: PromptOptions | undefined, submission: PromptSettings): void;
  /** Starts a job. Its end is reported by a `handled` or a `rejected` signal. */
  runJob(id: string, job: Job): void;
  stopSideTask(id: string): void;
  /** Cancels a prompt whose `input` handlers are still running. Returns false if they have finished. */
  cancel(id: string): boolean;
  /** Keeps a taken message out of the history. A run that has nothing else to respond to is then aborted. */
  withdraw(id: string): void;
  /** Removes the driver's messages from pi's steering queue and returns their ids. Those of extensions stay. */
  recallQueued(): string[];
  clearQueue(): void;
  /** Aborts a run, a compaction, or a job that is not a side task. */
  abort(): void;
  close(done: () => void): void;
}

export type WantedSession = Pick<Submit, "session" | "knownEntries" | "base" | "from" | "text" | "ownLength" | "job">;

/** Opens the sessions of one thread, which are identified by number. */
export interface SessionOpener {
  download(files: readonly Attachment[], done: (downloads: Download[]) => void): void;
  open(session: WantedSession, listener: PiListener, done: (pi: PiAdapter | { readonly cause: string }) => void): void;
}

/** An activity whose texts are still whole, so that a secret in them can be found. */
export interface FullActivity extends Activity {
  readonly steps: (Step & { readonly callId: string; readonly isPath: boolean })[];
}

/** What a driver reports. Text is whole and may contain secrets: the supervisor hides them, and then shortens it. */
export type DriverEvent =
  | Exclude<WorkerEvent, { kind: "handled" | "upload" | "run-ended" }>
  | (Omit<Extract<WorkerEvent, { kind: "handled" }>, "result"> & { readonly output?: JobOutput | undefined })
  | (Extract<WorkerEvent, { kind: "run-ended" }> & { readonly activity: FullActivity });

export interface DriverOutput {
  emit(event: DriverEvent): void;
  /** Called after a batch of events, which can then share one frame. */
  flush(): void;
  /** Called when the activity of the run in progress has changed. */
  onActivity(): void;
}
