/** Brings a Durable Object's rows up to the current storage format when the object is loaded. */
import { toFormat3 } from "./format-3.ts";
import { CELLS, type RowChange, type ScannableStore } from "./ledger.ts";

/**
 * Takes all rows of an object, and returns the changes that bring it to the next format. It runs in every kind of object.
 * The rows are read as it goes, because together they may not fit in memory.
 */
export type Migration = (rows: Iterable<RowChange>) => RowChange[];

/**
 * The first entry takes format 1 to format 2, and so on. Append one when rows that are already stored would otherwise
 * be misread, or when an older release could not parse what this one writes. A new table, or a new field with a default
 * in its schema, needs none. Never edit a released entry.
 */
export const MIGRATIONS: readonly Migration[] = [
  // Format 2 adds the write buffer. The rows of format 1 stay as they are.
  () => [],
  toFormat3,
];

export const FORMAT_KEY = "format";

const NEWER_FORMAT = "The edge's data is from a newer pi-tiller";

/** An error loses its class on the way from a Durable Object to the Worker, so this one is recognised by its message. */
export function isNewerFormatError(error: Error): boolean {
  return error.message.startsWith(NEWER_FORMAT);
}

/**
 * Each migration is committed in one transaction with its format number. After a crash, the rows are therefore wholly
 * in one format, and the next load goes on from there.
 */
export function migrate(store: ScannableStore, migrations: readonly Migration[]): void {
  const current = 1 + migrations.length;
  const setFormat = (value: number): RowChange => ({ table: CELLS, key: FORMAT_KEY, value });
  const stored = store.read(CELLS, FORMAT_KEY);
  if (stored === undefined) return store.commit([setFormat(current)]);
  if (typeof stored !== "number" || stored > current) {
    throw new Error(
      `${NEWER_FORMAT} (format ${JSON.stringify(stored)}; this one reads up to ${current}): update pi-tiller, and run \`tiller deploy\` if the edge is deployed.`,
    );
  }
  for (const [index, migration] of migrations.entries()) {
    if (index + 1 >= stored) store.commit([...migration(store.scan()), setFormat(index + 2)]);
  }
}
