/**
 * The latest request of each kind that a hook did not take. Anyone who knows the URL can cause one, so they cost few
 * rows: after the first few of a day, one an hour is recorded.
 */
import * as v from "valibot";
import { formatMoment, inlineCode } from "../../../edge/discord/render/format.ts";
import { Engine } from "../../../edge/runtime/engine.ts";
import { Table } from "../../../edge/runtime/ledger.ts";
import { dayOf } from "../../triggers/edge/api.ts";

const COUNTED_A_DAY = 10;

export const HOUR_MS = 60 * 60_000;

const refusalSchema = v.object({
  reason: v.picklist(["unsigned", "wrong-secret", "stale", "too-large", "filter", "same-body", "flood", "budget"]),
  at: v.number(),
  /** How many there were on the day of `at`, up to `COUNTED_A_DAY`. */
  count: v.number(),
  /** It is empty unless the sender knew the secret. */
  event: v.string(),
});
type HookRefusal = v.InferOutput<typeof refusalSchema>;
export type RefusalReason = HookRefusal["reason"];

/** Returns the list with this refusal first, or null if it is not worth a write. */
export function withRefusal(
  refusals: readonly HookRefusal[],
  { reason, at, event }: Omit<HookRefusal, "count">,
): HookRefusal[] | null {
  const last = refusals.find((each) => each.reason === reason);
  const before = last && dayOf(last.at) === dayOf(at) ? last.count : 0;
  if (last && before >= COUNTED_A_DAY && at - last.at < HOUR_MS) return null;
  return [
    { reason, at, event, count: Math.min(before + 1, COUNTED_A_DAY) },
    ...refusals.filter((each) => each !== last),
  ];
}

export class HookRefusals {
  readonly #engine: Engine;
  readonly #rows: Table<{ readonly refusals: HookRefusal[] }>;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#rows = engine.ledger.table("hook-refusals", v.object({ refusals: v.array(refusalSchema) }));
  }

  /** The latest comes first. */
  of(hookId: string): readonly HookRefusal[] {
    return this.#rows.get(hookId)?.refusals ?? [];
  }

  record(hookId: string, reason: RefusalReason, event: string): void {
    const refusals = withRefusal(this.of(hookId), { reason, event, at: this.#engine.now });
    if (refusals) this.#rows.put(hookId, { refusals });
  }

  forget(hookId: string): void {
    this.#rows.delete(hookId);
  }
}

const REFUSALS: Readonly<Record<HookRefusal["reason"], string>> = {
  unsigned: "it had no signature and no token",
  "wrong-secret": "its signature or token was wrong",
  stale: "its timestamp was over 5 minutes off",
  "too-large": "its body was over 1 MiB",
  filter: "`event:` does not take it",
  "same-body": "its signed body had come before",
  flood: "too many deliveries",
  budget: "the budget was spent",
};

export function describeRefusal({ reason, at, count, event }: HookRefusal): string {
  const times = count > 1 ? ` (${count}${count >= COUNTED_A_DAY ? " or more" : ""} that day)` : "";
  const lead = reason === "filter" || reason === "same-body" ? "Ignored" : "Refused";
  return `${lead} ${event ? inlineCode(event, 40) : "a request"} ${formatMoment(at)}: ${REFUSALS[reason]}${times}`;
}
