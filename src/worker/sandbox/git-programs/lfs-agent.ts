/** A custom transfer agent for git-lfs, which runs in the sandbox. It has the process outside download each object. */
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describeError } from "../../../protocol/text.ts";
import type { SendRequest } from "../git-protocol.ts";

interface LfsMessage {
  readonly event: "init" | "download" | "upload" | "terminate";
  readonly oid: string;
  readonly size: number;
}

export async function runLfsAgent(send: SendRequest): Promise<void> {
  let folder: string | undefined;
  async function download({ oid, size }: LfsMessage): Promise<{ path: string }> {
    // git-lfs moves the file into its store, so it must be on the same file system.
    folder ??= /^TempDir=(.*)$/m.exec(execFileSync("git", ["lfs", "env"], { encoding: "utf8" }))?.[1] ?? ".";
    mkdirSync(folder, { recursive: true });
    const path = join(folder, `${oid}-${process.pid}`);
    copyFileSync(await send({ kind: "lfs", id: oid, size }), path);
    return { path };
  }
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line) as LfsMessage;
    if (message.event === "terminate") return;
    // An upload comes from the pre-push hook, before anyone has agreed. The push outside uploads the objects.
    const result =
      message.event === "download"
        ? await download(message).catch((error: unknown) => ({ error: { code: 1, message: describeError(error) } }))
        : {};
    console.log(JSON.stringify(message.event === "init" ? {} : { event: "complete", oid: message.oid, ...result }));
  }
}
