/**
 * pi's tool for sending a file to the thread. Its result in the session's file names a copy, so the file is a fact
 * like any answer: it survives a crash, and later changes to the original.
 */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { defineTool, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { describeSize } from "../../protocol/text.ts";
import { SEND_FILE, type Sent } from "./sent-files.ts";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";

const parameters = Type.Object({
  path: Type.String({ description: "The file, absolute or relative to the working directory" }),
  comment: Type.Optional(Type.String({ description: "A short text to show with it" })),
});

/** `secrets` are files that are never sent. */
export function sendFileTool(project: string, copies: string, secrets: readonly string[]): ToolDefinition {
  return defineTool({
    name: SEND_FILE,
    label: "Send file",
    description: `Send a file or an image to the user, who reads this conversation in a chat and cannot open files on this machine. The limit is ${describeSize(UPLOAD_LIMIT)}.`,
    promptSnippet: "Send a file or an image to the user's chat",
    parameters,
    async execute(_callId, { path: given, comment = "" }) {
      const path = resolve(project, given);
      const info = await stat(path);
      if (!info.isFile()) throw new Error(`${path} is not a file. To send a folder, make an archive of it.`);
      const forbidden = await Promise.all(secrets.filter((file) => existsSync(file)).map((file) => realpath(file)));
      if (forbidden.includes(await realpath(path))) throw new Error(`${path} holds credentials, and is never sent.`);
      const copy = info.size > UPLOAD_LIMIT ? null : join(copies, `sent-${randomUUID()}`);
      if (copy) {
        await mkdir(copies, { recursive: true });
        await writeFile(copy, await readFile(path));
      }
      const text = copy
        ? "Sent."
        : "The file is over the limit. The user was given your comment, its path and its size.";
      return { content: [{ type: "text", text }], details: { path, size: info.size, comment, copy } satisfies Sent };
    },
  });
}
