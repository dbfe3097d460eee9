/** The run in progress, and how often pi's process has died. */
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
});
export type Run = v.InferOutput<typeof runSchema>;

const schema = v.object({
  runCount: v.optional(v.number(), 0),
  run: v.nullish(runSchema, null),
  /** How many times in a row pi's process has died, alone or with the worker, while it had work from this thread. */
  crashes: v.optional(v.number(), 0),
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

  start(now: number, shownStatus: string): Run {
    const run = { id: this.value.runCount + 1, startedAt: now, hasRead: false, shownStatus };
    this.update({ runCount: run.id, run });
    this.#activity = NO_ACTIVITY;
    return run;
  }

  amend(patch: Partial<Pick<Run, "hasRead" | "shownStatus">>): void {
    if (this.current) this.update({ run: { ...this.current, ...patch } });
  }

  end(): void {
    this.update({ run: null });
  }

  setCrashes(crashes: number): void {
    this.update({ crashes });
  }
}
