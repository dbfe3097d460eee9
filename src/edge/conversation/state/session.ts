/** What the Thread knows of pi's session, and of its runs. */
import * as v from "valibot";
import {
  type Activity,
  type Checkpoint,
  type DoneMessage,
  doneMessageSchema,
  NO_ACTIVITY,
  type Position,
  positionSchema,
  type SessionInfo,
  sessionInfoSchema,
  START_POSITION,
} from "../../../protocol/events.ts";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";

/** A thread that has been idle since before workers reported the sandbox's state does not know that state. */
const knownInfoSchema = v.partial(sessionInfoSchema, ["sandbox"]);
export type KnownSessionInfo = v.InferOutput<typeof knownInfoSchema>;

const sessionSchema = v.object({
  /** The number in the name of the session file. */
  session: v.optional(v.number(), 0),
  /** Where in the session file the last recorded event came from. */
  position: v.optional(positionSchema, START_POSITION),
  /** How many entries the file is known to have had. It is 0 until pi has read a message, which creates the file. */
  knownEntries: v.optional(v.number(), 0),
  /** The Thread has forgotten what happened until `at`. By then, pi was done with the messages in `done`. */
  rewound: v.nullish(v.object({ at: v.number(), done: v.array(doneMessageSchema) }), null),
  sessionInfo: v.nullish(knownInfoSchema, null),
  /** `tiller open` has handed the session off to pi's terminal. */
  isInTerminal: v.optional(v.boolean(), false),
  compacting: v.optional(v.boolean(), false),
  /**
   * Set while the submitted message waits because its machine runs as many sessions as it may. It is `unknown` after
   * the socket has gone silent, because the worker may have started the message since without being heard.
   */
  capacityWait: v.nullish(v.picklist(["known", "unknown"]), null),
  /** The message waits for free space on the machine's disk instead. */
  isDiskFull: v.optional(v.boolean(), false),
  /** The message waits for a login to a model provider instead. */
  needsLogin: v.optional(v.boolean(), false),
});

type Shortage = Readonly<Partial<Record<"isDiskFull" | "needsLogin", boolean | undefined>>>;

export class SessionState extends RecordPart<v.InferOutput<typeof sessionSchema>> {
  constructor(ledger: Ledger) {
    super(ledger, sessionSchema);
  }

  setPosition(position: Position): void {
    this.update({ position });
  }

  setKnownEntries(knownEntries: number): void {
    this.update({ knownEntries });
  }

  /** Takes over the checkpoint's session, unless this one is newer. */
  catchUp({ at, session, position }: Checkpoint, done: DoneMessage[]): void {
    this.update({ rewound: { at, done } });
    if (session >= this.value.session) this.update({ session, position, knownEntries: 0 });
  }

  setInfo(sessionInfo: SessionInfo | null): void {
    this.update({ sessionInfo });
  }

  setInTerminal(isInTerminal: boolean): void {
    this.update({ isInTerminal });
  }

  setCompacting(compacting: boolean): void {
    this.update({ compacting });
  }

  setAtCapacity(isAtCapacity: boolean, { isDiskFull = false, needsLogin = false }: Shortage = {}): void {
    this.update({ capacityWait: isAtCapacity ? "known" : null, isDiskFull, needsLogin });
  }

  /** Does nothing if no message waits for capacity. */
  setCapacityWaitKnown(isKnown: boolean): void {
    if (this.value.capacityWait) this.update({ capacityWait: isKnown ? "known" : "unknown" });
  }

  /** The new number comes from the clock, so that it cannot be that of a file from an earlier edge. */
  startNew(now: number): void {
    const { session, sessionInfo } = this.value;
    this.update({
      session: Math.max(session + 1, now),
      position: START_POSITION,
      knownEntries: 0,
      sessionInfo: sessionInfo && { ...sessionInfo, context: null },
    });
  }
}

const runSchema = v.object({
  id: v.number(),
  startedAt: v.number(),
  /** pi has read a message in this run. */
  hasRead: v.boolean(),
  /** The number of the session file's entry at which the run begins. */
  firstEntry: v.optional(v.number()),
  /** Identifies the status that the progress message was last rendered for, so that it is only edited on a change. */
  shownStatus: v.string(),
  /** While an unattended message waits for the run: how many steps the run had begun, and when that was recorded. */
  progress: v.optional(v.object({ steps: v.number(), at: v.number() })),
  isStallReported: v.optional(v.boolean()),
});
export type Run = v.InferOutput<typeof runSchema>;

const runsSchema = v.object({
  runCount: v.optional(v.number(), 0),
  run: v.nullish(runSchema, null),
  /** pi's last run ended with an answer, and nobody has stopped the thread since. */
  isLastDone: v.optional(v.boolean(), false),
  /** How many times in a row pi's process has died, alone or with the worker, while it had work from this thread. */
  crashes: v.optional(v.number(), 0),
  /** The open offer to go on after a run that ended badly. `cause` is that of a failure. */
  offer: v.nullish(v.object({ id: v.string(), cause: v.nullable(v.string()) }), null),
  /** Set while the thread waits out a usage limit. `limits` counts the runs in a row that one has ended. */
  pausedUntil: v.nullish(v.number(), null),
  limits: v.optional(v.number(), 0),
});

/** The run in progress, and how the last ones ended. */
export class RunsState extends RecordPart<v.InferOutput<typeof runsSchema>> {
  /** The latest preview. It is never stored. */
  #activity: Activity = NO_ACTIVITY;

  constructor(ledger: Ledger) {
    super(ledger, runsSchema);
  }

  get current(): Run | null {
    return this.value.run;
  }

  get activity(): Activity {
    return this.#activity;
  }

  setActivity(activity: Activity): void {
    this.#activity = activity;
  }

  start(now: number, firstEntry: number, shownStatus: string): Run {
    const run = { id: this.value.runCount + 1, startedAt: now, hasRead: false, firstEntry, shownStatus };
    this.update({ runCount: run.id, run });
    this.#activity = NO_ACTIVITY;
    return run;
  }

  amend(patch: Partial<Pick<Run, "hasRead" | "firstEntry" | "shownStatus" | "progress" | "isStallReported">>): void {
    if (this.current) this.update({ run: { ...this.current, ...patch } });
  }

  end(isDone: boolean): void {
    this.update({ run: null, isLastDone: isDone });
  }

  markStopped(): void {
    this.update({ isLastDone: false });
  }

  setOffer(offer: v.InferOutput<typeof runsSchema>["offer"]): void {
    this.update({ offer });
  }

  pause(pausedUntil: number): void {
    this.update({ pausedUntil, limits: this.value.limits + 1 });
  }

  unpause(): void {
    this.update({ pausedUntil: null });
  }

  forgetLimits(): void {
    this.update({ limits: 0 });
  }

  setCrashes(crashes: number): void {
    this.update({ crashes });
  }
}
