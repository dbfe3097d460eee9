/**
 * Downloads the files that people attach. The edge cannot, because the attachment hosts refuse Cloudflare's addresses.
 */
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Attachment } from "../../protocol/frames.ts";
import { describeError, describeSize, tail } from "../../protocol/text.ts";
import type { Download } from "../session/pi-adapter.ts";
import { sdk } from "./sdk.ts";

export const DOWNLOAD_LIMIT = 25 * 1024 * 1024;
const TIMEOUT_S = 60;

const TOO_LARGE = `it is over ${describeSize(DOWNLOAD_LIMIT)}. Put it on the machine, and tell pi where it is.`;

export async function download(file: Attachment, folder: string, origins: readonly string[]): Promise<Download> {
  const { name } = file;
  const path = join(folder, file.id, safeName(name));
  try {
    if (!existsSync(path)) await save(file, folder, path, origins);
    const mimeType = await sdk.detectSupportedImageMimeTypeFromFile(path);
    return { name, path, image: mimeType ? { type: "image", mimeType, data: await readFile(path, "base64") } : null };
  } catch (error) {
    const isTimeout = error instanceof Error && error.name === "TimeoutError";
    return {
      name,
      problem: isTimeout ? `it took over ${TIMEOUT_S} s to download. Attach it again.` : describeError(error),
    };
  }
}

/** A person chose the name, so it keeps only what cannot lead out of a folder or mean something to a shell. */
function safeName(name: string): string {
  return (
    tail(name.replace(/[^\p{L}\p{M}\p{N} ._+,@=-]/gu, "_"), 80)
      .replace(/^(\.+$|-)/, "_")
      .trim() || "file"
  );
}

async function save(
  { url, size }: Attachment,
  folder: string,
  path: string,
  origins: readonly string[],
): Promise<void> {
  if (!origins.includes(URL.parse(url)?.origin ?? "")) throw new Error("its link is not to an attachment host.");
  if (size > DOWNLOAD_LIMIT) throw new Error(TOO_LARGE);
  // Redirects are not followed, because one could lead to a host that is not allowed.
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_S * 1000) });
  if (!response.ok || !response.body) {
    await response.body?.cancel();
    throw new Error(`its link answered ${response.status}, and may have expired. Attach it again.`);
  }
  await mkdir(dirname(path), { recursive: true });
  const partialFile = join(folder, randomUUID());
  try {
    await pipeline(response.body, withinLimit, createWriteStream(partialFile));
    await rename(partialFile, path);
  } finally {
    await rm(partialFile, { force: true });
  }
}

async function* withinLimit(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > DOWNLOAD_LIMIT) throw new Error(TOO_LARGE);
    yield chunk;
  }
}
