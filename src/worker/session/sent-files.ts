/** Derives `file` events from the result that the `send_file` tool left in the session file. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import type { RecordedEvent } from "../../protocol/events.ts";
import { base64Pieces } from "./file-pieces.ts";

export const SEND_FILE = "send_file";

/** `copy` is the path of the copy to upload, or null if the file is too large. */
const sentFileSchema = v.object({
  path: v.string(),
  size: v.number(),
  comment: v.string(),
  copy: v.nullable(v.string()),
});
export type SentFile = v.InferOutput<typeof sentFileSchema>;

/** Returns no events for the result of any other tool. */
export function fileEventsOf(
  result: { readonly toolName: string; readonly details?: unknown },
  entry: number,
): RecordedEvent[] {
  if (result.toolName !== SEND_FILE || !v.is(sentFileSchema, result.details)) return [];
  const { path, size, comment, copy } = result.details;
  const pieces = copy !== null && existsSync(copy) ? base64Pieces(readFileSync(copy)) : [];
  const file = { kind: "file", pieces: pieces.length, size, path, comment } as const;
  return (pieces.length > 0 ? pieces : [""]).map((base64, piece) => ({ ...file, at: [entry, piece], base64 }));
}
