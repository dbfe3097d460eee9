/** What a session needs beside its tools, so that pi itself does not undo the sandbox's rules. */
import { copyFile, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { InlineExtension } from "@earendil-works/pi-coding-agent";
import { realPath } from "../sandbox/paths.ts";
import { accessTo } from "../sandbox/rules.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { filesFolder } from "../sandbox/spec.ts";

export function createSandboxExtension(sandbox: Sandbox): InlineExtension {
  return {
    name: "tiller-sandbox",
    factory: (pi) => {
      // "Allow once" and "Deny" hold for one run.
      pi.on("before_agent_start", () => sandbox.gate.forgetAnswers());
      pi.on("agent_settled", () => sandbox.gate.forgetAnswers());
      // pi saves a long output in the machine's temporary folder, where the model's tools could not read it.
      pi.on("tool_result", async ({ content, details, structuredContent }) => {
        const from: unknown = Object(details).fullOutputPath;
        if (typeof from !== "string" || !basename(from).startsWith("pi-")) return undefined;
        const to = join(realPath(filesFolder(sandbox.spec)), basename(from));
        await copyFile(from, to);
        await rm(from);
        const result = JSON.stringify({ content, details, structuredContent });
        return JSON.parse(result.replaceAll(JSON.stringify(from).slice(1, -1), () => JSON.stringify(to).slice(1, -1)));
      });
    },
  };
}

/** pi reads AGENTS.md outside the sandbox, and a command can make that a link to a secret. */
export function withoutHiddenFiles<File extends { path: string }>(sandbox: Sandbox, files: readonly File[]): File[] {
  const isCommandsFile = (path: string): boolean => accessTo(sandbox.rules, realPath(dirname(path))) === "writable";
  const isHidden = (path: string): boolean =>
    ["secret", "shared"].includes(accessTo(sandbox.rules, realPath(path))) || /^\/(proc|dev)\//.test(realPath(path));
  return files.filter(({ path }) => !(isCommandsFile(path) && isHidden(path)));
}
