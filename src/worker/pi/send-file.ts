/**
 * The tool with which pi sends a file to the thread. Its result in the session file names a copy of the file. So the
 * upload is a recorded event like an answer: it survives a crash, and later changes to the original do not affect it.
 */
import { randomUUID } from "node:crypto";
import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject, TOptional, TString } from "typebox";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import { describeSize } from "../../protocol/text.ts";
import { SandboxFiles } from "../sandbox/files.ts";
import { realPath } from "../sandbox/paths.ts";
import { SEND_FILE, type SentFile } from "../session/sent-files.ts";
import type { Workspace } from "../session/workspace.ts";
import { sdk } from "./sdk.ts";

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  required: ["path"],
  properties: {
    path: { type: "string", description: "The file, absolute or relative to the working directory" },
    comment: { type: "string", description: "A short text to show with it" },
  },
} as unknown as TObject<{ path: TString; comment: TOptional<TString> }>;

type FileSource = Pick<SandboxFiles, "stat" | "read">;

const HOST_FILES: FileSource = {
  stat: (path) => stat(path).then((stats) => ({ kind: stats.isFile() ? "file" : "other", size: stats.size })),
  read: (path) => readFile(path),
};

/** The tool refuses to send any of `secretFiles`. Other files are sent byte for byte. */
export function sendFileTool(workspace: Workspace, secretFiles: readonly string[]): ToolDefinition {
  const files = workspace.sandbox ? new SandboxFiles(workspace.sandbox) : HOST_FILES;
  const copiesFolder = join(workspace.home.files, workspace.threadId);
  return sdk.defineTool({
    name: SEND_FILE,
    label: "Send file",
    description: `Send a file or an image to the user, who reads this conversation in a chat and cannot open files on this machine. The limit is ${describeSize(UPLOAD_LIMIT)}.`,
    promptSnippet: "Send a file or an image to the user's chat",
    parameters,
    async execute(_callId, { path: given, comment = "" }) {
      const path = resolve(workspace.record.folder, given);
      const info = await files.stat(path);
      if (info.kind !== "file") throw new Error(`${path} is not a file. To send a folder, make an archive of it.`);
      if (secretFiles.map(realPath).includes(realPath(path)))
        throw new Error(`${path} holds credentials, and is never sent.`);
      const copy = info.size > UPLOAD_LIMIT ? null : join(copiesFolder, `sent-${randomUUID()}`);
      if (copy) {
        await mkdir(copiesFolder, { recursive: true });
        await writeFile(copy, await files.read(path, UPLOAD_LIMIT));
      }
      const text = copy
        ? "Sent."
        : "The file is over the limit. The user was given your comment, its path and its size.";
      return {
        content: [{ type: "text", text }],
        details: { path, size: info.size, comment, copy } satisfies SentFile,
      };
    },
  });
}
