/** What a session needs beside its tools, so that pi itself does not undo the sandbox's rules. */
import { copyFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { InlineExtension, Skill } from "@earendil-works/pi-coding-agent";
import { isWithin, realPath } from "../../host/paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { filesFolder } from "../sandbox/spec.ts";

export function createSandboxExtension(sandbox: Sandbox): InlineExtension {
  return {
    name: "tiller-sandbox",
    factory: (pi) => {
      pi.on("before_agent_start", () => {
        sandbox.forgetAnswers();
        // The owner may have allowed a folder for the project in another thread, or taken one back.
        return sandbox.applyAllowances(false);
      });
      pi.on("agent_settled", () => sandbox.forgetAnswers());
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

/** The model reads a skill's files when it uses the skill, and the user's settings can name skills anywhere. */
export function revealSkills(sandbox: Sandbox, skills: readonly Skill[]): Promise<void> {
  const project = realPath(sandbox.spec.projectFolder);
  // A command in the project's own folder could have made a link there.
  const isPlanted = (folder: string): boolean => isWithin(folder, project) && realPath(folder) !== folder;
  sandbox.reveal(skills.map(({ baseDir }) => baseDir).filter((folder) => !isPlanted(folder)));
  return sandbox.applyAllowances(false);
}
