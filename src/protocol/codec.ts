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
