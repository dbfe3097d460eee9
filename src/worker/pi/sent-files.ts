/** The facts that a `send_file` result in the session's file stands for. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { CAUSE_LIMIT } from "../../protocol/fields.ts";
import { clip, tail } from "../../protocol/text.ts";
import { redact } from "../secrets.ts";
import { base64Pieces } from "../uploads.ts";
import type { RecordedEvent } from "../../protocol/events.ts";

export const SEND_FILE = "send_file";

const sentSchema = v.object({ path: v.string(), size: v.number(), comment: v.string(), copy: v.nullable(v.string()) });
export type Sent = v.InferOutput<typeof sentSchema>;

export function fileFacts(
  result: { readonly toolName: string; readonly details?: unknown },
  entry: number,
): RecordedEvent[] {
  if (result.toolName !== SEND_FILE || !v.is(sentSchema, result.details)) return [];
  const { path, size, comment, copy } = result.details;
  const pieces = copy !== null && existsSync(copy) ? base64Pieces(readFileSync(copy)) : [];
  const about = {
    pieces: pieces.length,
    size,
    path: tail(path, CAUSE_LIMIT),
    comment: clip(redact(comment), CAUSE_LIMIT),
  };
  return (pieces.length > 0 ? pieces : [""]).map((base64, piece) => ({
    kind: "file",
    ...about,
    at: [entry, piece],
    base64,
  }));
}
