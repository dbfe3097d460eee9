/** The facts that a `send_file` result in the session's file stands for. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { CAUSE_LIMIT, type Fact, FILE_PIECE_BYTES } from "../../protocol/frames.ts";
import { clip, tail } from "../../protocol/text.ts";

export const SEND_FILE = "send_file";

const sentSchema = v.object({ path: v.string(), size: v.number(), comment: v.string(), copy: v.nullable(v.string()) });
export type Sent = v.InferOutput<typeof sentSchema>;

export function fileFacts(result: { readonly toolName: string; readonly details?: unknown }, entry: number): Fact[] {
  if (result.toolName !== SEND_FILE || !v.is(sentSchema, result.details)) return [];
  const { path, size, comment, copy } = result.details;
  const bytes = copy !== null && existsSync(copy) ? readFileSync(copy) : null;
  const pieces = bytes ? Math.max(1, Math.ceil(bytes.length / FILE_PIECE_BYTES)) : 0;
  const about = {
    kind: "file",
    pieces,
    size,
    path: tail(path, CAUSE_LIMIT),
    comment: clip(comment, CAUSE_LIMIT),
  } as const;
  return Array.from({ length: Math.max(1, pieces) }, (_, piece) => ({
    ...about,
    at: [entry, piece],
    base64: bytes?.toString("base64", piece * FILE_PIECE_BYTES, (piece + 1) * FILE_PIECE_BYTES) ?? "",
  }));
}
