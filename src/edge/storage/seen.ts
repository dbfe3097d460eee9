import type { Ledger, Table } from "./ledger.ts";

/** A signed request is good for this long either side of its timestamp. */
export const FRESH_MS = 5 * 60_000;

/** The interactions that could still be repeated, each with the answer that it got. */
export class Seen<Answer> {
  readonly #table: Table<{ readonly id: string; readonly at: number; readonly answer: Answer }>;

  constructor(ledger: Ledger) {
    this.#table = ledger.table("seen");
  }

  /** Acts on an id once. The mark is in the same transaction as what `act` stores. */
  once(id: string, now: number, act: () => Answer): Answer {
    const earlier = this.#table.get(id);
    if (earlier) return earlier.answer;
    for (const row of this.#table.all()) if (now - row.at > 3 * FRESH_MS) this.#table.delete(row.id);
    const answer = act();
    this.#table.put(id, { id, at: now, answer });
    return answer;
  }
}
