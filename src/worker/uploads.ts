/** Files on their way to the thread, in pieces that fit a frame. */
import { FILE_PIECE_BYTES } from "../protocol/frames.ts";

export function pieceCount(bytes: Buffer): number {
  return Math.max(1, Math.ceil(bytes.length / FILE_PIECE_BYTES));
}

export function base64Pieces(bytes: Buffer): string[] {
  return Array.from({ length: pieceCount(bytes) }, (_, piece) =>
    bytes.toString("base64", piece * FILE_PIECE_BYTES, (piece + 1) * FILE_PIECE_BYTES),
  );
}
