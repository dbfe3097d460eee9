/** The run in progress, and how the last ones ended. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { type Activity, NO_ACTIVITY } from "../../../protocol/events.ts";

const runSchema = v.object({
  id: v.number(),
  startedAt: v.number(),
  /** pi has read a message in this run. */
  hasRead: v.boolean(),
  /** Identifies the status that the progress message was last rendered for, so that it is only edited on a change. */
  shownStatus: v.string(),
  /** It is not a run of pi's, but the setup of the thread's worktree. */
  isSetup: v.optional(v.boolean()),
  /** While a schedule or a hook waits for the run: how many steps it had begun when it was last seen to begin one. */
  progress: v.optional(v.object({ steps: v.number(), at: v.number() })),
  isStallReported: v.optional(v.boolean()),
});
export type Run = v.InferOutput<typeof runSchema>;

const schema = v.object({
  runCount: v.optional(v.number(), 0),
  run: v.nullish(runSchema, null),
  /** How many times in a row pi's process has died, alone or with the worker, while it had work from this thread. */
  crashes: v.optional(v.number(), 0),
  /** The open offer to go on after a run that ended badly. `cause` is that of a failure. */
  offer: v.nullish(v.object({ id: v.string(), cause: v.nullable(v.string()) }), null),
  /** Set while the thread waits out a usage limit. `limits` counts the runs in a row that one has ended. */
  pausedUntil: v.nullish(v.number(), null),
  limits: v.optional(v.number(), 0),
});

export class RunsState extends RecordPart<v.InferOutput<typeof schema>> {
  /** The latest preview. It is never stored. */
  #activity: Activity = NO_ACTIVITY;

  constructor(ledger: Ledger) {
    super(ledger, schema);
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

  start(now: number, shownStatus: string, isSetup?: boolean): Run {
    const run = { id: this.value.runCount + 1, startedAt: now, hasRead: false, shownStatus, isSetup };
    this.update({ runCount: run.id, run });
    this.#activity = NO_ACTIVITY;
    return run;
  }

  amend(patch: Partial<Pick<Run, "hasRead" | "shownStatus" | "progress" | "isStallReported">>): void {
    if (this.current) this.update({ run: { ...this.current, ...patch } });
  }

  end(): void {
    this.update({ run: null });
  }

  setOffer(offer: v.InferOutput<typeof schema>["offer"]): void {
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
