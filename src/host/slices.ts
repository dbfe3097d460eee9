/** Runs synchronous work on many files in slices, so that the process serves others in between. */
import { setImmediate as nextTurn } from "node:timers/promises";

const ITEMS_PER_SLICE = 200;

export async function* inSlices<Item>(items: readonly Item[]): AsyncIterable<Item[]> {
  for (let at = 0; at < items.length; at += ITEMS_PER_SLICE) {
    yield items.slice(at, at + ITEMS_PER_SLICE);
    await nextTurn();
  }
}

/** For tens of thousands of files, this is several times faster than an asynchronous call for each. */
export async function flatMapInSlices<Item, Result>(
  items: readonly Item[],
  each: (item: Item) => readonly Result[],
): Promise<Result[]> {
  const slices: Result[][] = [];
  for await (const slice of inSlices(items)) slices.push(slice.flatMap(each));
  return slices.flat();
}
