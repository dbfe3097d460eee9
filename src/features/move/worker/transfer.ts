/**
 * Sends a folder of files through the edge. The archive is one gzip stream: a line of JSON with each file's name and size,
 * and then their bytes. It has no paths, links or modes, so it is safe to unpack outside a sandbox.
 */
import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { appendFile, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createGunzip, createGzip } from "node:zlib";
import * as v from "valibot";
import { useProxyAgent } from "../../../host/proxy.ts";
import { count } from "../../../protocol/fields.ts";
import { PROTOCOL_VERSION } from "../../../protocol/frames.ts";
import { describeSize } from "../../../protocol/text.ts";
import type { EdgeAddress } from "../../../worker/supervisor/edge-socket.ts";
import { MOVE_LIMIT_BYTES, PIECE_BYTES } from "../contract.ts";

export interface Transfer {
  readonly edge: EdgeAddress;
  readonly threadId: string;
  readonly move: number;
  readonly signal: AbortSignal;
}

export interface Archive {
  readonly pieces: number;
  /** The SHA-256 of all pieces. */
  readonly digest: string;
}

/** Something that takes room in the archive, under the name by which a person knows it. */
export type Sized = readonly [name: string, bytes: number];

const REQUEST_TIMEOUT_MS = 60_000;
const LONGEST_RETRY_MS = 5_000;
const INDEX_LIMIT_BYTES = 1024 * 1024;
const DAMAGED = "what it received was damaged. Use /move again.";

const indexSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.array(v.tuple([v.pipe(v.string(), v.regex(/^\w[\w.-]{0,99}$/)), count])),
);

function sumOf(items: readonly Sized[]): number {
  return items.reduce((sum, [, bytes]) => sum + bytes, 0);
}

export function refuseIfTooLarge(items: readonly Sized[]): void {
  if (sumOf(items) <= MOVE_LIMIT_BYTES) return;
  const largest = items.toSorted((a, b) => b[1] - a[1]).slice(0, 3);
  throw new Error(
    `the thread has ${describeSize(sumOf(items))} to move, and the limit is ${MOVE_LIMIT_BYTES / 1024 ** 2} MiB. Most of it is ${largest.map(([name, bytes]) => `${name} (${describeSize(bytes)})`).join(", ")}. Ask pi to ignore or remove large files, or push large commits and fetch them on the other machine.`,
  );
}

/** Uploads a piece if `body` is given, and else downloads it. It tries until the edge answers, or the move is cancelled. */
async function requestPiece({ edge, threadId, move, signal }: Transfer, index: number, body?: string): Promise<string> {
  const url = new URL(`/threads/${threadId}/moves/${move}/pieces/${index}?protocol=${PROTOCOL_VERSION}`, edge.url);
  await useProxyAgent();
  for (let waitMs = 100; ; waitMs = Math.min(2 * waitMs, LONGEST_RETRY_MS)) {
    const answer = await fetch(url, {
      ...(body !== undefined && { method: "PUT", body }),
      headers: { authorization: `Bearer ${edge.token}` },
      signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => null);
    if (answer && answer.status < 300) return answer.text;
    if (answer && answer.status < 500 && answer.status !== 429)
      throw new Error(`the edge refused a piece, with status ${answer.status}. Use /move again.`);
    await sleep(waitMs, undefined, { signal });
  }
}

export async function upload(transfer: Transfer, folder: string): Promise<Archive> {
  const index = (await readdir(folder)).map((name): Sized => [name, statSync(join(folder, name)).size]);
  refuseIfTooLarge(index);
  const hash = createHash("sha256");
  let pieces = 0;
  async function* readFiles(): AsyncIterable<Buffer> {
    yield Buffer.from(`${JSON.stringify(index)}\n`);
    for (const [name] of index) yield* createReadStream(join(folder, name));
  }
  async function send(piece: Buffer): Promise<void> {
    hash.update(piece);
    await requestPiece(transfer, pieces++, piece.toString("base64"));
  }
  await pipeline(readFiles, createGzip(), async (chunks: AsyncIterable<Buffer>) => {
    let unsent = Buffer.alloc(0);
    for await (const chunk of chunks) {
      unsent = Buffer.concat([unsent, chunk]);
      for (; unsent.length > PIECE_BYTES; unsent = unsent.subarray(PIECE_BYTES))
        await send(unsent.subarray(0, PIECE_BYTES));
    }
    await send(unsent);
  });
  return { pieces, digest: hash.digest("hex") };
}

/** `folder` must be empty. Its files can be used only if this succeeds. */
export async function download(transfer: Transfer, { pieces, digest }: Archive, folder: string): Promise<void> {
  async function* readPieces(): AsyncIterable<Buffer> {
    const hash = createHash("sha256");
    for (let index = 0; index < pieces; index++) {
      const piece = Buffer.from(await requestPiece(transfer, index), "base64");
      hash.update(piece);
      yield piece;
    }
    if (hash.digest("hex") !== digest) throw new Error(DAMAGED);
  }
  await pipeline(readPieces, createGunzip({ chunkSize: PIECE_BYTES }), (chunks: AsyncIterable<Buffer>) =>
    writeFiles(chunks, folder),
  ).catch((error: NodeJS.ErrnoException) => {
    throw String(error.code).startsWith("Z_") ? new Error(DAMAGED) : error;
  });
}

async function writeFiles(chunks: AsyncIterable<Buffer>, folder: string): Promise<void> {
  let unread = Buffer.alloc(0);
  /** Each file that is not complete yet, with the number of bytes that it lacks. */
  let missing: [name: string, bytes: number][] | null = null;
  for await (const chunk of chunks) {
    unread = Buffer.concat([unread, chunk]);
    if (!missing) {
      const end = unread.indexOf("\n");
      if (end < 0 && unread.length < INDEX_LIMIT_BYTES) continue;
      const index = v.safeParse(indexSchema, unread.toString("utf8", 0, Math.max(0, end)));
      if (!index.success || sumOf(index.output) > MOVE_LIMIT_BYTES) throw new Error(DAMAGED);
      for (const [name] of index.output) await writeFile(join(folder, name), "", { flag: "wx", mode: 0o600 });
      [missing, unread] = [index.output.filter(([, bytes]) => bytes > 0), unread.subarray(end + 1)];
    }
    while (unread.length > 0) {
      const [file] = missing;
      if (!file) throw new Error(DAMAGED);
      const bytes = unread.subarray(0, file[1]);
      await appendFile(join(folder, file[0]), bytes);
      unread = unread.subarray(bytes.length);
      if ((file[1] -= bytes.length) === 0) missing.shift();
    }
  }
  if (missing?.length !== 0) throw new Error(DAMAGED);
}
