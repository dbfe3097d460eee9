/** Saves the files that people attach, for pi to read. */
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Attachment } from "../../protocol/frames.ts";
import { describeError, tail } from "../../protocol/text.ts";
import { readAttachment } from "../session/attachment-download.ts";
import type { Download } from "../session/pi-adapter.ts";
import { sdk } from "./sdk.ts";

/** The longest name that the usual file systems take. */
const NAME_BYTES = 255;

export async function download(file: Attachment, folder: string, origins: readonly string[]): Promise<Download> {
  const { name } = file;
  const path = join(folder, file.id, safeName(name));
  try {
    if (!existsSync(path)) await save(file, folder, path, origins);
    const mimeType = await sdk.detectSupportedImageMimeTypeFromFile(path);
    return { name, path, image: mimeType ? { type: "image", mimeType, data: await readFile(path, "base64") } : null };
  } catch (error) {
    return { name, problem: describeError(error) };
  }
}

/**
 * A person chose the name, so it loses what could lead out of a folder, be invisible, or mean something to a shell
 * between double quotes.
 */
function safeName(name: string): string {
  let safe = tail(name.replace(/[/\\"$`\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, "_"), NAME_BYTES);
  while (Buffer.byteLength(safe) > NAME_BYTES) safe = tail(safe, safe.length - 1);
  return safe.trim().replace(/^(\.+$|-)/, "_") || "file";
}

async function save(file: Attachment, folder: string, path: string, origins: readonly string[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  const partialFile = join(folder, randomUUID());
  try {
    await pipeline(readAttachment(file, origins), createWriteStream(partialFile));
    await mkdir(dirname(path), { recursive: true });
    await rename(partialFile, path);
  } finally {
    await rm(partialFile, { force: true });
  }
}
