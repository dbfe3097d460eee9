/** pi, as the driver sees it. `pi/` fills this in with the real SDK, and the simulation with a model. */
import type { Question, Decision } from "../protocol/dialogs.ts";
import type { Attachment, Submit, ThreadSetup } from "../protocol/frames.ts";
import type { Job, JobResult } from "../protocol/jobs.ts";
import type { Image, PromptOptions, SessionFlag } from "../protocol/steering.ts";
import type {
  Activity,
  RecordedEvent,
  InfoEvent,
  RunOutcome,
  Position,
  Usage,
  WorkerEvent,
} from "../protocol/events.ts";

/** Gets a question's answer, or null if it was closed with none. It also names the question. */
export type Settle = (decision: Decision | null) => void;

/** A `submit` frame whose job, if it has one, is one that this release knows. */
export type Submission = Omit<Submit, "job"> & { readonly job: Job | null };

export interface JobOutput {
  readonly report: JobResult;
  /** The file that the report names. */
  readonly bytes?: Buffer | undefined;
}

export type PiSignal =
  /** A flag may have changed. */
  | { readonly kind: "changed" }
  /** pi has the message: it has begun a run with it, or put it in its queue. */
  | { readonly kind: "taken"; readonly id: string; readonly how: "started" | "queued" }
  | { readonly kind: "handled"; readonly id: string; readonly result?: JobOutput }
  | { readonly kind: "rejected"; readonly id: string; readonly cause: string }
  /** Newly in the session's file. */
  | { readonly kind: "fact"; readonly fact: RecordedEvent }
  | { readonly kind: "news"; readonly news: InfoEvent }
  | { readonly kind: "ask"; readonly question: Question; readonly settle: Settle }
  | { readonly kind: "withdraw"; readonly settle: Settle }
  | ActivitySignal;

export type ActivitySignal =
  | { readonly kind: "tool-started"; readonly callId: string; readonly tool: string; readonly subject: string }
  | { readonly kind: "tool-output"; readonly callId: string; readonly tail: string }
  /** `tail` is kept to the end of the run. */
  | {
      readonly kind: "tool-ended";
      readonly callId: string;
      readonly failed: boolean;
      readonly ms: number;
      readonly tail: string;
    }
  | { readonly kind: "draft" | "status"; readonly text: string };

export interface Ending {
  readonly outcome: RunOutcome;
  readonly usage: Usage | null;
}

/** An attachment on the machine's disk, or why it is not. */
export type Download =
  | { readonly name: string; readonly path: string; readonly image: Image | null }
  | { readonly name: string; readonly problem: string };

export interface Pi {
  readonly session: SessionFlag & { readonly isCompacting: boolean };
  /** The flag has fallen and `agent_settled` handlers still run. pi would put off a call, and let later ones pass it. */
  readonly isSettling: boolean;
  /** How the last run ended, from the moment that its flag fell. It is given once. */
  takeEnding(): Ending | null;
  /** The name of the session's model if it cannot see images, else null. */
  readonly blindModel: string | null;
  /** What `/NAME …` would invoke: an extension's command, text for the model, or nothing. */
  invoked(text: string): "command" | "prompt" | null;
  prompt(id: string, text: string, options: PromptOptions | undefined, isInvocation: boolean): void;
  /** It ends in `handled` or `rejected`. */
  perform(id: string, job: Job): void;
  /** Voids a call that is still among its `input` handlers. False if it is past them. */
  cancel(id: string): boolean;
  /** Takes our messages out of pi's queue, leaves those of extensions, and gives the ids. */
  takeBack(): string[];
  clearQueue(): void;
  /** Ends a run, a compaction or a job. */
  abort(): void;
  close(done: () => void): void;
}

export interface Replay {
  /** Those after the position that was asked for. */
  readonly facts: readonly RecordedEvent[];
  /** The file's end. */
  readonly at: Position;
  /** The file ends in a whole answer. */
  readonly finished: boolean;
}

/** One thread's sessions, by number. */
export interface Sessions {
  /** Comes first. */
  setUp(setup: ThreadSetup): void;
  /** The thread was cleared. */
  forget(): void;
  /** With `after` null, no facts are wanted. */
  replay(session: number, after: Position | null): Replay;
  download(files: readonly Attachment[], done: (downloads: Download[]) => void): void;
  open(session: number, listen: (signal: PiSignal) => void, done: (pi: Pi | { readonly cause: string }) => void): void;
}

export interface DriverOutput {
  emit(event: WorkerEvent): void;
  /** Ends a burst of `emit`s. */
  flush(): void;
  preview(activity: Activity): void;
}
