/**
 * The tool with which pi sends a file to the thread. Its result in the session file names a copy of the file. So the
 * upload is a recorded event like an answer: it survives a crash, and later changes to the original do not affect it.
 */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import type { InlineExtension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject, TOptional, TString } from "typebox";
import { isWithin, realPath } from "../../host/paths.ts";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import { describeSize } from "../../protocol/text.ts";
import { refuseEncrypted } from "../git/encrypted.ts";
import { sdk } from "../pi/sdk.ts";
import { SandboxFiles } from "../sandbox/files.ts";
import { hideInFile } from "../secrets/scan.ts";
import { resolveLocalLinks } from "../session/local-links.ts";
import { endsTurn, FILE_ENTRY_TYPE, SEND_FILE, type SentFile, textOf } from "../session/recorded-events.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  required: ["path"],
  properties: {
    path: { type: "string", description: "The file, absolute or relative to the working directory" },
    comment: { type: "string", description: "A short text to show with it" },
  },
} as unknown as TObject<{ path: TString; comment: TOptional<TString> }>;

type FileSource = Pick<SandboxFiles, "stat" | "read" | "list">;

const HOST_FILES: FileSource = {
  async stat(path) {
    const stats = await stat(path);
    return { kind: stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other", size: stats.size };
  },
  read: (path) => readFile(path),
  list: (path) => readdir(path),
};

/** The machine's files, as far as the thread's sandbox lets it read them. */
export function filesOf({ sandbox }: Pick<Workspace, "sandbox">): FileSource {
  return sandbox ? new SandboxFiles(sandbox) : HOST_FILES;
}

/** A picture in an answer is attached only if it has one of these endings, and only this many of them. */
const IMAGE = /\.(png|jpe?g|gif|webp|svg|avif)$/i;
const IMAGES_ATTACHED = 10;

/** It refuses any of `secretFiles`. A text file is copied with its secrets hidden, and a binary file byte for byte. */
async function copyForSending(
  workspace: Workspace,
  secretFiles: readonly string[],
  path: string,
  comment: string,
): Promise<SentFile> {
  const { home, threadId } = workspace;
  const files = filesOf({ sandbox: workspace.toolSandbox });
  const { kind, size } = await files.stat(path);
  if (kind !== "file") throw new Error(`${path} is not a file. To send a folder, make an archive of it.`);
  if (secretFiles.map(realPath).includes(realPath(path)))
    throw new Error(`${path} holds credentials, and is never sent.`);
  if (size > UPLOAD_LIMIT) return { path, size, comment, copy: null };
  await refuseEncrypted(workspace.record, path);
  const { bytes, hasHidden } = await hideInFile(await files.read(path, UPLOAD_LIMIT));
  if (bytes.length > UPLOAD_LIMIT) return { path, size, comment, copy: null };
  const copy = join(home.files, threadId, `sent-${randomUUID()}`);
  await mkdir(dirname(copy), { recursive: true });
  await writeFile(copy, bytes);
  return { path, size, comment, copy, hasHidden };
}

export function sendFileTool(workspace: Workspace, secretFiles: readonly string[]): ToolDefinition {
  return sdk.defineTool({
    name: SEND_FILE,
    label: "Send file",
    description: `Send a file or an image to the user, who reads this conversation in a chat and cannot open files on this machine. The limit is ${describeSize(UPLOAD_LIMIT)}.`,
    promptSnippet: "Send a file or an image to the user's chat",
    parameters,
    async execute(_callId, { path, comment = "" }) {
      const details = await copyForSending(workspace, secretFiles, resolve(workspace.record.folder, path), comment);
      const sent = details.hasHidden ? "Sent, with the secrets in it hidden. The file itself is unchanged." : "Sent.";
      const text = details.copy
        ? sent
        : "The file is over the limit. The user was given your comment, its path and its size.";
      return { content: [{ type: "text", text }], details };
    },
  });
}

/** Sends the images that an answer embeds. The answer names the path of each, so one that cannot be read is skipped. */
export function createImagesExtension(workspace: Workspace, secretFiles: readonly string[]): InlineExtension {
  return {
    name: "tiller-images",
    factory: (pi) => {
      pi.on("turn_end", async ({ message }) => {
        if (message.role !== "assistant" || !endsTurn(message)) return;
        const { folder } = workspace.record;
        const { images } = resolveLocalLinks(textOf(message), folder);
        for (const path of images.slice(0, IMAGES_ATTACHED)) {
          if (!IMAGE.test(realPath(path)) || !isWithin(realPath(path), realPath(folder))) continue;
          const sent = await copyForSending(workspace, secretFiles, path, "").catch(() => null);
          if (sent) pi.appendEntry(FILE_ENTRY_TYPE, { ...sent, path: relative(folder, path) });
        }
      });
    },
  };
}
