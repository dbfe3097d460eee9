import * as v from "valibot";
import type { Ledger, Table } from "./ledger.ts";

/** A signed request is accepted for this long before and after its timestamp. */
export const SIGNATURE_VALID_MS = 5 * 60_000;
const KEPT_MS = 3 * SIGNATURE_VALID_MS;
const PRUNE_EVERY_MS = 10_000;

/** `fingerprint` is the same for two requests that ask for the same thing. `token` is the caller's to interpret. */
const markSchema = v.object({ fingerprint: v.string(), token: v.string() });
type Mark = v.InferOutput<typeof markSchema>;

interface Row<Response> {
  readonly id: string;
  readonly at: number;
  readonly answer: Response;
  readonly mark?: Mark | undefined;
}

/** Remembers the response to each recent request, so that a repeat of it changes nothing and gets the same response. */
export class IdempotencyLog<Response> {
  readonly #table: Table<Row<Response>>;
  /** The fingerprints of all stored rows, and of some deleted ones. A request with another one needs no pass over the table. */
  #fingerprints: Set<string | undefined> | null = null;
  #prunedAt = 0;

  constructor(ledger: Ledger, responseSchema: v.GenericSchema<unknown, Response>) {
    const schema = v.object({ id: v.string(), at: v.number(), answer: responseSchema, mark: v.optional(markSchema) });
    this.#table = ledger.table("responses", schema as v.GenericSchema<unknown, Row<Response>>);
  }

  /** The latest other request with this fingerprint. There is none if `id` itself is a repeat. */
  findAlike(id: string, fingerprint: string, now: number): { id: string; token: string } | undefined {
    this.#fingerprints ??= new Set(this.#table.all().map(({ mark }) => mark?.fingerprint));
    if (!this.#fingerprints.has(fingerprint)) return undefined;
    const alike = this.#table.all().filter(({ at, mark }) => mark?.fingerprint === fingerprint && now - at <= KEPT_MS);
    const latest = alike.sort((a, b) => a.at - b.at).at(-1);
    return latest?.mark && !this.#table.get(id) ? { id: latest.id, token: latest.mark.token } : undefined;
  }

  mark(id: string, mark: Mark): void {
    const row = this.#table.get(id);
    if (row) this.#table.put(id, { ...row, mark });
    this.#fingerprints?.add(mark.fingerprint);
  }

  /** Calls `handle` unless `id` is a repeat. The id is stored in the same transaction as whatever `handle` stores. */
  once(id: string, now: number, handle: () => Response): Response {
    const earlier = this.#table.get(id);
    if (earlier) return earlier.answer;
    if (now - this.#prunedAt > PRUNE_EVERY_MS) {
      for (const row of this.#table.all()) if (now - row.at > KEPT_MS) this.#table.delete(row.id);
      [this.#prunedAt, this.#fingerprints] = [now, null];
    }
    const answer = handle();
    this.#table.put(id, { id, at: now, answer });
    return answer;
  }
}
