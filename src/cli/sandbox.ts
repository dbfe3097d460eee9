/** What `tiller setup` and `tiller doctor` find out about the sandbox, by starting a real one. */
import type { Project } from "../host/project.ts";
import { findProjectProblem, findSandboxProblem } from "../worker/sandbox/probe.ts";
import { projectsOf, projectsProblem } from "./projects.ts";
import type { Settings } from "./settings.ts";

/** The projects of the settings file. The current folder, which is served if there are none, is left out. */
export function listedProjects(settings: Settings): readonly Project[] {
  return settings.projects.length === 0 || projectsProblem(settings) ? [] : projectsOf(settings, []);
}

/** Returns why commands could not run in a sandbox on this machine, or in one of these projects. */
export async function sandboxProblem(projects: readonly Project[]): Promise<string | null> {
  const ofMachine = await findSandboxProblem();
  if (ofMachine !== null) return `The sandbox cannot start: ${ofMachine}`;
  for (const project of projects) {
    const problem = await findProjectProblem(project);
    if (problem !== null) return `The sandbox cannot start for ${project.name}: ${problem}`;
  }
  return null;
}
