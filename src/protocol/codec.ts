/** Turns frames into socket messages and back. Both sockets between the edge and a worker use this. */
import * as v from "valibot";

/** In UTF-16 units. */
export const FRAME_LIMIT = 1_000_000;

export function encodeFrame(frame: object): string {
  return JSON.stringify(frame);
}

/** Returns null for data that is malformed, binary or too large. */
export function parseFrame<S extends v.GenericSchema>(schema: S, data: unknown): v.InferOutput<S> | null {
  if (typeof data !== "string" || data.length > FRAME_LIMIT) return null;
  try {
    return v.parse(schema, JSON.parse(data), { abortEarly: true });
  } catch {
    return null;
  }
}

interface TaggedUnion<Key extends string> {
  readonly key: Key;
  readonly options: readonly { readonly entries: Readonly<Record<Key, { readonly literal: string }>> }[];
}

/** The values that a tagged union's discriminator can have. */
export function tagsOf<Key extends string>({ key, options }: TaggedUnion<Key>): string[] {
  return options.map(({ entries }) => entries[key].literal);
}

/**
 * Extends a tagged union so that a member from a newer release parses as `{ [key]: "unknown" }`. Refusing it would
 * close the socket, and the peer would reconnect and send it again for ever. A known tag with bad fields is refused.
 */
export function orUnknown<Key extends string, S extends v.GenericSchema>(
  key: Key,
  knownTags: readonly string[],
  schema: S,
): v.GenericSchema<unknown, v.InferOutput<S> | Record<Key, "unknown">> {
  const unknownMember = v.pipe(
    v.object({ [key]: v.pipe(v.string(), v.notValues(knownTags)) }),
    v.transform(() => ({ [key]: "unknown" }) as Record<Key, "unknown">),
  );
  return v.union([schema, unknownMember]);
}
