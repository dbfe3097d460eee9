/** Shortens whatever exceeds a schema's limits. The edge would refuse the whole frame for one text that is too long. */
import * as v from "valibot";
import { clip, tail } from "../../protocol/text.ts";

/** In these fields the end of the text says more than its start, so the end is kept. */
const KEEP_END = new Set<unknown>(["path", "files", "branch", "base", "remote", "output"]);

/** Changes `value` in place, and returns it. A long text is clipped, and a long list loses its last items. */
export function fitToSchema<T extends object>(schema: v.GenericSchema, value: T): T {
  for (const { type, path = [], requirement } of v.safeParse(schema, value).issues ?? []) {
    if (type !== "max_length") continue;
    const [limit, item] = [Number(requirement), path.at(-1)];
    const tooLong = item ? item.value : value;
    // valibot reports a list after its items, so no item is written beyond the end of a list that was shortened.
    if (Array.isArray(tooLong)) tooLong.length = limit;
    else if (item && typeof tooLong === "string") {
      const field = path.findLast(({ key }) => typeof key === "string")?.key;
      const shortened = KEEP_END.has(field) ? tail(tooLong, limit) : clip(tooLong, limit);
      Reflect.set(item.input as object, item.key as PropertyKey, shortened);
    }
  }
  return value;
}
