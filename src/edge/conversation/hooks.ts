/** The points at which features take part in a Thread's decisions. Each hook runs inside a step. */
import type { Job, JobTable, Payload } from "../../protocol/contract.ts";
import type { DialogButton } from "../../protocol/dialogs.ts";
import type { Position } from "../../protocol/events.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import type { InboxMessage, IncomingMessage, Quote, UnattendedTrigger } from "./message.ts";
import type { Run } from "./state/session.ts";
import type { Notice } from "./view.ts";

/** How pi is given a quote: a sentence that says what it is, and its fields, which are sent as JSON. */
export interface QuoteForPi {
  readonly lead: string;
  readonly fields: object;
}

/** How a feature's question can be answered. */
export interface QuestionRules {
  /** In the order in which they are shown. */
  readonly buttons: readonly DialogButton[];
  /** If it is given, only the bot's owner may decide, and everyone else may press only this button. */
  readonly buttonForNonOwners?: DialogButton;
  /** The typed replies that stand for each button. A reply is matched in lower case, without commas or a full stop. */
  readonly replies: { readonly [Button in DialogButton]?: readonly RegExp[] };
}

/** The run is stuck in one step (`stall`), or has lasted until its trigger was due again (`overlap`). */
export type StallReason = "stall" | "overlap";

/** What all features do together at each point. `discord/views/thread.ts` implements this for a list of features. */
export interface ThreadHooks {
  readonly jobs: JobTable;
  /** Returns what to tell the author, if the message must not be stored after all. */
  beforeStore(message: IncomingMessage): string | null;
  onStored(message: InboxMessage): void;
  /** If a feature has to prepare the message before pi gets it, this says what is awaited. Later messages wait too. */
  findAwaited(message: InboxMessage): string | null;
  /** The message is next, and something is awaited for it. This is called in every step until that is over. */
  prepare(message: InboxMessage): void;
  /** The message is being submitted. Returns true if pi must not change a file while it works on it. */
  isReadOnly(message: InboxMessage): boolean;
  /** The paragraphs that pi gets after the message's text. */
  notesForPi(message: InboxMessage): readonly string[];
  /** Returns null if no feature declares that kind of quote. */
  quoteForPi(quote: Quote): QuoteForPi | null;
  findQuestion(question: Payload): QuestionRules;
  /** `message` has its text as pi had it, without any later edit. */
  onSettled(message: InboxMessage, state: FinalState): void;
  /** The session has reported for the first time where it works. Returns true if a feature has posted the notice itself. */
  introduce(notice: Extract<Notice, { kind: "workspace" }>): boolean;
  /** Shows a job's result and acts on it. Returns the line for its receipt, or undefined if the result is not valid. */
  onJobResult(message: InboxMessage, job: Job, result: unknown): string | undefined;
  /** `at` is the event's place in the session file, if it comes from there. */
  onEvent(event: Payload, at: Position | null): void;
  /** The work of an unattended message is done, and its answers, which notified nobody, have something to report. */
  onReported(trigger: UnattendedTrigger, authorId: string): void;
  /** The run is the work of an unattended message, or holds one up, and does not end. This is called once for a run. */
  onStalled(trigger: UnattendedTrigger, authorId: string, run: Run, why: StallReason): void;
  /**
   * pi has no run and no message to read. This is called in every such step. What a feature stores now, as a system
   * message, counts as part of the work that has just ended.
   */
  onIdle(): void;
  /** Someone has used Stop or `/clear`, even if nothing was running. The waiting messages have yet to be returned. */
  onStop(): void;
  /** The name of a state in which an idle thread needs a person, if it is in one. */
  findAttentionState(): string | null;
  /** Starts the work that is due, at the end of every step. Returns the next wake-up time. */
  advance(): number;
}
