/** Splits a file into pieces that each fit one frame. An empty file has one empty piece. */
import { FILE_PIECE_BYTES } from "../../protocol/events.ts";

export function pieceCount(bytes: Buffer): number {
  return Math.max(1, Math.ceil(bytes.length / FILE_PIECE_BYTES));
}

export function base64Pieces(bytes: Buffer): string[] {
  return Array.from({ length: pieceCount(bytes) }, (_, piece) =>
    bytes.toString("base64", piece * FILE_PIECE_BYTES, (piece + 1) * FILE_PIECE_BYTES),
  );
}
