/** Derives `file` events from what the session file says of a file that pi sent. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import type { RecordedEvent } from "../../protocol/events.ts";
import { base64Pieces } from "./file-pieces.ts";

export const SEND_FILE = "send_file";
/** The type of a custom entry whose data is a `SentFile`: an image that an answer embeds. */
export const FILE_ENTRY_TYPE = "tiller-file";

/** `copy` is the path of the copy to upload, or null if the file is too large. */
const sentFileSchema = v.object({
  path: v.string(),
  size: v.number(),
  comment: v.string(),
  copy: v.nullable(v.string()),
  hasHidden: v.optional(v.boolean()),
});
export type SentFile = v.InferOutput<typeof sentFileSchema>;

export function fileEventsOf(sent: unknown, entry: number): RecordedEvent[] {
  if (!v.is(sentFileSchema, sent)) return [];
  const { path, size, comment, copy, hasHidden } = sent;
  const pieces = copy !== null && existsSync(copy) ? base64Pieces(readFileSync(copy)) : [];
  const file = { kind: "file", pieces: pieces.length, size, path, comment, ...(hasHidden && { hasHidden }) } as const;
  return (pieces.length > 0 ? pieces : [""]).map((base64, piece) => ({ ...file, at: [entry, piece], base64 }));
}
