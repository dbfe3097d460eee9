/** What `tiller setup` and `tiller doctor` find out by starting real processes: pi's default model, and whether a sandbox starts. */
import type { Project } from "../host/project.ts";
import { findProjectProblem, findSandboxProblem } from "../worker/sandbox/open.ts";
import { projectsOf, projectsProblem } from "./projects.ts";
import type { Settings } from "./settings.ts";

export interface SandboxReport {
  /** `default` means that it is on although no setting asks for it, so the owner may choose to run without it. */
  readonly use: "off" | "default" | "required";
  /** Why it cannot start, with the fix, or else null. */
  readonly problem: string | null;
}

export async function examineSandbox(settings: Settings): Promise<SandboxReport> {
  const { TILLER_SANDBOX: chosen, projects } = settings;
  const isRequired = chosen === true || projects.some(({ sandbox }) => sandbox);
  const isOff = chosen === false || (projects.length > 0 && projects.every(({ sandbox }) => sandbox === false));
  return {
    use: isRequired ? "required" : isOff ? "off" : "default",
    problem: await sandboxProblem(listedProjects(settings).filter(({ sandbox }) => sandbox)),
  };
}

/** The projects of the settings file. The current folder, which is served if there are none, is left out. */
function listedProjects(settings: Settings): readonly Project[] {
  return settings.projects.length === 0 || projectsProblem(settings) ? [] : projectsOf(settings, []);
}

/** Returns why commands could not run in a sandbox on this machine, or in one of these projects. */
async function sandboxProblem(projects: readonly Project[]): Promise<string | null> {
  const ofMachine = await findSandboxProblem();
  if (ofMachine !== null) return `The sandbox cannot start: ${ofMachine}`;
  for (const project of projects) {
    const problem = await findProjectProblem(project);
    if (problem !== null) return `The sandbox cannot start for ${project.name}: ${problem}`;
  }
  return null;
}

/** Returns the name of the model that a new thread would use, or null if pi has none. This loads pi, which is slow. */
export async function defaultModelName(settings: Settings): Promise<string | null> {
  const { userDefaultModel } = await import("../worker/pi/services.ts");
  return userDefaultModel(projectsOf(settings, projectsProblem(settings) ? ["."] : [])[0].folder);
}
