/** What a session needs beside its tools, so that pi itself does not undo the sandbox's rules. */
import type { InlineExtension, Skill } from "@earendil-works/pi-coding-agent";
import { isWithin, realPath } from "../../host/paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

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
