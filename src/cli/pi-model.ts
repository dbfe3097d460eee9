import { projectsProblem, projectsOf } from "./projects.ts";
import type { Settings } from "./settings.ts";

/** The name of the model that a new thread would get. This loads pi. */
export async function piModel(settings: Settings): Promise<string | null> {
  const { usersDefaultModel } = await import("../worker/pi/default-model.ts");
  return usersDefaultModel(projectsOf(settings, projectsProblem(settings) ? ["."] : [])[0].folder);
}
