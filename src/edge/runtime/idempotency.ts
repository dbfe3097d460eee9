import * as v from "valibot";
import type { Ledger, Table } from "./ledger.ts";

/** A signed request is accepted for this long before and after its timestamp. */
export const SIGNATURE_VALID_MS = 5 * 60_000;
const KEPT_MS = 3 * SIGNATURE_VALID_MS;

/** Remembers the response to each recent request, so that a repeat of it changes nothing and gets the same response. */
export class IdempotencyLog<Response> {
  readonly #table: Table<{ id: string; at: number; answer: Response }>;

  constructor(ledger: Ledger, responseSchema: v.GenericSchema<unknown, Response>) {
    const schema = v.object({ id: v.string(), at: v.number(), answer: responseSchema });
    this.#table = ledger.table(
      "responses",
      schema as v.GenericSchema<unknown, { id: string; at: number; answer: Response }>,
    );
  }

  /** Calls `handle` unless `id` is a repeat. The id is stored in the same transaction as whatever `handle` stores. */
  once(id: string, now: number, handle: () => Response): Response {
    const earlier = this.#table.get(id);
    if (earlier) return earlier.answer;
    for (const row of this.#table.all()) if (now - row.at > KEPT_MS) this.#table.delete(row.id);
    const answer = handle();
    this.#table.put(id, { id, at: now, answer });
    return answer;
  }
}
