/** The files that posts carry. A row's size is limited, so each piece of a file is a row of its own. */
import * as v from "valibot";
import { Ledger, Table } from "../../runtime/ledger.ts";
import type { Upload } from "../api/requests.ts";

/** A file to attach, whose pieces are stored under `key`. */
export const fileSchema = v.object({
  key: v.string(),
  pieces: v.number(),
  name: v.string(),
  encoding: v.picklist(["utf8", "base64"]),
  /** The content to post if Discord refuses the file. */
  fallback: v.string(),
});
export type PostFile = v.InferOutput<typeof fileSchema>;

export class PostFiles {
  readonly #pieces: Table<string>;

  constructor(ledger: Ledger) {
    this.#pieces = ledger.table("files", v.string());
  }

  storePiece(fileKey: string, piece: number, data: string): void {
    this.#pieces.put(`${fileKey}:${piece}`, data);
  }

  /** Stores a text file as a single piece, and returns it in the form that a new post takes. */
  storeText(key: string, text: string, { name, fallback }: Pick<PostFile, "name" | "fallback">): PostFile {
    this.storePiece(key, 0, text);
    return { key, pieces: 1, encoding: "utf8", name, fallback };
  }

  /** A post's file is deleted with the post. Call this for a file that no post will carry. */
  delete(file: Pick<PostFile, "key" | "pieces"> | null): void {
    for (let piece = 0; file && piece < file.pieces; piece++) this.#pieces.delete(`${file.key}:${piece}`);
  }

  toUpload({ key, pieces, name, encoding }: PostFile): Upload {
    const data = Array.from({ length: pieces }, (_, piece) => this.#pieces.get(`${key}:${piece}`)).join("");
    return { name, encoding, data };
  }
}
